"""A training step's forward and backward passes, replayed as CUDA graphs."""

from collections.abc import Callable, Hashable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import replace
from functools import cached_property, partial
from typing import TypeVar

import torch
from fairseq.models import BaseFairseqModel
from torch import Tensor, nn

from fairseq_dual.data.sentences import Packing, Sentences
from fairseq_dual.models import graphs
from fairseq_dual.text.vocabulary import EOS, PAD

# A model, its sources if it has any, and its targets, to some values [C, N] for each target.
Compute = Callable[[BaseFairseqModel, Sentences | None, Sentences], Tensor]
T = TypeVar("T")

_MOST_GRAPHS = 600  # each holds a few megabytes of the driver's memory
_CURRENT: ContextVar["Passes | None"] = ContextVar("passes", default=None)


def run_pass(
    compute: Compute, model: BaseFairseqModel, source: Sentences | None, target: Sentences
) -> Tensor:
    """`compute`, replayed where that can be done. It must not read a tensor on the host."""
    passes = _CURRENT.get()
    is_text = type(target) is Sentences and (source is None or type(source) is Sentences)
    if passes and is_text and graphs.are_usable(target.tokens) and not passes.awaits_backward:
        with graphs.falling_back():
            return passes.replay(compute, model, source, target)
    return compute(model, source, target)


class Passes:
    """One pair of graphs for each model and bucket of shapes. All share their activations' memory.

    Gradients go straight to `.grad`, so a loss needs `backward`, not `torch.autograd.grad`.
    """

    def __init__(self, enabled: bool = True) -> None:
        self.enabled = enabled
        self.clear()

    def clear(self) -> None:
        self.pool = graphs.Pool()
        self.networks: dict[BaseFairseqModel, _Network] = {}
        self.captured: dict[Hashable, _Pass] = {}
        self.awaits_backward = False

    @contextmanager
    def replaying(self) -> Iterator[None]:
        self.awaits_backward, token = False, _CURRENT.set(self if self.enabled else None)
        try:
            yield
        finally:
            _CURRENT.reset(token)

    def replay(
        self, compute: Compute, model: BaseFairseqModel, source: Sentences | None, target: Sentences
    ) -> Tensor:
        network = self.networks.get(model) or self.networks.setdefault(model, _Network(model))
        inputs, device = _padded(model, source, target), target.tokens.device.type
        learns = torch.is_grad_enabled() and bool(network.gradients)
        precision = torch.is_autocast_enabled(device) and torch.get_autocast_dtype(device)
        shapes = [x and (x.tokens.shape, x.count, x.group) for x in inputs]
        key = compute, graphs.addresses(network.tensors), model.training, learns, precision, *shapes
        if key not in self.captured:
            if len(self.captured) == _MOST_GRAPHS:
                return compute(model, source, target)
            self.captured[key] = _Pass(self.pool, network, compute, inputs, learns)
        values = self.captured[key].forward(inputs)
        if learns:
            self.awaits_backward = True
            values.requires_grad_().register_hook(partial(self._backward, self.captured[key]))
        return values[:, : len(target)]

    def _backward(self, captured: "_Pass", gradient: Tensor) -> None:
        captured.backward(gradient)
        self.awaits_backward = False


class _Padded(Sentences):
    """Some of its packed rows are padding, whose values nothing reads."""

    @cached_property
    def prefix_packing(self) -> Packing:
        return self.packing  # the number of distinct prefixes is not known in advance


Inputs = tuple[_Padded | None, _Padded]


