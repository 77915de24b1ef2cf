"""Watching the game: has the reward reached its threshold, and has the game collapsed?"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, fields
from statistics import fmean
from typing import Any, NamedTuple

from fairseq_dual.errors import COLLAPSED, UserError, require

WINDOW = 20  # updates that a running mean spans


class _Symptom(NamedTuple):
    """A game has collapsed if a `severity` is past the `usual`, and has risen by so much."""

    severity: Callable[[float], float]
    usual: float
    rise: float
    meaning: str


_SYMPTOMS = {
    "length": _Symptom(lambda x: abs(math.log(x)), 0.35, 0.3, "are {:.1f} times the usual length"),
    "copy_rate": _Symptom(float, 0.6, 0.25, "are {:.0%} copied"),
    "repetition_rate": _Symptom(float, 0.2, 0.2, "are {:.0%} repetition"),
}
_LEAST_BLEU = 5  # of a model that has something to lose
_CURE = (
    "The saved checkpoints are untouched. Start again from the best one, "
    "with a lower --lr or --policy-weight, or a higher --real-share"
)


@dataclass
class Monitor:
    """Plain data, saved with each checkpoint. Every rank sees the same logs, so all stop alike."""

    means: dict[str, float] = field(default_factory=dict)  # by "direction/name"
    counts: dict[str, int] = field(default_factory=dict)
    mildest: dict[str, float] = field(default_factory=dict)  # of each symptom's severities
    has_learnt: bool = False  # a cold start passes through every symptom on its way up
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
            if (symptom := _SYMPTOMS.get(name)) and count == WINDOW and self.has_learnt:
                severity = symptom.severity(mean)
                self.mildest[key] = min(severity, self.mildest.get(key, math.inf))
                if severity > max(symptom.usual, self.mildest[key] + symptom.rise):
                    found = symptom.meaning.format(mean)
                    raise UserError(f"{COLLAPSED}: {direction} translations {found}. {_CURE}")

    def see_bleu(self, bleu: float) -> None:
        self.best_bleu = max(self.best_bleu, bleu)
        self.has_learnt |= self.best_bleu >= _LEAST_BLEU
        require(
            self.best_bleu < _LEAST_BLEU or bleu > self.best_bleu / 5,
            f"{COLLAPSED}: valid BLEU fell from {self.best_bleu} to {bleu}. {_CURE}",
        )

    @property
    def reward(self) -> float:
        """The running mean over all directions, once it spans its window."""
        keys = [key for key in self.means if key.endswith("/reward")]
        ready = keys and all(self.counts[key] == WINDOW for key in keys)
        return fmean(self.means[key] for key in keys) if ready else -math.inf
