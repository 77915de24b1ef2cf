"""`--optimizer muon`: orthogonalised momentum for the layers' matrices, and Adam for the rest.

The steps are those of `torch.optim.Muon` with "match_rms_adamw". That computes in bfloat16,
which on most CPUs takes several times as long as the rest of an update.
"""

import math
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.optim import register_optimizer
from torch import Tensor, nn

from fairseq_dual.errors import require
from fairseq_dual.models.sharing import is_table
from fairseq_dual.options import option
from fairseq_dual.training.fused_adam import FusedAdam, FusedAdamConfig

_MOMENTUM = 0.95
_NEWTON_SCHULZ = [(3.4445, -4.7750, 2.0315)] * 5
_GROUP = "muon"


@dataclass
class MuonConfig(FusedAdamConfig):
    weight_decay: float = option(0.1, "weight decay of the layers' matrices")


def mark_matrices(model: nn.Module) -> None:
    """An optimizer sees no names, but fairseq hands `param_group` on, also to fp16's copies."""
    embeddings = {x.weight for x in model.modules() if isinstance(x, nn.Embedding)}
    for name, weight in model.named_parameters():
        if weight.ndim == 2 and weight not in embeddings and not is_table(name):
            vars(weight)["param_group"] = _GROUP


@register_optimizer("muon", dataclass=MuonConfig)
class Muon(FusedAdam):
    def __init__(self, cfg: MuonConfig, params: Iterable[Tensor]) -> None:
        matrices: list[Tensor] = []
        rest: list[Tensor] = []
        for x in params:
            (matrices if getattr(x, "param_group", None) == _GROUP else rest).append(x)
        require(matrices, "--optimizer muon is for --task dual_translation and style_transfer")
        groups: list[dict[str, Any]] = [{"params": matrices}, {"params": rest, "weight_decay": 0}]
        super().__init__(cfg, groups)
        self._optimizer.register_step_pre_hook(self._step_matrices)

    @torch.no_grad()
    def _step_matrices(self, *unused: object) -> None:
        group, by_shape = self._optimizer.param_groups[0], defaultdict(list)
        for x in group["params"]:
            if x.grad is not None:
                by_shape[x.shape].append(x)
        for shape, weights in by_shape.items():
            gradients, momenta = [x.grad for x in weights], list(map(self._momentum, weights))
            torch._foreach_lerp_(momenta, gradients, 1 - _MOMENTUM)
            steps = orthogonalised(torch.stack(gradients).lerp_(torch.stack(momenta), _MOMENTUM))
            # So scaled, a step is as large as Adam's, and one rate serves both.
            size = 0.2 * math.sqrt(max(shape)) * group["lr"]
            torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
            torch._foreach_add_(weights, steps.unbind(), alpha=-size)
            for x in weights:
                x.grad = None  # so that Adam passes it over

    def _momentum(self, weight: Tensor) -> Tensor:
        if not (state := self._optimizer.state[weight]):
            # Adam loads no state that lacks a step.
            state.update(momentum=torch.zeros_like(weight), step=torch.zeros(()))
        return state["momentum"]

    @property
    def supports_flat_params(self) -> bool:
        return False


def orthogonalised(matrices: Tensor) -> Tensor:
    """Matrices [B, M, N] with the same singular vectors, and all singular values near 1."""
    if matrices.size(1) > matrices.size(2):
        return orthogonalised(matrices.mT).mT
    x = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for a, b, c in _NEWTON_SCHULZ:
        gram = x @ x.mT
        x = x.baddbmm(gram.baddbmm(gram, gram, beta=b, alpha=c), x, beta=a)
    return x
