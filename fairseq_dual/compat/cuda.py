"""Where torch's CUDA code is unsafe as it comes."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch


@contextmanager
def own_cublas_workspace() -> Iterator[None]:
    """Around a capture, so that cuBLAS takes its workspace from the graph's own memory.

    In torch 2.13, destroying any graph frees the workspace that all graphs of its stream share.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        yield
    finally:
        torch._C._cuda_clearCublasWorkspaces()
