"""The schedule that both systems train by: a warm-up, then turns."""

import math
from dataclasses import dataclass
from typing import Any

import torch
from fairseq.criterions import FairseqCriterion
from fairseq.dataclass import FairseqDataclass
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.models.transformer import Module
from fairseq_dual.options import option

MEMBERS = ("generator", "discriminator")
# Each loss by name: its weight, and its value for each sentence [N].
Losses = dict[str, tuple[float, Tensor]]

_LEAST = {"discriminator_steps": 1, "generator_steps": 1, "soft_symbols": 2}


@dataclass
class TurnsConfig(FairseqDataclass):
    pretrain_updates: int = option(500, "updates of self-reconstruction alone, at the start")
    discriminator_steps: int = option(10, "updates in each of the discriminator's turns")
    generator_steps: int = option(5, "updates in each of the generator's turns")
    soft_symbols: int = option(16, "how many of the likeliest symbols soft decoding mixes")


class Turns(FairseqCriterion):
    """Each update is one member's.

    A subclass gives the losses of `text` [N], which is in `styles` [N] and goes to `others` [N].
    """

    arch: type

    def __init__(self, cfg: Any, task: Any) -> None:
        super().__init__(task)
        self.cfg = cfg
        for name, value in dict(cfg).items():
            if isinstance(value, int | float):
                least, flag = _LEAST.get(name, 0), "--" + name.replace("_", "-")
                require(least <= value < math.inf, f"{flag} must be at least {least}")

    def learner(self, update: int) -> str:
        """The name of the model's member that this update trains."""
        turn = update - self.cfg.pretrain_updates
        period = self.cfg.discriminator_steps + self.cfg.generator_steps
        return MEMBERS[turn >= 0 and turn % period < self.cfg.discriminator_steps]

    def forward(self, model: Module, text: Sentences, styles: Tensor, update: int) -> Losses:
        others = (styles + torch.randint_like(styles, 1, len(model.styles))) % len(model.styles)
        if update < self.cfg.pretrain_updates:
            return self.warm_up(model, text, styles, others)
        if self.learner(update) == "discriminator":
            return self.judge(model, text, styles, others)
        # Its verdicts pass gradients to the generator, but its own weights get none.
        model.discriminator.requires_grad_(False)
        try:
            return self.generate(model, text, styles, others)
        finally:
            model.discriminator.requires_grad_(True)

    def warm_up(self, model: Module, text: Sentences, styles: Tensor, others: Tensor) -> Losses:
        raise NotImplementedError

    def generate(self, model: Module, text: Sentences, styles: Tensor, others: Tensor) -> Losses:
        raise NotImplementedError

    def judge(self, model: Module, text: Sentences, styles: Tensor, others: Tensor) -> Losses:
        raise NotImplementedError

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
