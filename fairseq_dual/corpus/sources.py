"""The files of a corpus, read as rows of sentences."""

from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path

import regex

from fairseq_dual.corpus.files import PAIR_FORMATS, find_side, find_table, kind_of, warn_of_unread
from fairseq_dual.errors import UserError, require
from fairseq_dual.text.columns import Langs, pairs_of
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import language, resolve
from fairseq_dual.text.scripts import main_scripts
from fairseq_dual.text.tables import read_csv, read_json_lines, read_tsv
from fairseq_dual.text.tmx import read_tmx

# One sentence in each language. Each has a list of versions, as XML can hold several references.
Row = tuple[list[str], ...]

_LINES_CHECKED = 1000
_READERS = {".csv": read_csv, ".jsonl": read_json_lines, ".json": read_json_lines}


def read_pairs(prefix: str, langs: Langs, encoding: str | None) -> Iterator[Row]:
    sides, table = [find_side(prefix, lang) for lang in langs], find_table(prefix)
    if table and any(sides):
        side = sides[0] or sides[1]
        raise UserError(f"{prefix} names both {table} and {side}: give them different names")
    rows: Iterator[Row]
    if table:
        rows = (([a], [b]) for a, b in _read_table(table, langs, encoding))
        names = [str(table)] * 2
    elif all(sides):
        rows, names = align([Document(side, encoding) for side in sides]), list(map(str, sides))
    else:
        raise UserError(
            f"found no {prefix}.{langs[sides.index(None)]}: give the prefix of two aligned files "
            f"(.{langs[0]} and .{langs[1]}), or a TSV, CSV, JSON Lines or TMX file"
        )
    warn_of_unread(prefix, langs, sides)
    head = list(islice(rows, _LINES_CHECKED))
    require(head, f"{names[0]} is empty")
    for n, name in enumerate(names):
        _check_script([row[n][0] for row in head], name, langs[n], langs[1 - n])
    return chain(head, rows)


def read_monolingual(
    prefixes: list[str], langs: tuple[str, ...], encoding: str | None
) -> dict[str, Iterator[Row]]:
    """The rows of each language that has a file. A prefix may also be a file's whole name."""
    found: dict[str, list[Iterator[str]]] = {lang: [] for lang in langs}
    for prefix in prefixes:
        files: dict[Path | None, str | None] = {find_side(prefix, x): x for x in langs}
        files.pop(None, None)
        if Path(prefix).is_file():
            require(
                kind_of(Path(prefix)) not in (*PAIR_FORMATS, ".json", ".tar"),
                f"--mono: {prefix} is not plain text; give one sentence a line",
            )
            files[Path(prefix)] = None
        names = " nor ".join(f"{prefix}.{lang}" for lang in langs)
        require(files, f"--mono: found neither {names}")
        warn_of_unread(prefix, langs, files)
        for path, named in files.items():
            lines = iter(Document(path, encoding))
            head = list(islice(lines, _LINES_CHECKED))
            lang = named or _language_of(Path(prefix), head, langs)
            for other in langs:
                _check_script(head, str(path), lang, other)
            found[lang].append(chain(head, lines))
    return {lang: (([x],) for x in chain(*own)) for lang, own in found.items() if own}


def _read_table(path: Path, langs: Langs, encoding: str | None) -> Iterator[tuple[str, str]]:
    if kind_of(path) == ".tmx":
        return read_tmx(path, encoding, langs)
    return pairs_of(path, _READERS.get(kind_of(path), read_tsv)(path, encoding), langs)


def _language_of(path: Path, head: list[str], langs: tuple[str, ...]) -> str:
    """By the file's name, or else by its script."""
    named = {resolve(part, langs) for part in regex.split(r"[._\-]", path.name)} & set(langs)
    script = set(main_scripts("".join(head))[:1])
    fitting = named if len(named) == 1 else {x for x in langs if script & set(language(x).scripts)}
    require(
        len(fitting) == 1,
        f"--mono: can't tell the language of {path}: end its name in .{' or .'.join(langs)}",
    )
    return fitting.pop()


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
