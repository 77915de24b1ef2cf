"""Which of a table's columns hold which language, and where its pairs begin."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

from fairseq_dual.errors import UserError, require
from fairseq_dual.text.headings import ROLES, Heading
from fairseq_dual.text.languages import UNKNOWN, language
from fairseq_dual.text.scripts import main_scripts
from fairseq_dual.text.tables import KEYS, Row, Rows

Langs = tuple[str, str]

_HEAD = 200  # rows that decide
_MOST_TITLES = 10


def pairs_of(path: Path, rows: Rows, langs: Langs) -> Iterator[tuple[str, str]]:
    """Columns are taken by a header's names, or else by their scripts, or else in order."""
    rows = ((number, cells) for number, cells in rows if _filled(cells))
    head = list(islice(rows, _HEAD))
    require(head, f"{path} is empty")
    header, body = _split(head, langs)
    require(body, f"{path} is empty")
    width = max(len(header), _usual_width(body))
    first, second = _columns(f"{path}, line {body[0][0]}", header, body, width, langs)
    names = sorted(header)
    for number, cells in chain(body, rows):
        if len(cells) <= max(first, second) or _filled(cells[width:]):
            raise UserError(
                f"{path}, line {number}: has {len(cells)} column(s), and the table has {width}"
            )
        if sorted(cells) == names:  # joined files repeat their headers
            require(cells == header, f"{path}, line {number}: puts the columns in another order")
        else:
            yield cells[first], cells[second]


def _split(head: list[Row], langs: Langs) -> tuple[list[str], list[Row]]:
    """The header, which may be empty, and the rows after it and any titles."""
    width, opening = _usual_width(head), head[:_MOST_TITLES]
    for n, (number, cells) in enumerate(opening):
        # Not a column that gives each row's language.
        below = {x for _, row in head[n + 1 : n + 2] for x in row if _has_words(x)}
        headings = [Heading(cell) for cell in cells if cell not in below]
        known = sum(x.is_known or any(map(x.names, langs)) for x in headings)
        if number == KEYS or (known > 1 and not _is_one_language(headings)):
            return cells, head[n + 1 :]
        if sum(map(_has_words, cells)) > 1 and _filled(cells) >= width:
            break
    start = next((n for n, (_, cells) in enumerate(opening) if _filled(cells) > 1), 0)
    return [], head[start:]


def _is_one_language(headings: list[Heading]) -> bool:
    """As a pair that translates a language's name is."""
    return len(headings) == 2 and headings[0].about is headings[1].about is not UNKNOWN


def _columns(
    place: str, header: list[str], body: list[Row], width: int, langs: Langs
) -> tuple[int, int]:
    columns = [[cells[n] for _, cells in body if n < len(cells)] for n in range(width)]
    texts = [n for n, cells in enumerate(columns) if _is_text(cells, may_repeat=width == 2)]
    require(len(texts) > 1, f"{place}: has {len(texts)} column(s) of text, and a pair needs two")
    headings = {n: Heading(header[n]) for n in texts if n < len(header)}

    def fitting(lang: str) -> list[int]:
        """Its named columns; else those in its script that are named for no other language."""
        if named := [n for n, heading in headings.items() if heading.names(lang)]:
            return named
        free = [n for n in texts if n not in headings or headings[n].about is UNKNOWN]
        require(free, f"{place}: the columns are {', '.join(header)}, not {' and '.join(langs)}")
        scripts = set(language(lang).scripts)
        return [n for n in free if scripts & set(main_scripts("".join(columns[n]))[:1])] or free

    def in_role(own: list[int], role: tuple[str, ...]) -> list[int]:
        having = ([n for n in own if n in headings and word in headings[n].words] for word in role)
        return next(filter(None, having), own)

    # Labels such as "en, de" in every row say which way round the table has them.
    labels = [Heading(cells[0]) for n, cells in enumerate(columns) if cells and n not in texts]
    is_turned = [x for label in labels for x in langs if label.names(x)] == list(langs[::-1])
    sources, targets = map(in_role, map(fitting, langs), ROLES[::-1] if is_turned else ROLES)
    choices = [(a, b) for a in sources[:3] for b in targets[:3] if a != b]
    require(
        len(set(map(frozenset, choices))) == 1,
        f"{place}: can't tell which columns to take; head one {langs[0]} and one {langs[1]}",
    )
    return choices[-1] if is_turned else choices[0]


def _is_text(cells: list[str], may_repeat: bool) -> bool:
    """Not numbers, and not labels."""
    filled = list(filter(str.strip, cells))
    is_label = len(filled) > 2 and len(set(filled)) <= max(1, len(filled) // 10)
    has_words = 2 * sum(map(_has_words, filled)) > len(filled)
    return has_words and (may_repeat or not is_label)


def _usual_width(rows: list[Row]) -> int:
    """Up to the last column that a tenth of the rows use, or of few rows, half."""
    ends = sorted(max(n for n, x in enumerate(cells, 1) if x.strip()) for _, cells in rows)
    return ends[len(ends) * 9 // 10 - 1] if len(ends) > 9 else ends[len(ends) // 2]


def _has_words(cell: str) -> bool:
    return any(map(str.isalpha, cell))


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
