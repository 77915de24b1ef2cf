"""How much text a data folder holds."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from fairseq_dual.corpus.binary import COPYING, dataset_prefix, read_sizes
from fairseq_dual.folders import tested_splits


@dataclass(frozen=True)
class Size:
    sentences: int = 0
    tokens: int = 0

    @classmethod
    def of(cls, prefixes: Iterable[Path]) -> "Size":
        """That of the longest in tokens."""
        found = [read_sizes(x) for x in prefixes if Path(f"{x}.idx").exists()]
        return max(
            (cls(len(x), int(x.sum())) for x in found), key=lambda x: x.tokens, default=cls()
        )

    @property
    def length(self) -> float:
        return self.tokens / max(1, self.sentences)


class Sizes:
    def __init__(self, data: Path, langs: tuple[str, ...]) -> None:
        def pairs(split: str) -> Size:
            return Size.of(dataset_prefix(data, split, langs[0], langs[1], x) for x in langs)

        self.train, self.valid = pairs("train"), pairs("valid")
        self.epoch = self.train.tokens + pairs(COPYING).tokens
        self.mono = {x: Size.of([dataset_prefix(data, "train", x, None, x)]) for x in langs}
        self.tests = {name: pairs(name) for name in tested_splits(data, langs[0])}

    @property
    def most_mono(self) -> Size:
        return max(self.mono.values(), key=lambda x: x.tokens)
