"""Prints the `fairseq-train` flag for the fastest safe precision on this machine."""

from pathlib import Path

import torch

cpu = Path("/proc/cpuinfo")
if torch.cuda.is_available():
    # Older cards have no tensor cores.
    print("--fp16" if torch.cuda.get_device_capability() >= (7, 0) else "")
elif cpu.exists() and {"avx512_bf16", "amx_bf16"} & set(cpu.read_text().split()):
    print("--bf16-autocast")
