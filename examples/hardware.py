"""Prints the number of GPUs, and the `fairseq-train` flag for the fastest safe precision."""

import sys
from pathlib import Path

import torch

from fairseq_dual.errors import UserError
from fairseq_dual.training.device import unused_gpu

try:
    if reason := unused_gpu():
        print(reason, file=sys.stderr)
except UserError as error:
    sys.exit(str(error))

print(torch.cuda.device_count(), end=" ")
cpu = Path("/proc/cpuinfo")
if torch.cuda.is_available():
    # Older cards have no tensor cores.
    print("--fp16" if torch.cuda.get_device_capability() >= (7, 0) else "")
elif cpu.exists() and {"avx512_bf16", "amx_bf16"} & set(cpu.read_text().split()):
    print("--bf16-autocast")
