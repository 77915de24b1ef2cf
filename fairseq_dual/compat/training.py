"""The options of a whole run, a right step under `--amp`, and `--store-ema`."""

from typing import Any

from fairseq import trainer
from fairseq.models.ema import EMA
from fairseq.optim.amp_optimizer import AMPOptimizer
from omegaconf import DictConfig
from torch import nn


def root_config(cfg: Any) -> DictConfig:
    """Given a task's options, those that `fairseq-train` itself reads as it goes."""
    return cfg._get_root()


def _step(self: AMPOptimizer) -> None:
    """Every version unscales one optimizer and steps its wrapper, so torch unscales again."""
    self.scaler.step(self.optimizer)
    self.scaler.update()


def _build_ema(model: nn.Module, cfg: DictConfig, device: object) -> EMA:
    """Every version would average integer buffers too, which torch refuses."""
    integers = {name for name, x in model.named_buffers() if not x.is_floating_point()}
    return EMA(model, cfg, device, skip_keys=integers)


AMPOptimizer.step = _step
trainer.build_ema = _build_ema
