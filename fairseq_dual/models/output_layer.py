"""Log-probabilities of chosen tokens, in memory that does not grow with tokens × vocabulary."""

from typing import Any

import torch
import torch.nn.functional as F
from torch import Tensor

_ROWS = 1024  # whose logits exist at once
_KEPT = 1 << 24  # so many log-probabilities (64 MB) wait for the gradient; the rest are recomputed


def chosen_log_probs(
    states: Tensor, weight: Tensor, bias: Tensor | None, tokens: Tensor
) -> tuple[Tensor, Tensor]:
    """For states [M, D]: the log-probabilities of tokens [M, G], and the mean of all [M]."""
    device = states.device.type
    dtype = torch.get_autocast_dtype(device) if torch.is_autocast_enabled(device) else weight.dtype
    with torch.autocast(device, enabled=False):
        bias = None if bias is None else bias.to(dtype)
        keep = torch.is_grad_enabled()
        return _ChosenLogProbs.apply(states.to(dtype), weight.to(dtype), bias, tokens, keep)


class _ChosenLogProbs(torch.autograd.Function):
    @staticmethod
    def forward(
        ctx: Any, states: Tensor, weight: Tensor, bias: Tensor | None, tokens: Tensor, keep: bool
    ) -> tuple[Tensor, Tensor]:
        ctx.save_for_backward(states, weight, bias, tokens)
        chosen: list[Tensor] = []
        means, ctx.kept = [], []
        for rows, wanted in zip(states.split(_ROWS), tokens.split(_ROWS), strict=True):
            log_probs = F.linear(rows, weight, bias).log_softmax(dim=1, dtype=torch.float32)
            if keep and (len(chosen) + 1) * _ROWS * len(weight) <= _KEPT:
                ctx.kept.append(log_probs)
            chosen.append(log_probs.gather(1, wanted))
            means.append(log_probs.mean(dim=1))
        return torch.cat(chosen), torch.cat(means)

    @staticmethod
    def backward(ctx: Any, d_chosen: Tensor, d_mean: Tensor) -> tuple[Tensor | None, ...]:
        states, weight, bias, tokens = ctx.saved_tensors
        d_states = []
        d_weight = torch.zeros_like(weight, dtype=torch.float32)
        d_bias = None if bias is None else torch.zeros_like(bias, dtype=torch.float32)
        chunks = (x.split(_ROWS) for x in (states, tokens, d_chosen, d_mean[:, None]))
        for rows, wanted, d_wanted, d_all in zip(*chunks, strict=True):
            if ctx.kept:
                probs = ctx.kept.pop(0).exp_()
            else:
                probs = F.linear(rows, weight, bias).softmax(dim=1, dtype=torch.float32)
            # The gradient of log p[i] in the logits is onehot(i) − p.
            d_logits = probs.mul_(-d_wanted.sum(dim=1, keepdim=True) - d_all)
            d_logits += d_all / len(weight)
            d_logits = d_logits.scatter_add_(1, wanted, d_wanted).to(weight.dtype)
            d_states.append(d_logits @ weight)
            d_weight += d_logits.T @ rows
            if d_bias is not None:
                d_bias += d_logits.sum(dim=0)
        return torch.cat(d_states), d_weight, d_bias, None, None
