"""Where torch's CUDA code is unsafe as it comes."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import torch
from torch import Tensor, nn
from torch.utils._pytree import tree_map_only


@contextmanager
def safe_capture() -> Iterator[None]:
    """cuBLAS takes its workspace from the graph's own memory, and a failure leaves no trace.

    In torch 2.13, destroying any graph frees the workspace that all graphs of its stream share.
    A capture that fails leaves its stream current, and the random generator unusable.
    """
    torch._C._cuda_clearCublasWorkspaces()
    try:
        with torch.cuda.stream(torch.cuda.current_stream()):
            yield
    except RuntimeError:
        generator = torch.cuda.default_generators[torch.cuda.current_device()]
        generator.graphsafe_set_state(generator.clone_state())
        raise
    finally:
        torch._C._cuda_clearCublasWorkspaces()


def keep_recurrent_layers_in_fp32(model: nn.Module) -> None:
    """Up to torch 2.13, autocast to bf16 runs cuDNN's RNNs in fp16, with no loss scaler."""
    for layer in model.modules():
        if isinstance(layer, nn.RNNBase):
            layer.forward = partial(_in_fp32, layer)  # type: ignore[method-assign]


def _in_fp32(layer: nn.RNNBase, *inputs: object) -> object:
    inputs = tree_map_only(Tensor, lambda x: x.float() if x.is_floating_point() else x, inputs)
    with torch.autocast("cuda", enabled=False):
        return type(layer).forward(layer, *inputs)
