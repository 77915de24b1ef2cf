"""Layers for a loop of steps, whose weights get their gradient once, for all the steps.

Left to autograd, each step would compute a gradient as large as the weight, and add it to the rest.
"""

from copy import copy
from typing import Any

import torch
from torch import Tensor, nn


def for_steps(module: nn.Module, rows: int, steps: int) -> Any:
    """A stand-in on the same weights, to be called at most `steps` times, on inputs [rows, D]."""
    if isinstance(module, nn.Linear) and module.bias is not None:
        return SteppedLinear([module], rows, steps)
    twin = copy(module)
    twin._modules = {name: x and for_steps(x, rows, steps) for name, x in module._modules.items()}
    # Plain attributes, which are found several times faster than a module's own.
    vars(twin).update(twin._modules | twin._parameters)
    return twin


def autocasted(x: Tensor) -> Tensor:
    """Autocast would cast a detached weight anew at every step."""
    device = x.device.type
    return x.to(torch.get_autocast_dtype(device)) if torch.is_autocast_enabled(device) else x


class SteppedLinear:
    """The layers' outputs side by side."""

    def __init__(self, layers: list[nn.Linear], rows: int, steps: int) -> None:
        self.layers, self.shape = layers, (rows, steps)
        self.inputs: list[Tensor] = []

    def __call__(self, x: Tensor) -> Tensor:
        if not self.inputs:
            weight = _joined([layer.weight for layer in self.layers])
            bias = _joined([layer.bias for layer in self.layers])
            self.weight = autocasted(weight.detach()).T
            self.biases = _Biases.apply(weight, bias, self.inputs, *self.shape)
        x = x.to(self.weight.dtype)
        self.inputs.append(x.detach())
        return torch.addmm(self.biases[len(self.inputs) - 1], x, self.weight)


def _joined(parts: list[Tensor]) -> Tensor:
    return torch.cat(parts) if len(parts) > 1 else parts[0]


class _Biases(torch.autograd.Function):
    """A bias [rows, D] for each step. Its gradient is that of the step's output."""

    @staticmethod
    def forward(
        ctx: Any, weight: Tensor, bias: Tensor, inputs: list[Tensor], rows: int, steps: int
    ) -> tuple[Tensor, ...]:
        ctx.inputs = inputs
        ctx.set_materialize_grads(False)
        return autocasted(bias.detach()).expand(steps, rows, -1).unbind()

    @staticmethod
    def backward(ctx: Any, *gradients: Tensor | None) -> tuple[Tensor | None, ...]:
        used = [(d, x) for d, x in zip(gradients, ctx.inputs, strict=False) if d is not None]
        d_outputs, inputs = map(torch.cat, zip(*used, strict=True))
        return d_outputs.T @ inputs, d_outputs.sum(dim=0), None, None, None


class SteppedLookup:
    """Rows of an embedding table. Each step adds its few rows to the gradient of the next."""

    def __init__(self, table: Tensor) -> None:
        self.table = table

    def __call__(self, symbols: Tensor) -> Tensor:
        self.table, vectors = _Lookup.apply(self.table, symbols)
        return vectors


class _Lookup(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, table: Tensor, symbols: Tensor) -> tuple[Tensor, Tensor]:
        ctx.symbols = symbols.flatten()
        return table.detach(), nn.functional.embedding(symbols, table)

    @staticmethod
    def backward(ctx: Any, d_table: Tensor, d_vectors: Tensor) -> tuple[Tensor, None]:
        return d_table.index_add_(0, ctx.symbols, d_vectors.flatten(0, -2)), None
