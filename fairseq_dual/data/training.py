"""The training set: every batch holds examples from every stream."""

from typing import Any

import numpy as np
from fairseq.data import FairseqDataset

from fairseq_dual.data.streams import Indices, Stream


class ZippedStreams(FairseqDataset):
    """Row i holds the i-th shortest example of each stream's draw for this epoch."""

    def __init__(self, streams: dict[str, Stream], seed: int) -> None:
        self.streams, self.seed = streams, seed
        self.rows = max(stream.epoch_size for stream in streams.values())
        self.epoch: int | None = None
        self.drawn: dict[str, Indices] = {}
        self.costs = np.zeros(self.rows, dtype=np.int64)

    @property
    def can_reuse_epoch_itr_across_epochs(self) -> bool:
        # Otherwise fairseq keeps the first epoch's batches and workers, and the mix never changes.
        return False

    def set_epoch(self, epoch: int) -> None:
        if epoch == self.epoch:
            return
        self.epoch = epoch
        self.costs = np.zeros(self.rows, dtype=np.int64)
        rng = np.random.default_rng([self.seed, epoch])
        for name, stream in self.streams.items():
            drawn = rng.permutation(stream.draw(self.rows, epoch, rng))
            lengths = stream.lengths[drawn]
            # NumPy sorts narrow integers in linear time.
            order = lengths.astype(np.min_scalar_type(lengths.max())).argsort(kind="stable")
            self.drawn[name] = drawn[order]
            np.maximum(self.costs, lengths[order] * stream.weight, out=self.costs)

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, row: int) -> dict[str, Any]:
        return {name: self.streams[name].dataset[drawn[row]] for name, drawn in self.drawn.items()}

    def collater(self, rows: list[dict[str, Any]]) -> dict[str, Any]:
        if not rows:
            return {}
        return {name: s.collate([row[name] for row in rows]) for name, s in self.streams.items()}

    def num_tokens(self, row: int) -> int:
        return int(self.costs[row])

    def num_tokens_vec(self, rows: Indices) -> Indices:
        return self.costs[rows]

    def filter_indices_by_size(self, rows: Indices, max_sizes: Any) -> tuple[Indices, list[int]]:
        # Streams drop their own long examples: dropping a row would lose its other examples too.
        return rows, []
