"""A file's bytes to text, as they arrive."""

import bz2
import codecs
import gzip
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import ExitStack
from functools import partial
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError
from fairseq_dual.text.encodings import declared_in, encoding_of

COMPRESSED = ("", ".gz", ".bz2", ".xz")  # how such files' names end
_OPENERS: dict[bytes, Any] = {
    rb"\x1f\x8b": gzip.open,
    rb"BZh\d1AY&SY": bz2.open,
    rb"\xfd7zXZ\0": lzma.open,
}
_BLOCK = 1 << 20


def name_of(path: Path | None) -> str:
    return str(path or "standard input")


def read_text(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """In pieces, from standard input for None. `encoding` is for what is not UTF-8 or UTF-16."""
    name, line = name_of(path), 1
    try:
        for text in _decode(_read_bytes(path), name, encoding):
            line += text.count("\n")
            yield text
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(error.encoding, errors="ignore").count("\n")
        raise UserError(
            f"{name}, line {line}: the bytes {error.object[error.start : error.end].hex(' ')} "
            f"are not {error.encoding} text; mend them, or give the file's --encoding"
        ) from None
    except (EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        if getattr(error, "errno", None):  # the system's, not a decompressor's
            raise
        raise UserError(f"{name}, line {line}: damaged compressed file ({error})") from None


def _read_bytes(path: Path | None) -> Iterator[bytes]:
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb")) if path else sys.stdin.buffer
        opener = next((x for magic, x in _OPENERS.items() if re.match(magic, stream.peek())), None)
        yield from iter(partial(opener(stream).read if opener else stream.read1, _BLOCK), b"")


def _decode(blocks: Iterator[bytes], name: str, given: str | None) -> Iterator[str]:
    """ASCII reads alike in all, so the choice waits for a whole line that is not ASCII."""
    first, held = next(blocks, b""), b""
    given = given or declared_in(first)
    for block in chain([first], blocks):
        held += block
        if held.isascii() and b"\0" not in held:
            yield held.decode()
            held = b""
        elif not held[: held.rfind(b"\n") + 1].isascii() or b"\0" in held or len(held) > _BLOCK:
            break
    if held:
        yield from codecs.iterdecode(chain([held], blocks), encoding_of(held, name, given))
