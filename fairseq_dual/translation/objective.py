"""The rewards and losses of dual learning (He et al. 2016), and a variant that learns more.

A sentence s is translated by f into K hypotheses t, and each t back by g. There are N sentences,
and every loss is a sum over them, to descend.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from fairseq_dual.data.folder import UsualLength
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.models.scoring import score
from fairseq_dual.translation.diagnostics import repetition_rates

_FORWARD_WEIGHT = 0.6  # how much f's own opinion counts beside the reward
_LOOP_PENALTY = 3.0  # in nats a token, for a hypothesis that is all repetition
_MOST_REPETITION = 0.1  # beyond the source's, in a plausible hypothesis
_MOST_DEVIATIONS = 2  # of its length from the usual


@dataclass(frozen=True)
class RoundTrips:
    s: Sentences  # [N]
    t: Sentences  # [N × K]
    u: Sentences  # [N × K] what g reads: t, or in a longer loop its onward translation
    forward_log_probs: Tensor  # [N, K] log P(t | s; f), divided by the length of t
    usual_length: UsualLength  # of the training pairs

    @property
    def k(self) -> int:
        return self.t.group

    @cached_property
    def length_ratios(self) -> Tensor:
        return self.t.lengths.view(-1, self.k) / self.s.lengths[:, None]

    @cached_property
    def repetition_rates(self) -> Tensor:
        return repetition_rates(self.t).view(-1, self.k)

    @cached_property
    def excess_repetition(self) -> Tensor:
        return (self.repetition_rates - repetition_rates(self.s)[:, None]).clamp(min=0)

    @cached_property
    def plausible(self) -> Tensor:
        """Whether each hypothesis could be a real translation, by its length and repetition.

        Rewards only rank the K. Where all of them loop or run on, so does the best.
        """
        (ratio, spread), n = self.usual_length, self.s.lengths[:, None]
        deviation = n * (self.length_ratios - ratio).abs()
        has_usual_length = deviation <= 1 + _MOST_DEVIATIONS * spread * n.sqrt()
        return has_usual_length & (self.excess_repetition < _MOST_REPETITION)


class Rewards(NamedTuple):
    """[N, K] each."""

    r1: Tensor  # fluency: log P_LM(t)
    r2: Tensor  # reconstruction: log P(s | t; g)
    reward: Tensor

    @classmethod
    def mixed(cls, r1: Tensor, r2: Tensor, alpha: float) -> "Rewards":
        """Step 3: r = α·r1 + (1−α)·r2"""
        return cls(r1, r2, alpha * r1 + (1 - alpha) * r2)


class Estimator(Protocol):
    def rewards(self, trips: RoundTrips, r1: Tensor, r2: Tensor) -> Rewards:
        """From the log-probabilities [N × K] of whole sentences."""

    def policy_loss(self, f: EncoderDecoder, trips: RoundTrips, rewards: Rewards) -> Tensor: ...

    def reconstruction_loss(
        self, g: EncoderDecoder, trips: RoundTrips, rewards: Rewards | None
    ) -> tuple[Tensor, Tensor]:
        """With the log P(s | t; g) that it is made of. Without step 4, there are no rewards."""


@dataclass(frozen=True)
class Reinforce:
    """The paper's estimator, REINFORCE over all K hypotheses: `--reward-baseline none`."""

    alpha: float

    def rewards(self, trips: RoundTrips, r1: Tensor, r2: Tensor) -> Rewards:
        return Rewards.mixed(r1.view(-1, trips.k), r2.view(-1, trips.k), self.alpha)

    def policy_loss(self, f: EncoderDecoder, trips: RoundTrips, rewards: Rewards) -> Tensor:
        """Step 4: f ascends (1/K) Σ r ∇log P(t | s; f)"""
        log_probs = score(f, trips.s, trips.t).log_probs.view(-1, trips.k)
        return -(rewards.reward * log_probs).mean(dim=1).sum()

    def reconstruction_loss(
        self, g: EncoderDecoder, trips: RoundTrips, rewards: Rewards | None
    ) -> tuple[Tensor, Tensor]:
        """Step 5: g ascends (1/K) Σ (1−α) ∇log P(s | t; g)"""
        log_probs = score(g, trips.u, trips.s.repeat(trips.k)).log_probs.view(-1, trips.k)
        return -(1 - self.alpha) * log_probs.mean(dim=1).sum(), log_probs


@dataclass(frozen=True)
class Imitation:
    """Not REINFORCE: rewards pick each sentence's best hypothesis t*, and both learn from that."""

    alpha: float
    label_smoothing: float

    def rewards(self, trips: RoundTrips, r1: Tensor, r2: Tensor) -> Rewards:
        """Each is divided by its sentence's length."""
        r1, r2 = r1 / trips.t.lengths, r2.view(-1, trips.k) / trips.s.lengths[:, None]
        return Rewards.mixed(r1.view(-1, trips.k), r2, self.alpha)

    def policy_loss(self, f: EncoderDecoder, trips: RoundTrips, rewards: Rewards) -> Tensor:
        """Step 4: f ascends exp(r2) ∇log P(t* | s; f), if t* is plausible."""
        best = best_of(trips, rewards)
        # A raw reward is negative, and would push t* down.
        weights = (rewards.r2.exp() * trips.plausible).flatten()[best]
        log_probs = score(f, trips.s, trips.t.select(best)).smoothed(self.label_smoothing)
        return -(weights * log_probs).sum()

    def reconstruction_loss(
        self, g: EncoderDecoder, trips: RoundTrips, rewards: Rewards | None
    ) -> tuple[Tensor, Tensor]:
        """Step 5: g ascends ∇log P(s | t*; g). With no rewards, it is online back-translation."""
        u = trips.u.select(best_of(trips, rewards)) if rewards else trips.u.one_per_group(trips.k)
        scores = score(g, u, trips.s)
        return -scores.smoothed(self.label_smoothing).sum(), scores.log_probs


def best_of(trips: RoundTrips, rewards: Rewards) -> Tensor:
    """The row of each sentence's best hypothesis among all N × K: a plausible one, if any is.

    Rewards per token can be raised by looping and by leaving out what is hard, so both cost.
    """
    shortness = -(trips.length_ratios / trips.usual_length.ratio).clamp(max=1).log()
    merit = rewards.reward + _FORWARD_WEIGHT * trips.forward_log_probs
    merit = merit - _LOOP_PENALTY * trips.excess_repetition - shortness
    merit = merit.masked_fill(trips.plausible < trips.plausible.any(1, keepdim=True), -torch.inf)
    return trips.k * torch.arange(len(merit), device=merit.device) + merit.argmax(dim=1)