class _Network:
    """A model, with gradients at fixed addresses."""

    def __init__(self, model: BaseFairseqModel) -> None:
        self.model, self.tensors = model, [*model.parameters(), *model.buffers()]
        self.gradients = {x: torch.zeros_like(x) for x in model.parameters() if x.requires_grad}
        self.is_checked = {False: False, True: False}  # without and with a backward pass

    @contextmanager
    def on_new_leaves(self) -> Iterator[None]:
        """Autograd ties the weights themselves to a stream that is not being captured."""
        leaves = {x: nn.Parameter(x.detach()) for x in self.gradients}
        for x, leaf in leaves.items():
            leaf.grad = self.gradients[x]
        tables = [(x._parameters, dict(x._parameters)) for x in self.model.modules()]
        for table, own in tables:
            table.update({name: leaves.get(x, x) for name, x in own.items()})
        try:
            yield
        finally:
            for table, own in tables:
                table.update(own)

    def attach_gradients(self) -> None:
        """The optimizer drops them after each update."""
        if loose := {x: fixed for x, fixed in self.gradients.items() if x.grad is not fixed}:
            torch._foreach_zero_(list(loose.values()))
        for x, fixed in loose.items():
            x.grad = fixed if x.grad is None else fixed.copy_(x.grad)


class _Pass:
    def __init__(
        self, pool: graphs.Pool, network: _Network, compute: Compute, inputs: Inputs, learns: bool
    ) -> None:
        self.network, self.inputs = network, inputs
        run = partial(self._run, compute=compute, learns=learns)
        if network.is_checked[learns]:
            self.replays = run(pool.capture)
            return
        eager = self._rehearse(lambda: run(lambda work: work()), learns)
        self.replays = run(pool.capture)
        graphs.require_alike(self._rehearse(lambda: [x() for x in self.replays], learns), eager)
        network.is_checked[learns] = True

    def _rehearse(self, work: Callable[[], object], learns: bool) -> Tensor:
        """Its values and its gradient's norm. Nothing has learnt yet, so the gradients are free."""
        gradients = list(self.network.gradients.values()) if learns else []
        for x in gradients:
            x.zero_()
        with graphs.rehearsal():
            work()
        norm = nn.utils.get_total_norm(gradients).to(self.values)
        return torch.cat([self.values.flatten(), norm[None]])

    def _run(self, how: Callable[[graphs.Work], T], compute: Compute, learns: bool) -> list[T]:
        def forward() -> None:
            # Anew, as what they have cached would lie outside the graph.
            source, target = (x and replace(x) for x in self.inputs)
            assert target
            self.values = compute(self.network.model, source, target)

        with self.network.on_new_leaves():
            results = [how(forward)]
        if learns:
            self.gradient = torch.full_like(self.values, 1 / self.values.numel())
            with torch.autocast(self.values.device.type, enabled=False):
                results.append(how(partial(self.values.backward, self.gradient)))
        self.values = self.values.detach()
        return results

    def forward(self, inputs: Inputs) -> Tensor:
        for fixed, given in zip(self.inputs, inputs, strict=True):
            if fixed and given:
                fixed.tokens.copy_(given.tokens)
        self.replays[0]()
        return self.values.clone()

    def backward(self, gradient: Tensor) -> None:
        self.network.attach_gradients()
        self.gradient.copy_(gradient)
        self.replays[1]()


def _padded(model: BaseFairseqModel, source: Sentences | None, target: Sentences) -> Inputs:
    """Sides share their sizes as far as they can, which makes for fewer graphs."""
    groups = graphs.bucket(len(target) // target.group)
    width = graphs.bucket(max(x.tokens.size(1) for x in (source, target) if x))

    def pad(sentences: Sentences, group: int, positions: int) -> _Padded:
        rows, columns = sentences.tokens.shape
        tokens = sentences.tokens.new_full((groups * group, min(width, positions)), PAD)
        tokens[:, 0].fill_(EOS)  # so that a spare row has something to attend to
        tokens[:rows, :columns] = sentences.tokens
        # Spare tokens cost whole layers, and spare cells only attention.
        count = graphs.bucket(sentences.count + len(tokens) - rows, per_octave=4)
        return _Padded(tokens, min(count, tokens.numel()), group)

    padded = pad(source, 1, model.encoder.max_positions()) if source else None
    return padded, pad(target, target.group, model.decoder.max_positions())
