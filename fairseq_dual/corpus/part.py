"""One part of a corpus on its way from raw rows to binary files."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import chain, compress, islice
from pathlib import Path
from typing import TextIO

import numpy as np
from numpy.typing import NDArray

from fairseq_dual.corpus.binary import dataset_prefix, write_dataset
from fairseq_dual.corpus.cleaning import (
    SWAPPED,
    Reason,
    Rules,
    Side,
    fingerprint,
    first_occurrences,
    in_their_languages,
)
from fairseq_dual.corpus.dropped import as_dropped
from fairseq_dual.corpus.report import Report, count_oddities
from fairseq_dual.corpus.sources import Row
from fairseq_dual.corpus.workers import map_chunks
from fairseq_dual.errors import UserError
from fairseq_dual.text.escaping import escape, unescape
from fairseq_dual.text.segmenter import Segmenter, dictionary_path
from fairseq_dual.text.sentences import sentences_of
from fairseq_dual.text.vocabulary import BYTES, read_dictionary
from fairseq_dual.text.words import has_han, split_runs, split_words

Mask = NDArray[np.bool_]


class Part:
    """Training pairs, one language's monolingual text, valid or test.

    Its units wait in scratch files while the vocabulary is learnt, so that jieba runs only once.
    """

    def __init__(self, name: str, langs: tuple[str, ...], scratch: Path, report: Report) -> None:
        self.name, self.langs = name, langs
        self.split = name.partition(".")[0]
        self.files = {lang: scratch / f"{name}.{lang}" for lang in langs}
        self.row_counts = report.rows[name] = Counter()
        self.text_counts = {lang: report.text.setdefault((name, lang), Counter()) for lang in langs}
        self.kept = np.zeros(0, dtype=bool)

    def read(
        self,
        pool: Executor,
        rows: Iterable[Row],
        rules: Rules | None,
        sides: dict[str, Side],
        dropped: TextIO,
    ) -> None:
        """Respell the rows and split them into units. With no rules, every row is kept."""

        def drop(reason: Reason, row: Iterable[str]) -> None:
            self.row_counts[reason.value] += 1
            dropped.write(as_dropped(self.langs, row, part=self.name, reason=reason.value))

        work = partial(_split_rows, rules, [sides[lang] for lang in self.langs])
        fingerprints = bytearray()
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in self.files.values()]
            for chunk in map_chunks(pool, work, rows, f"reading {self.name}"):
                fingerprints += chunk.fingerprints
                self.row_counts[SWAPPED] += chunk.swapped
                for reason, row in chunk.dropped:
                    drop(reason, row)
                for side, lang in enumerate(self.langs):
                    files[side].write(chunk.units[side])
                    self.text_counts[lang].update(chunk.oddities[side])
        self.kept = first_occurrences(fingerprints) | (rules is None)
        self.row_counts["kept"] = int(self.kept.sum())
        for again in zip(*(self.texts(lang, ~self.kept) for lang in self.langs), strict=True):
            drop(Reason.DUPLICATE, again)
        if not self.kept.any():
            why = ", ".join(f"{n} {reason}" for reason, n in (+self.row_counts).items())
            raise UserError(f"no line of {self.name} is left after cleaning ({why or 'no text'})")

    def lines(self, lang: str, which: Mask | None = None) -> Iterator[bytes]:
        """As units separated by spaces. By default, those that were kept."""
        with self.files[lang].open("rb") as file:
            yield from compress(file, self.kept if which is None else which)

    def texts(self, lang: str, which: Mask | None = None) -> Iterator[str]:
        return (unescape("".join(line.decode().split())) for line in self.lines(lang, which))

    def sample(self, size: int) -> list[tuple[str, ...]]:
        """At most so many kept rows, evenly spread, as escaped text."""
        rows = zip(*map(self.lines, self.langs), strict=True)
        spread = islice(rows, 0, None, math.ceil(self.kept.sum() / size))
        return [tuple("".join(line.decode().split()) for line in row) for row in spread]

    def binarize(self, pool: Executor, folder: Path, split: str, lang: str) -> Path:
        """Write one side, and return the prefix of its files."""
        prefix = dataset_prefix(
            folder, split, self.langs[0], next(iter(self.langs[1:]), None), lang
        )
        symbols = read_dictionary(dictionary_path(folder, lang))
        first_byte = symbols.index(BYTES[0])
        chunks = map_chunks(
            pool, partial(_encode_lines, folder, lang), self.lines(lang), f"writing {prefix.name}"
        )
        with write_dataset(prefix, len(symbols)) as dataset:
            for tokens, sizes in chunks:
                dataset.add(tokens, sizes)
                self.text_counts[lang].update(
                    symbols=len(tokens) - len(sizes), unknown=int((tokens >= first_byte).sum())
                )
        return prefix


@dataclass
class _Chunk:
    units: list[bytearray]  # for each side
    oddities: list[Counter[str]]
    dropped: list[tuple[Reason, list[str]]] = field(default_factory=list)
    swapped: int = 0
    fingerprints: bytearray = field(default_factory=bytearray)


def _split_rows(rules: Rules | None, sides: list[Side], rows: list[Row]) -> _Chunk:
    chunk = _Chunk([bytearray() for _ in sides], [Counter() for _ in sides])
    texts = [[versions[0] for versions in row] for row in rows]
    if rules and rules.splits_paragraphs:
        texts = [[x] for (line,) in texts for x in sentences_of(line, sides[0].form.about)]
    for given in texts:
        row = in_their_languages(given, sides) if rules else given
        if isinstance(row, Reason):
            chunk.dropped.append((row, given))
            continue
        lines = [side.form.respell(line) for side, line in zip(sides, row, strict=True)]
        verdict = rules.apply(lines) if rules else [split_words(escape(line)) for line in lines]
        if isinstance(verdict, Reason):
            chunk.dropped.append((verdict, given))
            continue
        chunk.swapped += row is not given
        chunk.fingerprints += fingerprint(*lines)
        for side, words in enumerate(verdict):
            rejoin = not sides[side].cuts_words and has_han(lines[side])
            units = split_runs("".join(words)) if rejoin else words
            chunk.units[side] += (" ".join(units) + "\n").encode()
            count_oddities(row[side], lines[side], chunk.oddities[side])
    return chunk


_segmenter = cache(Segmenter)  # one for each worker


def _encode_lines(
    folder: Path, lang: str, lines: list[bytes]
) -> tuple[NDArray[np.uint32], list[int]]:
    segmenter = _segmenter(folder, lang)
    rows = [segmenter.tokens(segmenter.encode_units(line.decode().split())) for line in lines]
    return np.fromiter(chain.from_iterable(rows), np.uint32), list(map(len, rows))
