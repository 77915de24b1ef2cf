"""What the machine has to train on."""

import logging
import re
from dataclasses import dataclass
from pathlib import Path

from fairseq_dual.cores import usable_cores

logger = logging.getLogger(__name__)

_LEAST_TOKENS = 1000  # on each GPU, which needs room for the longest sentence's hypotheses


@dataclass(frozen=True)
class Hardware:
    gpus: int
    cores: int
    precision: str = ""  # the flag for the fastest that is safe

    @classmethod
    def found(cls) -> "Hardware":
        import torch

        from fairseq_dual.training.device import unused_gpu

        if reason := unused_gpu():
            logger.warning(reason)
        if torch.cuda.is_available():
            has_tensor_cores = torch.cuda.get_device_capability() >= (7, 0)
            return cls(torch.cuda.device_count(), usable_cores(), "--fp16" * has_tensor_cores)
        about = Path("/proc/cpuinfo")
        has_bf16 = about.exists() and {"avx512_bf16", "amx_bf16"} & set(about.read_text().split())
        return cls(0, usable_cores(), "--bf16-autocast" if has_bf16 else "")

    def __str__(self) -> str:
        device = f"{self.gpus} GPU(s)" if self.gpus else f"{self.cores} CPU thread(s)"
        return f"{device}, in {self.precision[2:6] or 'fp32'}"

    @property
    def gpu_precision(self) -> str:
        """For fairseq's own tasks and for inference, which have no bf16."""
        return self.precision if self.gpus else ""

    def shared_out(self, flags: str) -> str:
        """Flags that divide --max-tokens, so that an update is the same on any number of GPUs."""
        if "--distributed-world-size" in flags:
            return ""
        tokens = value_of("--max-tokens", flags)
        used = max(1, min(self.gpus, tokens // _LEAST_TOKENS))
        return f"--distributed-world-size {used}" + f" --max-tokens {tokens // used}" * (used > 1)


def value_of(flag: str, flags: str) -> int:
    """The last that is given, or 0."""
    return int([0, *re.findall(rf"{flag}[ =](\d+)", flags)][-1])
