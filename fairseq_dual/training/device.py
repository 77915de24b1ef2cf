"""Saying so when this machine has a GPU that its torch can't use."""

import os
from pathlib import Path

import torch

from fairseq_dual.errors import require

_DRIVER = Path("/dev/nvidiactl")
_CURE = "install a build of torch that suits what nvidia-smi shows"


def unused_gpu() -> str | None:
    """Why work will fall to the CPU, if that is not what the user chose."""
    if torch.cuda.is_available():
        _require_kernels()
        return None
    if not _DRIVER.exists() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    needs = f"needs a driver for CUDA {torch.version.cuda}" if torch.version.cuda else "has no CUDA"
    return f"training on the CPU, as torch {torch.__version__} {needs}: {_CURE}"


def _require_kernels() -> None:
    major, minor = torch.cuda.get_device_capability()
    built = [int(x[3:].rstrip("af")) for x in torch.cuda.get_arch_list() if x.startswith("sm_")]
    require(
        10 * major + minor >= min(built, default=0),
        f"torch {torch.__version__} has no code for a GPU of compute capability {major}.{minor}: "
        f"{_CURE}, or give --cpu",
    )
