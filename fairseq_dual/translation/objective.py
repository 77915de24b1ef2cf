"""The rewards and losses of dual learning (He et al. 2016), and a variant that learns more.

A sentence s is translated by f into K hypotheses t, and each t back by g. There are N sentences,
and every loss is a sum over them, to descend.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Protocol

import torch
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.models.scoring import score
from fairseq_dual.translation.diagnostics import repetition_rates

_FORWARD_WEIGHT = 0.6  # how much f's own opinion counts beside the reward
_LOOP_PENALTY = 3.0  # in nats a token, for a hypothesis that is all repetition


@dataclass(frozen=True)
class RoundTrips:
    s: Sentences  # [N]
    t: Sentences  # [N × K]
    u: Sentences  # [N × K] what g reads: t, or in a longer loop its onward translation
    forward_log_probs: Tensor  # [N, K] log P(t | s; f), divided by the length of t
    usual_length_ratio: float  # of the training pairs

    @property
    def k(self) -> int:
        return self.t.group

    @cached_property
    def length_ratios(self) -> Tensor:
        return self.t.lengths.view(-1, self.k) / self.s.lengths[:, None]

    @cached_property
    def repetition_rates(self) -> Tensor:
        return repetition_rates(self.t).view(-1, self.k)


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
        """Step 4: f ascends exp(r2) ∇log P(t* | s; f). A raw reward would push t* down."""
        best = self._best(trips, rewards)
        log_probs = score(f, trips.s, trips.t.select(best)).smoothed(self.label_smoothing)
        return -(rewards.r2.flatten()[best].exp() * log_probs).sum()

    def reconstruction_loss(
        self, g: EncoderDecoder, trips: RoundTrips, rewards: Rewards | None
    ) -> tuple[Tensor, Tensor]:
        """Step 5: g ascends ∇log P(s | t*; g). With no rewards, it is online back-translation."""
        u = (
            trips.u.select(self._best(trips, rewards))
            if rewards
            else trips.u.one_per_group(trips.k)
        )
        scores = score(g, u, trips.s)
        return -scores.smoothed(self.label_smoothing).sum(), scores.log_probs

    def _best(self, trips: RoundTrips, rewards: Rewards) -> Tensor:
        repetition = trips.repetition_rates - repetition_rates(trips.s)[:, None]
        length = trips.length_ratios / trips.usual_length_ratio
        return best_of(rewards.reward, trips.forward_log_probs, repetition, length)


def best_of(rewards: Tensor, forward: Tensor, repetition: Tensor, length: Tensor) -> Tensor:
    """The row of each sentence's best hypothesis among all N × K, given values [N, K].

    Rewards per token can be raised by looping and by leaving out what is hard. So
    `repetition` beyond the source's costs, and so does a `length` under 1, the usual.
    """
    merit = rewards + _FORWARD_WEIGHT * forward
    merit = merit - _LOOP_PENALTY * repetition.clamp(min=0) + length.clamp(max=1).log()
    sentences, k = merit.shape
    return k * torch.arange(sentences, device=merit.device) + merit.argmax(dim=1)
