"""Batching that works on NumPy 2, drops nothing, and starts its workers at once."""

import multiprocessing
import sys
import types
from typing import Any

import numpy as np
from fairseq.data import bucket_pad_length_dataset, data_utils
from fairseq.data.iterators import EpochBatchIterator

# NumPy 2 dropped `np.compat`, which `--sample-break-mode eos` and `--num-batch-buckets` read.
if not hasattr(np, "compat"):
    np.compat = types.SimpleNamespace(long=int)  # type: ignore[attr-defined]


def _get_buckets(sizes: Any, num_buckets: int) -> Any:
    """NumPy 2.4 dropped the argument by which fairseq asks for these percentiles."""
    return np.unique(np.percentile(sizes, np.linspace(0, 100, num_buckets + 1)[1:], method="lower"))


def _batch_by_size(indices: Any, *args: Any, **kwargs: Any) -> list[Any]:
    """Builds after 0.12.2 silently drop a last batch whose size is not a multiple of 8.

    It holds the longest sentences, which would be neither trained on nor translated.
    """
    indices = indices if isinstance(indices, np.ndarray) else np.fromiter(indices, dtype=np.int64)
    batches = list(_stock_batch_by_size(indices, *args, **kwargs)) if len(indices) else []
    dropped = indices[sum(map(len, batches)) :]
    return [*batches, dropped] if len(dropped) else batches


def _epoch_iterator(self: EpochBatchIterator, *args: Any, **kwargs: Any) -> Any:
    """Among ranks, and from Python 3.14 on, workers would import torch anew in each epoch."""
    if self.num_workers and sys.platform == "linux":
        multiprocessing.set_start_method("fork", force=True)
    return _stock_epoch_iterator(self, *args, **kwargs)


_stock_epoch_iterator = EpochBatchIterator._get_iterator_for_epoch
EpochBatchIterator._get_iterator_for_epoch = _epoch_iterator
_stock_batch_by_size = data_utils.batch_by_size
data_utils.batch_by_size = _batch_by_size
bucket_pad_length_dataset.get_buckets = _get_buckets
