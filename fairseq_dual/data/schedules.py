"""How the mix of real, pseudo and monolingual text changes during training."""

import math
from dataclasses import dataclass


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
