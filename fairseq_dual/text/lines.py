"""Text to lines. Only a line feed ends a line, so that aligned files stay aligned."""

from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from fairseq_dual.errors import UserError
from fairseq_dual.text.decoding import name_of, read_text

MAX_LINE = 100_000  # characters


def read_lines(path: Path | None, encoding: str | None = None) -> Iterator[str]:
    """The lines of a file, or of standard input for None, without their endings."""
    return chain.from_iterable(read_blocks(path, encoding))


def write_lines(path: Path, lines: Iterable[str]) -> None:
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(f"{line}\n" for line in lines)


def read_blocks(
    path: Path | None, encoding: str | None = None, longest: int = MAX_LINE
) -> Iterator[list[str]]:
    """Lines in blocks, each as soon as it arrives, so that a pipe gets its answer at once."""
    name, count, rest = name_of(path), 0, ""
    for text in read_text(path, encoding):
        *lines, rest = (rest + text).split("\n")
        for number, line in enumerate([*lines, rest], count + 1):
            if len(line) > longest:
                raise UserError(
                    f"{name}, line {number}: longer than {longest:,} characters; "
                    "give one sentence a line, ended by LF or CRLF"
                )
        # A pipe's first line may be one of many.
        if path and count == 0 and lines and not any([*lines[1:], rest]):
            _refuse_bare_returns(name, lines[0])
        count += len(lines)
        if lines:
            # Joining files with `cat` leaves their byte-order marks at the starts of lines.
            yield [line.rstrip("\r").lstrip("\ufeff") for line in lines]
    if count == 0:
        _refuse_bare_returns(name, rest)
    if rest := rest.lstrip("\ufeff"):
        yield [rest.rstrip("\r")]


def _refuse_bare_returns(name: str, only_line: str) -> None:
    if "\r" in only_line.rstrip("\r") and only_line.count("\r") > 1:
        raise UserError(f"{name}, line 1: lines end with CR alone; save them with LF or CRLF")
