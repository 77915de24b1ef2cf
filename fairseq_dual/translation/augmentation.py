"""More from few pairs: two joined into one, and subwords split further."""

import random
from typing import Any

import numpy as np
import torch
from fairseq.data import Dictionary

from fairseq_dual.data.sentences import Batch
from fairseq_dual.data.streams import Indices, Stream
from fairseq_dual.text.vocabulary import EOS


class BpeDropout:
    """Each merge that made a symbol fails at the `rate` (Provilkov et al. 2020).

    Any two symbols that spell a third count as its merge, so a dictionary is all that it needs.
    """

    def __init__(self, dictionary: Dictionary, rate: float) -> None:
        self.halves = [_halves(x, dictionary.indices) for x in dictionary.symbols]
        self.chances = [
            1 - (1 - rate) ** (len(x) - 1) if halves else 0
            for x, halves in zip(dictionary.symbols, self.halves, strict=True)
        ]

    def split(self, tokens: list[int], rng: random.Random) -> list[int]:
        done, left = [], tokens[::-1]
        while left:
            if rng.random() < self.chances[token := left.pop()]:
                left += reversed(rng.choice(self.halves[token]))
            else:
                done.append(token)
        return done


def _halves(symbol: str, known: dict[str, int]) -> list[tuple[int, int]]:
    cuts = ((symbol[:n], symbol[n:]) for n in range(1, len(symbol)))
    return [(known[a], known[b]) for a, b in cuts if a in known and b in known]


class AugmentedPairs(Stream):
    """Another stream's pairs. With n of them, number a + n·(b + 1) is pair a joined with b."""

    def __init__(
        self, pairs: Stream, joined_share: float, bpe_dropout: float, max_length: int
    ) -> None:
        self.pairs, self.weight = pairs, pairs.weight
        self.joined_share, self.max_length = joined_share, max_length
        self.dropouts = {
            "source": BpeDropout(pairs.dataset.src_dict, bpe_dropout),
            "target": BpeDropout(pairs.dataset.tgt_dict, bpe_dropout),
        }

    @property
    def epoch_size(self) -> int:
        return self.pairs.epoch_size

    def draw(self, size: int, epoch: int, rng: np.random.Generator) -> Indices:
        first = self.pairs.draw(size, epoch, rng)
        joined = first + len(self.pairs.dataset) * (rng.permutation(first) + 1)
        fits = self.lengths_of(joined) <= self.max_length
        return np.where(fits & (rng.random(size) < self.joined_share), joined, first)

    def lengths_of(self, drawn: Indices) -> Indices:
        second, first = np.divmod(drawn, len(self.pairs.dataset))
        more = np.where(second, self.pairs.lengths_of(second - 1) - 1, 0)
        return self.pairs.lengths_of(first) + more

    def example(self, index: int, seed: int) -> dict[str, Any]:
        second, first = divmod(index, len(self.pairs.dataset))
        parts = [self.pairs.example(n, seed) for n in (first, second - 1) if n >= 0]
        example, rng = dict(parts[0]), random.Random(seed)
        for side, dropout in self.dropouts.items():
            tokens = [token for part in parts for token in part[side][:-1].tolist()]
            if len(split := dropout.split(tokens, rng)) < self.max_length:
                tokens = split
            example[side] = torch.tensor([*tokens, EOS])
        return example

    def collate(self, items: list[dict[str, Any]]) -> Batch:
        return self.pairs.collate(items)
