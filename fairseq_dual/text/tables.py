"""The rows of a TSV, CSV or JSON Lines file, as scripts and spreadsheets write them."""

import csv
import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError, require
from fairseq_dual.text.lines import read_lines

Row = tuple[int, list[str]]  # its line's number, and its cells
Rows = Iterator[Row]
KEYS = 0  # in place of a number: the row is a header for certain

_HEAD = 100  # lines that decide
_MOST_KEYS = 200
_QUOTED = re.compile('"((?:[^"]|"")*)"')
_PART_OF_QUOTED = re.compile('"?(?:[^"]|"")*"?')  # a cell may run over several lines
_NEEDS_QUOTES = re.compile('[",;]')
_SURROGATE = re.compile("[\ud800-\udfff]")


def read_tsv(path: Path, encoding: str | None) -> Rows:
    if _is_quoted(read_lines(path, encoding)):
        return _read_quoted(path, encoding, "\t")
    return ((n, line.split("\t")) for n, line in enumerate(read_lines(path, encoding), 1))


def read_csv(path: Path, encoding: str | None) -> Rows:
    head = [line for line in islice(read_lines(path, encoding), _HEAD) if line.strip()]

    def agreeing_rows(delimiter: str) -> int:
        widths = Counter(len(split_cells(line, delimiter)) for line in head)
        return max((count for width, count in widths.items() if width > 1), default=0)

    # Sentences hold commas most often, so those win no tie.
    return _read_quoted(path, encoding, max("\t|;,", key=agreeing_rows))


def read_json_lines(path: Path, encoding: str | None) -> Rows:
    """The keys of the first records come first, as a header."""
    lines = enumerate(read_lines(path, encoding), 1)
    records = ((n, _record(f"{path}, line {n}", line)) for n, line in lines if line.strip())
    head = list(islice(records, _HEAD))
    keys = list(dict.fromkeys(key for _, record in head for key in record))
    if not all(map(str.isdecimal, keys)):  # as those of lists are
        yield KEYS, keys
    for number, record in chain(head, records):
        cells = [one_line(record.get(key, "")) for key in keys]
        if any(x for key, x in record.items() if key not in keys) and not all(cells):
            raise UserError(f"{path}, line {number}: has other keys than the first records")
        yield number, cells


def split_cells(line: str, delimiter: str) -> list[str]:
    """One line at a time, so that a bare quote can't swallow the rows after it."""
    return next(csv.reader(_for_csv([line]), delimiter=delimiter))


def one_line(text: str) -> str:
    return " ".join(filter(None, (x.strip(" \t\r") for x in text.split("\n"))))


def _read_quoted(path: Path, encoding: str | None, delimiter: str) -> Rows:
    reader = csv.reader(
        _for_csv(read_lines(path, encoding)),
        delimiter=delimiter,
        strict=True,
        skipinitialspace=delimiter != "\t",
    )
    number = 1
    try:
        for cells in reader:
            if delimiter == "\t" and any("\t" in cell and "\n" in cell for cell in cells):
                raise csv.Error("its cell takes in other rows")
            yield number, list(map(one_line, cells))
            number = reader.line_num + 1
    except csv.Error as error:
        raise UserError(
            f"{path}, line {number}: has a quote that does not pair ({error})"
        ) from None


def _is_quoted(lines: Iterable[str]) -> bool:
    """Whether a TSV file's quotes are a spreadsheet's. In most corpora they are the text's own."""
    quoted = bare = 0
    for cells in (line.split("\t") for line in lines if '"' in line):
        insides = [match[1] for match in map(_QUOTED.fullmatch, cells) if match]
        quoted += len(insides) == len(cells) or any(map(_NEEDS_QUOTES.search, insides))
        bare += any('"' in cell and not _PART_OF_QUOTED.fullmatch(cell) for cell in cells)
    return quoted > 4 * bare


def _for_csv(lines: Iterable[str]) -> Iterator[str]:
    """The csv module refuses a carriage return, and up to Python 3.10 a NUL."""
    return (line.replace("\r", " ").replace("\0", " ") + "\n" for line in lines)


def _record(place: str, line: str) -> dict[str, str]:
    try:
        record = dict(_flattened(json.loads(line, parse_constant=lambda name: None), ""))
    except (ValueError, RecursionError) as error:
        raise UserError(f"{place}: is no JSON record ({error})") from None
    require(
        not _SURROGATE.search("".join(record.values())), f"{place}: has half of a surrogate pair"
    )
    require(
        len(record) <= _MOST_KEYS, f"{place}: has over {_MOST_KEYS} values; give one pair a line"
    )
    return record


def _flattened(value: Any, key: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict | list):
        for name, inner in value.items() if isinstance(value, dict) else enumerate(value):
            yield from _flattened(inner, f"{key} {name}".lstrip())
    else:
        yield key, "" if value is None else str(value)
