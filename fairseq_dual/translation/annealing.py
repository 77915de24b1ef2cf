"""How the mix of real, pseudo and monolingual text changes during training."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from fairseq.data import ConcatDataset, Dictionary

from fairseq_dual.data.folder import Pairs
from fairseq_dual.data.sentences import Batch
from fairseq_dual.data.streams import Indices, Stream, as_pair_dataset, draw_evenly
from fairseq_dual.errors import UserError


@dataclass(frozen=True)
class Annealing:
    """The share of pseudo pairs, which falls by the same step after each epoch."""

    start: float = 0.0
    step: float = 0.0

    def share(self, epoch: int) -> float:
        # Rounding lets 0.9 − 3 × 0.3 be zero.
        return max(0.0, round(self.start - self.step * (epoch - 1), 12))

    @property
    def first_real_epoch(self) -> float:
        """The first epoch with no pseudo pairs; infinite for a fixed mix."""
        if self.start == 0:
            return 1
        return math.ceil(round(self.start / self.step, 9)) + 1 if self.step else math.inf

    def epoch_size(self, real: int, pseudo: int) -> int:
        """The fewest pairs with which the first epoch holds every real and pseudo pair."""
        for_pseudo = pseudo / self.start if self.start else 0
        return math.ceil(round(max(real / (1 - self.start), for_pseudo), 6))


class AnnealedPairs(Stream):
    """Real pairs followed by pseudo pairs, drawn in each epoch's proportion."""

    def __init__(
        self,
        name: str,
        real: Pairs,
        pseudo: Pairs | None,
        dictionaries: tuple[Dictionary, Dictionary],
        annealing: Annealing,
        max_length: int,
    ) -> None:
        sides = [ConcatDataset(side) for side in zip(real, pseudo, strict=True)] if pseudo else real
        super().__init__(name, as_pair_dataset(sides[0], sides[1], dictionaries), max_length)
        self.first_pseudo = len(real[0])
        self.real, self.pseudo = np.split(self.usable, [self.usable.searchsorted(len(real[0]))])
        if not len(self.real):
            raise UserError(f"no real {name} are within {max_length} tokens: raise --max-tokens")
        self.annealing = annealing if len(self.pseudo) else Annealing()

    @property
    def epoch_size(self) -> int:
        return self.annealing.epoch_size(len(self.real), len(self.pseudo))

    def draw(self, size: int, epoch: int, rng: np.random.Generator) -> Indices:
        pseudo = round(size * self.annealing.share(epoch))
        parts = draw_evenly(self.real, size - pseudo, rng), draw_evenly(self.pseudo, pseudo, rng)
        return np.concatenate(parts)

    def collate(self, items: list[dict[str, Any]]) -> Batch:
        batch = super().collate(items)
        batch["pseudo_pairs"] = int((batch["id"] >= self.first_pseudo).sum())
        return batch


def mix_of(batch: Batch, used: int) -> dict[str, int]:
    """How many are real and pseudo, of `used` pairs taken evenly from an annealed batch."""
    pseudo = round(batch["pseudo_pairs"] * used / batch["nsentences"])
    return {"real_pairs": used - pseudo, "pseudo_pairs": pseudo}


@dataclass(frozen=True)
class SoftLanding:
    """The share of real pairs among a dual update's sentences, which falls linearly."""

    start: float
    end: float
    updates: int

    def share(self, update: int) -> float:
        progress = min(1.0, update / self.updates) if self.updates else 0.0
        return self.start + progress * (self.end - self.start)

    def split(self, rows: int, update: int) -> tuple[int, int]:
        """How many pairs and monolingual sentences to use, of a batch with `rows` of each."""
        share = self.share(update)
        larger = max(share, 1 - share)
        # Rounded up, so that ranks with batches of any size compute the same terms.
        pairs, played = (math.ceil(round(rows * x / larger, 6)) for x in (share, 1 - share))
        return pairs, played
