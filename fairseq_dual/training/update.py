"""One batch's backward passes, on one rank or many."""

import logging
from collections.abc import Callable, Iterator
from functools import partial

import torch
from fairseq.data import FairseqDataset
from fairseq.optim import FairseqOptimizer
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.utils import apply_to_sample
from torch import Tensor, nn

from fairseq_dual.data.sentences import Batch
from fairseq_dual.models.joint import JointModel
from fairseq_dual.models.passes import Passes
from fairseq_dual.training import logs
from fairseq_dual.training.config import TaskConfig

logger = logging.getLogger(__name__)

Term = tuple[Tensor, int, logs.Log]  # a summed loss, its sample size, and what to log
Terms = Iterator[tuple[str, Term]]  # each with the name of its network


def autocast(model: nn.Module, bf16: bool, amp: bool = False) -> torch.autocast:
    device = next(model.parameters()).device.type
    return torch.autocast(device, torch.float16 if amp else torch.bfloat16, enabled=amp or bf16)


def dummy_batch(rows: FairseqDataset, model: nn.Module) -> Batch:
    """A batch for an empty shard. fairseq's own may be one of the valid set."""
    device = next(model.parameters()).device
    return apply_to_sample(lambda x: x.to(device), rows.collater([rows[0]]))


def summed(terms: Terms, log: logs.Log) -> Term:
    """Their values are added to `log`, under "network/name"."""
    total, sample_size = torch.zeros(()), 0
    for network, (loss, size, values) in terms:
        total, sample_size = total + loss.detach(), sample_size + size
        for name, value in values.items():
            log[f"{network}/{name}"] = log.get(f"{network}/{name}", 0) + value
    return total, sample_size, log


class Update:
    """Ranks sum their logs key by key, so each step's log starts as the last one's, at zero."""

    def __init__(self, model: JointModel, keys: tuple[str, ...], cfg: TaskConfig) -> None:
        self.blank: logs.Log = {f"{name}/{key}": 0 for name in sorted(model.names) for key in keys}
        self.weights, self.bf16 = list(model.parameters()), cfg.bf16_autocast
        self.passes = Passes(enabled=not cfg.no_cuda_graphs)
        self.sizes: list[int] = []  # of this update's batches so far, under --update-freq

    def __call__(
        self, terms: Terms, model: nn.Module, optimizer: FairseqOptimizer, ignore_grad: bool
    ) -> Term:
        alone = isinstance(model, JointModel)  # or else it is in a distributed wrapper
        precision = partial(autocast, model, self.bf16, isinstance(optimizer, AMPOptimizer))
        if all(x.grad is None for x in self.weights):
            self.sizes.clear()
        try:
            with self.passes.replaying():
                terms = _backward(terms, precision, optimizer, ignore_grad)
                loss, size, log = summed(terms, dict(self.blank))
            self.blank = dict.fromkeys(log, 0)
            # fp16 has a loss scaler, which skips such batches. bf16 has none.
            mishap = "overflowed" if self.bf16 and not _is_finite(self.weights) else None
        except RuntimeError as error:
            self.passes.clear()  # the next batch may need their memory
            # Alone, fairseq skips the batch. Among ranks it would leave the others waiting.
            if alone or "out of memory" not in str(error):
                raise
            mishap = "ran out of memory"
        if mishap:
            logger.warning(f"skipping a batch that {mishap}")
            optimizer.zero_grad()
            torch.cuda.empty_cache()
            # Earlier batches' gradients are gone too, so their sizes must not count.
            loss, size, log = torch.zeros(()), -sum(self.sizes), dict(self.blank)
        self.sizes.append(size)
        if not alone:
            optimizer.backward(model(0))
            # fairseq sums what is on the GPU apart from the rest, so the kinds must agree too.
            log = {
                key: x.item() if torch.is_tensor(x) else x for key, x in logs.on_host(log).items()
            }
        return loss, size, log


def _backward(
    terms: Terms, precision: Callable[[], torch.autocast], optimizer: FairseqOptimizer, ignore: bool
) -> Terms:
    """Each term is computed under autocast, and its gradient outside."""
    while True:
        with precision():
            if (term := next(terms, None)) is None:
                return
        if (loss := term[1][0]).requires_grad:
            optimizer.backward(loss * 0 if ignore else loss)
        yield term


def _is_finite(weights: list[nn.Parameter]) -> bool:
    gradients = [x.grad for x in weights if x.grad is not None]
    return bool(torch.nn.utils.get_total_norm(gradients).isfinite())
