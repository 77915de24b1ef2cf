"""`--optimizer fused_adam`: torch's Adam in one kernel. fairseq's own fused one needs apex."""

from ast import literal_eval
from dataclasses import dataclass
from typing import Any, List

import torch
from fairseq.dataclass import FairseqDataclass
from fairseq.optim import FairseqOptimizer, register_optimizer
from omegaconf import II
from torch.optim.optimizer import ParamsT

from fairseq_dual.options import option


@dataclass
class FusedAdamConfig(FairseqDataclass):
    adam_betas: str = option("(0.9, 0.999)", "betas for Adam")
    adam_eps: float = option(1e-8, "epsilon for Adam")
    weight_decay: float = option(0.0, "weight decay")
    lr: List[float] = II("optimization.lr")


@register_optimizer("fused_adam", dataclass=FusedAdamConfig)
class FusedAdam(FairseqOptimizer):
    def __init__(self, cfg: FusedAdamConfig, params: ParamsT) -> None:
        super().__init__(cfg)
        # fairseq's Adam decouples its weight decay too.
        self._optimizer = torch.optim.AdamW(params, fused=True, **self.optimizer_config)

    @property
    def optimizer_config(self) -> dict[str, Any]:
        return {
            "lr": self.cfg.lr[0],
            "betas": literal_eval(self.cfg.adam_betas),
            "eps": self.cfg.adam_eps,
            "weight_decay": self.cfg.weight_decay,
        }

    def clip_grad_norm(self, max_norm: float, aggregate_norm_fn: object = None) -> torch.Tensor:
        """Without apex, fairseq's own launches a kernel for each weight."""
        norm = torch.nn.utils.get_total_norm([x.grad for x in self.params if x.grad is not None])
        if max_norm > 0:
            torch.nn.utils.clip_grads_with_norm_(list(self.params), max_norm, norm)
        return norm

    @property
    def supports_flat_params(self) -> bool:
        return True
