"""The rewards and losses of dual learning (He et al. 2016), as pure tensor functions.

A sentence s is translated by f into K hypotheses t, and each t back by g. Every tensor here is
[sentences, K], and every loss is a sum to descend.
"""

from torch import Tensor

# Rewards that differ by much less than this, in nats a token, count as tied.
_TIE = 1e-3
# In nats a token, for a hypothesis that is all repetition.
_LOOP_PENALTY = 3.0


def reward(fluency: Tensor, reconstruction: Tensor, alpha: float) -> Tensor:
    """r = α·r1 + (1−α)·r2, where r1 = log P_LM(t) and r2 = log P(s | t; g)."""
    return alpha * fluency + (1 - alpha) * reconstruction


def without_loops(rewards: Tensor, repetition: Tensor) -> Tensor:
    """Less for repeating more than the source does: a loop costs a language model nothing."""
    return rewards - _LOOP_PENALTY * repetition.clamp(min=0)


def standardise(rewards: Tensor) -> Tensor:
    """How much better each hypothesis is than its sentence's others.

    Raw rewards are all negative, so they push down even the best translation.
    """
    centred = rewards - rewards.mean(dim=1, keepdim=True)
    return centred / (centred.square().mean(dim=1, keepdim=True).sqrt() + _TIE)


def policy_loss(rewards: Tensor, forward_log_probs: Tensor) -> Tensor:
    """f ascends (1/K) Σ r ∇log P(t | s; f)."""
    return -(rewards.detach() * forward_log_probs).mean(dim=1).sum()


def reconstruction_loss(backward_log_probs: Tensor, alpha: float) -> Tensor:
    """g ascends (1/K) Σ (1−α) ∇log P(s | t; g)."""
    return -(1 - alpha) * backward_log_probs.mean(dim=1).sum()
