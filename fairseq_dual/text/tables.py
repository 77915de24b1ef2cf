"""Tables of text, as scripts or spreadsheets write it."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from fairseq_dual.errors import UserError
from fairseq_dual.text.lines import read_lines

_QUOTED = re.compile(r'"((?:[^"]|"")*)"')


def read_table(path: Path, langs: tuple[str, str]) -> Iterator[tuple[list[str], ...]]:
    # Not the csv module: most corpora have bare quotes, with which it swallows lines.
    rows = ((n, line.split("\t")) for n, line in enumerate(read_lines(path), 1) if line.strip())
    head = list(islice(rows, 100))
    all_quoted = all(_QUOTED.fullmatch(cell) for _, cells in head for cell in cells)
    for number, cells in chain(head, rows):
        if len(cells) < 2 or any(map(str.strip, cells[2:])):
            raise UserError(
                f"{path}, line {number}: has {len(cells)} column(s); a pair needs two, "
                "separated by one tab"
            )
        source, target = (_unquote(cell, all_quoted) for cell in cells[:2])
        if number > 1 or f"{source} {target}".lower() != " ".join(langs).lower():  # a header
            yield [source], [target]


def split_cells(line: str, delimiter: str) -> list[str]:
    """One line at a time, so that a bare quote can't swallow the rows after it."""
    # The csv module refuses a carriage return, and up to Python 3.10 a NUL.
    return next(csv.reader([re.sub("[\r\0]", " ", line)], delimiter=delimiter))


def _unquote(cell: str, all_quoted: bool) -> str:
    """Outer quotes are a spreadsheet's if all cells have them, or inner ones are doubled."""
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match and (all_quoted or '"' in match[1]) else cell
