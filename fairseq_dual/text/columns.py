"""Which of a table's columns hold which language, and where its pairs begin."""

from collections.abc import Iterator
from itertools import chain, islice, permutations
from pathlib import Path

import regex

from fairseq_dual.errors import UserError, require
from fairseq_dual.text.languages import UNKNOWN, as_name, language, writing_of
from fairseq_dual.text.scripts import main_scripts
from fairseq_dual.text.tables import Rows

Langs = tuple[str, str]
Columns = tuple[int, int]

_HEAD = 200  # rows that decide
_MOST_TITLES = 10
_ROLES = "source src original input 原文 源文 эх", "target tgt trg translation output 译文 орчуулга"
_FILLERS = {"text", "sentence", "translation", "cyrillic", "simplified", "traditional"}


def pairs_of(path: Path, rows: Rows, langs: Langs) -> Iterator[tuple[str, str]]:
    """Columns are taken by a header's names, or else by their scripts, or else in order."""
    rows = ((number, cells) for number, cells in rows if any(map(str.strip, cells)))
    head = list(islice(rows, _HEAD))
    require(head, f"{path} is empty")
    opening = list(enumerate(head[:_MOST_TITLES]))
    named = ((n + 1, _by_names(path, *row, langs)) for n, row in opening)
    start, columns = next(((n, x) for n, x in named if x), (0, None))
    if columns is None:
        start = next((n for n, (_, cells) in opening if _filled(cells) > 1), 0)
        columns = _by_scripts(path, head[start:], langs)
        start += len(head) > start + 1 and _is_heading(head[start][1], columns, langs)
    width = max(
        *(n + 1 for n in columns), _usual_width(head), len(head[start - 1][1]) if start else 0
    )
    for number, cells in chain(head[start:], rows):
        if len(cells) <= max(columns) or any(map(str.strip, cells[width:])):
            raise UserError(
                f"{path}, line {number}: has {len(cells)} column(s), and the table has {width}"
            )
        yield cells[columns[0]], cells[columns[1]]


def _by_names(path: Path, number: int, cells: list[str], langs: Langs) -> Columns | None:
    names = list(map(_name, cells))
    found = [[n for n, name in enumerate(names) if _means(name, lang)] for lang in langs]
    if not all(found):
        known = {language(name).name for name in names if language(name) is not UNKNOWN}
        require(
            len(known) < 2 or any(len(name) > 3 for name in names),
            f"{path}, line {number}: names the columns {', '.join(cells)}, "
            f"not {' and '.join(langs)}",
        )
        return None
    require(
        all(len(own) == 1 for own in found) and found[0] != found[1],
        f"{path}, line {number}: several columns are named for one language",
    )
    return found[0][0], found[1][0]


def _name(cell: str) -> str:
    """Of "text_mn" or "Mongolian (Cyrillic)", the language."""
    words = regex.findall(r"[\p{L}\p{M}\d]+", cell.lower())
    return "_".join(word for word in words if word not in _FILLERS) or "_".join(words)


def _means(name: str, lang: str) -> bool:
    about = language(lang)
    if name == as_name(lang).lower():
        return True
    # Not a sentence that starts with a word like a code.
    is_code = regex.fullmatch(r"[^_]+(_([a-z]{2}|[a-z]{4})){0,2}", name)
    writings = {writing_of(name), writing_of(lang)} - {None}
    return bool(is_code) and about is not UNKNOWN and language(name) is about and len(writings) < 2


def _by_scripts(path: Path, head: list[tuple[int, list[str]]], langs: Langs) -> Columns:
    width = _usual_width(head)
    if width <= 2:
        fitting = [x for x in permutations(range(2)) if _fits(head, x, langs)]
        return (1, 0) if fitting == [(1, 0)] else (0, 1)
    names = list(map(_name, head[0][1]))
    roles = [[n for n, name in enumerate(names) if name in x.split()] for x in _ROLES]
    among = [own[0] for own in roles] if all(roles) else range(width)
    fitting = [x for x in permutations(among, 2) if _fits(head, x, langs)]
    require(
        fitting and len({frozenset(x) for x in fitting}) == 1,
        f"{path}, line {head[0][0]}: has {width} columns; name two of them "
        f"{' and '.join(langs)} in a first row",
    )
    return fitting[0][0], fitting[0][1]


def _fits(head: list[tuple[int, list[str]]], columns: tuple[int, ...], langs: Langs) -> bool:
    for column, lang in zip(columns, langs, strict=True):
        cells = [cells[column] for _, cells in head if column < len(cells)]
        is_text = 2 * sum(any(map(str.isalpha, cell)) for cell in cells) > len(cells)
        scripts, own = main_scripts("".join(cells))[:1], language(lang).scripts
        if not is_text or (own and not set(scripts) & set(own)):
            return False
    return True


def _is_heading(cells: list[str], columns: Columns, langs: Langs) -> bool:
    """Such as "source, target", or two different texts in neither language's script."""
    first, second = (_name(cells[n]) if n < len(cells) else "" for n in columns)
    if all({first, second} & set(role.split()) for role in _ROLES):
        return True
    own = [language(lang).scripts for lang in langs]
    scripts = set(main_scripts(first + second))
    return all(own) and first != second and bool(scripts) and not scripts & set(chain(*own))


def _usual_width(head: list[tuple[int, list[str]]]) -> int:
    """Up to the last column that a tenth of the rows use."""
    ends = sorted(max(n for n, x in enumerate(cells, 1) if x.strip()) for _, cells in head)
    return ends[len(ends) * 9 // 10 - 1] if len(ends) > 9 else ends[len(ends) // 2]


def _filled(cells: list[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)
