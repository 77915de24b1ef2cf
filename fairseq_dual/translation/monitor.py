"""Watching the game: has the reward reached its threshold, and has the game collapsed?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import Any, NamedTuple

from fairseq_dual.errors import COLLAPSED, UserError, require

WINDOW = 20  # updates that a running mean spans


class _Symptom(NamedTuple):
    """A game has collapsed if it was once well and is now ill. A cold start never was."""

    well: Callable[[float], bool]
    ill: Callable[[float], bool]
    meaning: str


_SYMPTOMS = {
    "length": _Symptom(
        lambda x: 0.7 < x < 1.4, lambda x: not 0.4 < x < 2, "are {:.1f} times the usual length"
    ),
    "copy_rate": _Symptom(lambda x: x < 0.6, lambda x: x > 0.95, "are {:.0%} copied"),
    "repetition_rate": _Symptom(lambda x: x < 0.2, lambda x: x > 0.5, "are {:.0%} repetition"),
}
_CURE = (
    "The saved checkpoints are untouched. Start again from the best one, "
    "with a lower --lr or --policy-weight, or a higher --real-share"
)


@dataclass
class Monitor:
    """Plain data, saved with each checkpoint. Every rank sees the same logs, so all stop alike."""

    means: dict[str, float] = field(default_factory=dict)  # by "direction/name"
    counts: dict[str, int] = field(default_factory=dict)
    once_well: dict[str, bool] = field(default_factory=dict)
    best_bleu: float = 0.0

    @classmethod
    def from_saved(cls, saved: dict[str, Any]) -> "Monitor":
        return cls(**{x.name: saved[x.name] for x in fields(cls) if x.name in saved})

    def see_game(self, direction: str, values: dict[str, float]) -> None:
        for name, value in values.items():
            if not math.isfinite(value):
                continue
            key = f"{direction}/{name}"
            count = self.counts[key] = min(self.counts.get(key, 0) + 1, WINDOW)
            mean = self.means[key] = ((count - 1) * self.means.get(key, 0) + value) / count
            if symptom := _SYMPTOMS.get(name):
                self.once_well[key] = self.once_well.get(key, False) or symptom.well(mean)
                if count == WINDOW and self.once_well[key] and symptom.ill(mean):
                    found = symptom.meaning.format(mean)
                    raise UserError(f"{COLLAPSED}: {direction} translations {found}. {_CURE}")

    def see_bleu(self, bleu: float) -> None:
        self.best_bleu = max(self.best_bleu, bleu)
        require(
            self.best_bleu < 5 or bleu > self.best_bleu / 5,
            f"{COLLAPSED}: valid BLEU fell from {self.best_bleu} to {bleu}. {_CURE}",
        )

    @property
    def reward(self) -> float:
        """The running mean over all directions, once it spans its window."""
        keys = [key for key in self.means if key.endswith("/reward")]
        ready = keys and all(self.counts[key] == WINDOW for key in keys)
        return fmean(self.means[key] for key in keys) if ready else -math.inf
