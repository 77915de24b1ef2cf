"""The schedule that both systems train by: a warm-up, then turns."""

import math
from dataclasses import dataclass
from typing import Any, Generic, NamedTuple, TypeVar

import torch
from fairseq.criterions import FairseqCriterion
from fairseq.dataclass import FairseqDataclass
from fairseq.tasks import FairseqTask
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.options import option
from fairseq_dual.style.models.base import StyleModel

# Each loss by name: its weight, and its value for each sentence [N].
Losses = dict[str, tuple[float, Tensor]]

Model = TypeVar("Model", bound=StyleModel)

_LEAST = {"discriminator_steps": 1, "generator_steps": 1, "soft_symbols": 2}


@dataclass
class TurnsConfig(FairseqDataclass):
    pretrain_updates: int = option(500, "updates of self-reconstruction alone, at the start")
    discriminator_steps: int = option(10, "updates in each of the discriminator's turns")
    generator_steps: int = option(5, "updates in each of the generator's turns")
    soft_symbols: int = option(16, "how many of the likeliest symbols soft decoding mixes")


class Transfers(NamedTuple):
    text: Sentences  # [N]
    styles: Tensor  # [N] that it is in
    others: Tensor  # [N] that it goes to


class Turns(FairseqCriterion, Generic[Model]):
    """Each update is one network's. A subclass gives the losses."""

    arch: type[Model]

    def __init__(self, cfg: Any, task: FairseqTask) -> None:
        super().__init__(task)
        self.cfg = cfg
        for name, value in dict(cfg).items():
            if isinstance(value, int | float):
                least, flag = _LEAST.get(name, 0), "--" + name.replace("_", "-")
                require(least <= value < math.inf, f"{flag} must be at least {least}")

    def learner(self, update: int) -> str:
        """The name of the network that this update trains."""
        turn = update - self.cfg.pretrain_updates
        period = self.cfg.discriminator_steps + self.cfg.generator_steps
        return StyleModel.names[turn >= 0 and turn % period < self.cfg.discriminator_steps]

    def forward(self, model: Model, text: Sentences, styles: Tensor, update: int) -> Losses:
        others = (styles + torch.randint_like(styles, 1, len(model.styles))) % len(model.styles)
        batch = Transfers(text, styles, others)
        if update < self.cfg.pretrain_updates:
            return self.pretraining_losses(model, batch)
        if self.learner(update) == "discriminator":
            return self.discriminator_losses(model, batch)
        # Its verdicts pass gradients to the generator, but its own weights get none.
        model.discriminator.requires_grad_(False)
        try:
            return self.generator_losses(model, batch)
        finally:
            model.discriminator.requires_grad_(True)

    def pretraining_losses(self, model: Model, batch: Transfers) -> Losses:
        raise NotImplementedError

    def generator_losses(self, model: Model, batch: Transfers) -> Losses:
        raise NotImplementedError

    def discriminator_losses(self, model: Model, batch: Transfers) -> Losses:
        raise NotImplementedError

    @staticmethod
    def logging_outputs_can_be_summed() -> bool:
        return True
