"""One batch's backward passes, on one rank or many."""

import logging
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from typing import Any

import torch
from fairseq.data import FairseqDataset
from fairseq.optim import FairseqOptimizer
from fairseq.optim.amp_optimizer import AMPOptimizer
from fairseq.utils import apply_to_sample

from fairseq_dual.criterions.supervised import Term
from fairseq_dual.models.transformer import Module
from fairseq_dual.models.translators import Team
from fairseq_dual.tasks import logs

logger = logging.getLogger(__name__)

Terms = Iterator[tuple[logs.Member, Term]]


def autocast(model: Module, bf16: bool, amp: bool = False) -> torch.autocast:
    device = next(model.parameters()).device.type
    return torch.autocast(device, torch.float16 if amp else torch.bfloat16, enabled=amp or bf16)


def stand_in(rows: FairseqDataset, model: Module) -> dict[str, Any]:
    """A batch for an empty shard. fairseq's own may be one of the valid set."""
    device = next(model.parameters()).device
    return apply_to_sample(lambda x: x.to(device), rows.collater([rows[0]]))


class Update:
    """Ranks sum their logs key by key, so each step's log starts as the last one's, at zero."""

    def __init__(self, members: Iterable[logs.Member], keys: tuple[str, ...], bf16: bool) -> None:
        self.blank: logs.Log = {f"{name}/{key}": 0 for name in sorted(members) for key in keys}
        self.bf16 = bf16

    def __call__(
        self, terms: Terms, model: Module, optimizer: FairseqOptimizer, ignore_grad: bool
    ) -> Term:
        alone = isinstance(model, Team)  # or else it is in a distributed wrapper
        precision = partial(autocast, model, self.bf16, isinstance(optimizer, AMPOptimizer))
        try:
            loss, size, log = self._descend(terms, precision, optimizer, ignore_grad)
            # fp16 has a loss scaler, which skips such batches. bf16 has none.
            mishap = "overflowed" if self.bf16 and not _is_finite(model) else None
        except RuntimeError as error:
            # Alone, fairseq skips the batch. Among ranks it would leave the others waiting.
            if alone or "out of memory" not in str(error):
                raise
            mishap = "ran out of memory"
        if mishap:
            logger.warning(f"skipping a batch that {mishap}")
            optimizer.zero_grad()
            torch.cuda.empty_cache()
            loss, size, log = torch.zeros(()), 0, dict(self.blank)
        if not alone:
            optimizer.backward(model(0))
            # fairseq sums what is on the GPU apart from the rest, so the kinds must agree too.
            log = {key: x.item() if torch.is_tensor(x) else x for key, x in log.items()}
        return loss, size, log

    def _descend(
        self,
        terms: Terms,
        precision: Callable[[], torch.autocast],
        optimizer: FairseqOptimizer,
        ignore_grad: bool,
    ) -> Term:
        total, sample_size, log = torch.zeros(()), 0, dict(self.blank)
        while True:
            with precision():
                if (term := next(terms, None)) is None:
                    break
            member, (loss, size, values) = term
            if loss.requires_grad:
                optimizer.backward(loss * 0 if ignore_grad else loss)
            total, sample_size = total + loss.detach(), sample_size + size
            logs.add(log, member, values)
        self.blank = dict.fromkeys(log, 0)
        return total, sample_size, log


def _is_finite(model: Module) -> bool:
    gradients = [p.grad for p in model.parameters() if p.grad is not None]
    return bool(torch.nn.utils.get_total_norm(gradients).isfinite())
