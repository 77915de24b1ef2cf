"""Finding the files that a prefix names, and reading them as rows of sentences."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import regex

from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import language
from fairseq_dual.text.tables import read_table

# One sentence in each language. Each has a list of versions, as XML can hold several references.
Row = tuple[list[str], ...]
Langs = tuple[str, str]

_LINES_CHECKED = 1000


def read_pairs(prefix: str, langs: Langs) -> Iterator[Row]:
    sides = [find_side(prefix, lang) for lang in langs]
    if all(sides):
        rows, names = align([Document(side) for side in sides]), list(map(str, sides))
    elif not any(sides) and (table := find(prefix, ".tsv")):
        rows, names = read_table(table, langs), [f"{table}, column {n}" for n in (1, 2)]
    else:
        raise UserError(
            f"found no {prefix}.{langs[sides.index(None)]}: give the prefix of two aligned files "
            f"(.{langs[0]} and .{langs[1]}), or a two-column TSV file"
        )
    head = list(islice(rows, _LINES_CHECKED))
    if not head:
        raise UserError(f"{names[0]} is empty")
    for side, name in enumerate(names):
        _check_script([row[side][0] for row in head], name, langs[side], langs[1 - side])
    return chain(head, rows)


def prefix_of_leg(prefix: str, leg: Direction) -> str:
    """In a loop, two neighbours have files of their own, or one corpus is aligned in all."""
    for named in (f"{prefix}.{leg}", f"{prefix}.{leg.reverse}"):
        if find(named, ".tsv") or any(find_side(named, lang) for lang in leg):
            return named
    return prefix


def read_monolingual(prefix: str, langs: tuple[str, ...]) -> dict[str, Iterator[Row]]:
    """The rows of each language that has a file."""
    found: dict[str, Iterator[Row]] = {}
    for lang in langs:
        if path := find_side(prefix, lang):
            lines = iter(Document(path))
            head = list(islice(lines, _LINES_CHECKED))
            for other in langs:
                _check_script(head, str(path), lang, other)
            found[lang] = (([line],) for line in chain(head, lines))
    if not found:
        names = " nor ".join(f"{prefix}.{lang}" for lang in langs)
        raise UserError(f"--mono: found neither {names}")
    return found


def find_side(prefix: str, lang: str) -> Path | None:
    """The file of `zh_CN` may be named for `zh-CN`."""
    return find(f"{prefix}.{lang}", ".xml") or find(f"{prefix}.{lang.replace('_', '-')}", ".xml")


def find(name: str, suffix: str) -> Path | None:
    paths = (Path(name + end) for end in ("", ".gz", suffix, suffix + ".gz"))
    return next((path for path in paths if path.is_file()), None)


def _check_script(lines: list[str], name: str, lang: str, other: str) -> None:
    """Refuse text that is mostly in a script which only the other language uses."""
    scripts = set(language(other).scripts) - {"Latin", *language(lang).scripts}
    if not scripts:
        return
    foreign = regex.compile("|".join(rf"\p{{{script}}}" for script in scripts))
    suspects = [
        number
        for number, line in enumerate(lines, 1)
        if 2 * len(foreign.findall(line)) > sum(map(str.isalpha, line))
    ]
    if 2 * len(suspects) > sum(1 for line in lines if line.strip()):
        raise UserError(
            f"{name}, line {suspects[0]}: this and most other lines look like {other}, not {lang}; "
            "are the languages swapped?"
        )
