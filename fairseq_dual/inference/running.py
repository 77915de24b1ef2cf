"""Running a frozen model over many sentences."""

from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from fairseq.data import data_utils
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require

Result = TypeVar("Result")


class Placement(NamedTuple):
    """Where and at what precision to run, for `model.to(*placement)`."""

    device: torch.device
    dtype: torch.dtype

    @property
    def is_gpu(self) -> bool:
        return self.device.type != "cpu"

    @classmethod
    def of(cls, cpu: bool, fp16: bool) -> "Placement":
        on_gpu = torch.cuda.is_available() and not cpu
        require(on_gpu or not fp16, "--fp16 needs a GPU")
        return cls(torch.device("cuda" if on_gpu else "cpu"), torch.half if fp16 else torch.float)


def map_batches(
    work: Callable[..., list[Result]],
    *sides: Sequence[Tensor | list[int]],
    device: torch.device,
    beam: int = 4,
) -> list[Result]:
    """Call `work` on batches of like length, one of each side, and return the results in order."""
    lengths = np.array([max(map(len, row)) for row in zip(*sides, strict=True)], dtype=np.int64)
    order = lengths.argsort(kind="stable")
    # A CPU is fastest while the beams stay in its cache; a GPU wants all it can get.
    budget = 12_000 if device.type == "cpu" else 32_000
    tokens = max(budget // max(beam, 4), lengths.max(initial=0))
    batches = list(data_utils.batch_by_size(order, None, lengths[order], max_tokens=tokens))[::-1]
    results: dict[int, Result] = {}
    while batches:
        batch = batches.pop()
        rows = ([torch.as_tensor(side[index]) for index in batch] for side in sides)
        try:
            found = work(*(Sentences.from_list(side).to(device) for side in rows))
        except torch.OutOfMemoryError:
            require(
                len(batch) > 1, "one sentence does not fit in the GPU: lower --beam, or give --cpu"
            )
            batches += np.array_split(batch, 2)
        else:
            results.update(zip(batch.tolist(), found, strict=True))
    return [results[index] for index in range(len(lengths))]
