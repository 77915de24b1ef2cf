"""The rewards and losses of dual learning (He et al. 2016), as pure tensor functions.

A sentence s is translated by f into K hypotheses t, and each t back by g. Tensors are
[sentences, K] unless they say otherwise, and every loss is a sum to descend.
"""

import torch
from torch import Tensor

# How much f's own opinion counts beside the reward.
_FORWARD_WEIGHT = 0.6
# In nats a token, for a hypothesis that is all repetition.
_LOOP_PENALTY = 3.0


def reward(fluency: Tensor, reconstruction: Tensor, alpha: float) -> Tensor:
    """r = α·r1 + (1−α)·r2, where r1 = log P_LM(t) and r2 = log P(s | t; g)."""
    return alpha * fluency + (1 - alpha) * reconstruction


def policy_loss(rewards: Tensor, forward_log_probs: Tensor) -> Tensor:
    """f ascends (1/K) Σ r ∇log P(t | s; f)."""
    return -(rewards.detach() * forward_log_probs).mean(dim=1).sum()


def reconstruction_loss(backward_log_probs: Tensor, alpha: float) -> Tensor:
    """g ascends (1/K) Σ (1−α) ∇log P(s | t; g)."""
    return -(1 - alpha) * backward_log_probs.mean(dim=1).sum()


def best_of(rewards: Tensor, forward: Tensor, repetition: Tensor, length: Tensor) -> Tensor:
    """The row of each sentence's best hypothesis among all, [sentences].

    `rewards` and `forward`, f's log-probability, are per token. Those can be raised by looping
    and by leaving out what is hard, so `repetition` beyond the source's costs, and so does a
    `length` under 1, the usual.
    """
    merit = rewards + _FORWARD_WEIGHT * forward
    merit = merit - _LOOP_PENALTY * repetition.clamp(min=0) + length.clamp(max=1).log()
    sentences, k = merit.shape
    return k * torch.arange(sentences, device=merit.device) + merit.argmax(dim=1)


def imitation_loss(reconstruction: Tensor, forward_log_probs: Tensor) -> Tensor:
    """Step 4 for the best hypotheses alone, [sentences]: each counts as far as it brings s back.

    The weight is exp(r2) because a raw reward, being negative, would push the hypothesis down.
    """
    return -(reconstruction.detach().exp() * forward_log_probs).sum()
