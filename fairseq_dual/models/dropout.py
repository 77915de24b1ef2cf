"""Dropout that does not dominate a training step on a CPU."""

import numpy as np
import torch
from torch import Tensor, nn


def dropout(module: nn.Module, x: Tensor) -> Tensor:
    """Apply a `FairseqDropout`. On a CPU, torch draws a mask slower than it multiplies a layer."""
    if module.p == 0:
        return x
    if not module.training or module.p == 1 or x.device.type != "cpu":
        return module(x)
    rate: float = module.p  # type: ignore[assignment]
    # Seeded from torch, so that fairseq's seed for the update still decides the mask.
    bits = np.random.SFC64(int(torch.randint(1 << 62, ()))).random_raw(x.numel() // 4 + 1)
    kept = bits.view(np.uint16)[: x.numel()] >= int(rate * (1 << 16))
    mask = np.multiply(kept, np.float32(1 / (1 - rate)), dtype=np.float32)
    return x * torch.from_numpy(mask).view(x.shape).to(x.dtype)
