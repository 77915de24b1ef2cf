"""The options of a whole run, a right step under `--amp`, `--store-ema`, and bf16's memory."""

import os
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

# In every version, a CPU multiplies bf16 in oneDNN, which keeps kernels and buffers for the last
# 1,024 shapes. With no padding, nearly every batch has shapes of its own.
for _cache in ("LRU_CACHE_CAPACITY", "ONEDNN_PRIMITIVE_CACHE_CAPACITY"):
    os.environ.setdefault(_cache, "64")
