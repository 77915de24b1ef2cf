"""One part of a corpus on its way from raw rows to binary files."""

from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache, partial
from itertools import chain, compress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from fairseq_dual.corpus.binary import write_dataset
from fairseq_dual.corpus.cleaning import Reason, Rules, fingerprint, first_occurrences
from fairseq_dual.corpus.parallel import map_chunks
from fairseq_dual.corpus.report import Report, count_oddities
from fairseq_dual.corpus.sources import Row
from fairseq_dual.errors import UserError
from fairseq_dual.text.escaping import escape
from fairseq_dual.text.segmenter import Segmenter, dictionary_path
from fairseq_dual.text.vocabulary import BYTES, EOS, read_dictionary
from fairseq_dual.text.words import has_han, split_runs, split_words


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
        self, pool: Executor, rows: Iterable[Row], rules: Rules | None, cuts_words: dict[str, bool]
    ) -> None:
        """Split the rows into units. With no rules, every row is kept."""
        work = partial(_split_rows, rules, [cuts_words[lang] for lang in self.langs])
        fingerprints = bytearray()
        with ExitStack() as stack:
            files = [stack.enter_context(path.open("wb")) for path in self.files.values()]
            for chunk in map_chunks(pool, work, rows, f"reading {self.name}"):
                fingerprints += chunk.fingerprints
                self.row_counts.update(chunk.dropped)
                for side, lang in enumerate(self.langs):
                    files[side].write(chunk.units[side])
                    self.text_counts[lang].update(chunk.oddities[side])
        self.kept = first_occurrences(fingerprints) | (rules is None)
        self.row_counts["kept"] = int(self.kept.sum())
        self.row_counts[Reason.DUPLICATE.value] = int((~self.kept).sum())
        if not self.kept.any():
            why = ", ".join(f"{n} {reason}" for reason, n in (+self.row_counts).items())
            raise UserError(f"no line of {self.name} is left after cleaning ({why or 'no text'})")

    def lines(self, lang: str) -> Iterator[bytes]:
        """The kept lines, as units separated by spaces."""
        with self.files[lang].open("rb") as file:
            yield from compress(file, self.kept)

    def binarize(self, pool: Executor, folder: Path, lang: str, prefix: Path) -> None:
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


@dataclass
class _Chunk:
    units: list[bytearray]  # for each side
    oddities: list[Counter[str]]
    dropped: Counter[str]
    fingerprints: bytearray


def _split_rows(rules: Rules | None, cuts_words: list[bool], rows: list[Row]) -> _Chunk:
    chunk = _Chunk(
        [bytearray() for _ in cuts_words], [Counter() for _ in cuts_words], Counter(), bytearray()
    )
    for row in rows:
        sides = [versions[0] for versions in row]
        verdict = rules.apply(sides) if rules else [split_words(escape(side)) for side in sides]
        if isinstance(verdict, Reason):
            chunk.dropped[verdict.value] += 1
            continue
        chunk.fingerprints += fingerprint(*sides)
        for side, words in enumerate(verdict):
            rejoin = not cuts_words[side] and has_han(sides[side])
            units = split_runs("".join(words)) if rejoin else words
            chunk.units[side] += (" ".join(units) + "\n").encode()
            count_oddities(sides[side], chunk.oddities[side])
    return chunk


_segmenter = cache(Segmenter)  # one for each worker


def _encode_lines(
    folder: Path, lang: str, lines: list[bytes]
) -> tuple[NDArray[np.uint32], list[int]]:
    segmenter = _segmenter(folder, lang)
    tokens: list[int] = []
    sizes = []
    for line in lines:
        start = len(tokens)
        symbols = chain.from_iterable(map(segmenter.encode_unit, line.decode().split()))
        tokens += map(segmenter.indices.__getitem__, symbols)
        tokens.append(EOS)
        sizes.append(len(tokens) - start)
    return np.array(tokens, dtype=np.uint32), sizes
