"""Bytes to lines. Only a line feed ends a line, so that aligned files stay aligned."""

import codecs
import gzip
import sys
import zlib
from collections.abc import Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

import regex

from fairseq_dual.errors import UserError

MAX_LINE = 100_000  # characters
_ENCODINGS = ["utf_8", "utf_16", "gb18030"]
_BLOCK = 1 << 20
# The opening that decides the encoding, so that later damage is reported at its own line: 512
# bytes past ASCII, up to an even offset after a byte below "0", where a character always ends.
_OPENING = regex.compile(rb"(?s)(?:[\0-\x7f]{2})*+(?:..){256,}?.[\0-/]")


def name_of(path: Path | None) -> str:
    return str(path or "standard input")


def read_lines(path: Path | None) -> Iterator[str]:
    """The lines of a file, or of standard input for None, without their endings."""
    return chain.from_iterable(read_blocks(path))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def read_blocks(path: Path | None, longest: int = MAX_LINE) -> Iterator[list[str]]:
    """Lines in blocks, each as soon as it arrives, so that a pipe gets its answer at once."""
    name, count, rest = name_of(path), 0, ""
    try:
        for text in _decode(_read_bytes(path), name):
            *lines, rest = (rest + text).split("\n")
            for number, line in enumerate([*lines, rest], count + 1):
                if len(line) > longest:
                    raise UserError(
                        f"{name}, line {number}: longer than {longest:,} characters; "
                        "give one sentence a line, ended by LF or CRLF"
                    )
            count += len(lines)
            if lines:
                # Joining files with `cat` leaves their byte-order marks at the starts of lines.
                yield [line.rstrip("\r").lstrip("\ufeff") for line in lines]
    except UnicodeDecodeError as error:
        before = error.object[: error.start].decode(error.encoding, errors="ignore")
        number = count + before.count("\n") + 1
        raise UserError(
            f"{name}, line {number}: the bytes {error.object[error.start : error.end].hex(' ')} "
            f"are not {error.encoding} text; save the whole file as UTF-8, UTF-16 or GB18030"
        ) from None
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise UserError(f"{name}, line {count + 1}: damaged gzip file ({error})") from None
    if count == 0 and "\r" in rest[:-1] and rest.count("\r") > 1:
        raise UserError(f"{name}, line 1: lines end with CR alone; save them with LF or CRLF")
    if rest := rest.lstrip("\ufeff"):
        yield [rest.rstrip("\r")]


def _read_bytes(path: Path | None) -> Iterator[bytes]:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        if stream.peek(2).startswith(b"\x1f\x8b"):
            yield from iter(partial(gzip.GzipFile(fileobj=stream).read, _BLOCK), b"")
        else:
            yield from iter(partial(stream.read1, _BLOCK), b"")


def _decode(blocks: Iterator[bytes], name: str) -> Iterator[str]:
    # Imported here, so that training needs nothing that fairseq does not.
    from charset_normalizer import from_bytes

    first = next(blocks, b"")
    opening = match[0] if (match := _OPENING.match(first)) else first
    matches = from_bytes(opening, cp_isolation=_ENCODINGS, threshold=1.0)
    encoding = min((match.encoding for match in matches), key=_ENCODINGS.index, default="utf_8")
    # Two kinds of file decode without an error, but to nonsense.
    if encoding != "utf_16" and 1 < opening.count(b"\n") <= opening.count(b"\0"):
        raise UserError(f"{name}, line 1: looks like UTF-16 with no BOM; save it as UTF-8")
    wide = regex.sub(r"[\0-\x7f]", "", opening.decode(errors="replace"))
    if encoding == "gb18030" and 4 * wide.count("\ufffd") < len(wide):
        encoding = "utf_8"  # with a stray byte, which will be reported
    return codecs.iterdecode(chain([first], blocks), encoding)
