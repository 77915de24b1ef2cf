"""Streams of training examples, and the training set that has some of each in every batch."""

import logging
from typing import Any

import numpy as np
from fairseq.data import Dictionary, FairseqDataset, LanguagePairDataset
from numpy.typing import NDArray

from fairseq_dual.data.sentences import Batch
from fairseq_dual.errors import UserError

logger = logging.getLogger(__name__)

Indices = NDArray[np.int64]


class Stream:
    """Sentences or pairs, all equally often. Each costs `weight` times its length in a batch."""

    def __init__(
        self, name: str, dataset: LanguagePairDataset, max_length: int, weight: int = 1
    ) -> None:
        self.dataset, self.weight = dataset, weight
        self.lengths = np.asarray(dataset.src_sizes)
        if dataset.tgt_sizes is not None:
            self.lengths = np.maximum(self.lengths, dataset.tgt_sizes)
        self.usable = np.flatnonzero(self.lengths <= max_length)
        if skipped := len(self.lengths) - len(self.usable):
            logger.warning(f"skipping {skipped:,} {name} of more than {max_length} tokens")
        if not len(self.usable):
            raise UserError(f"there are no {name} within {max_length} tokens: raise --max-tokens")

    @classmethod
    def of_text(
        cls, kind: str, text: FairseqDataset, symbols: Dictionary, max_length: int, weight: int = 1
    ) -> "Stream":
        dataset = as_pair_dataset(text, None, (symbols, symbols))
        return cls(f"{kind} sentences", dataset, max_length, weight)

    @property
    def epoch_size(self) -> int:
        return len(self.usable)

    def draw(self, size: int, epoch: int, rng: np.random.Generator) -> Indices:
        return draw_evenly(self.usable, size, rng)

    def lengths_of(self, drawn: Indices) -> Indices:
        return self.lengths[drawn]

    def example(self, index: int, seed: int) -> dict[str, Any]:
        """The `seed` is that of its row in this epoch."""
        return self.dataset[index]

    def collate(self, items: list[dict[str, Any]]) -> Batch:
        batch = self.dataset.collater(items)
        batch["src_ntokens"] = int(batch["net_input"]["src_lengths"].sum())
        return batch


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
            lengths = stream.lengths_of(drawn)
            # NumPy sorts narrow integers in linear time.
            order = lengths.astype(np.min_scalar_type(lengths.max())).argsort(kind="stable")
            self.drawn[name] = drawn[order]
            np.maximum(self.costs, lengths[order] * stream.weight, out=self.costs)

    def __len__(self) -> int:
        return self.rows

    def __getitem__(self, row: int) -> dict[str, Any]:
        seed = hash((self.seed, self.epoch, int(row)))
        return {name: x.example(self.drawn[name][row], seed) for name, x in self.streams.items()}

    def collater(self, rows: list[dict[str, Any]]) -> Batch:
        if not rows:
            return {}
        return {name: s.collate([row[name] for row in rows]) for name, s in self.streams.items()}

    def num_tokens(self, row: int) -> int:
        return int(self.costs[row])

    def num_tokens_vec(self, rows: Indices) -> Indices:
        return self.costs[rows]

    def filter_indices_by_size(self, rows: Indices, max_sizes: object) -> tuple[Indices, list[int]]:
        # Streams drop their own long examples: dropping a row would lose its other examples too.
        return rows, []


def as_pair_dataset(
    sources: FairseqDataset,
    targets: FairseqDataset | None,
    dictionaries: tuple[Dictionary, Dictionary],
) -> LanguagePairDataset:
    sizes = None if targets is None else targets.sizes
    return LanguagePairDataset(
        sources, sources.sizes, dictionaries[0], targets, sizes, dictionaries[1], shuffle=False
    )


def draw_evenly(items: Indices, count: int, rng: np.random.Generator) -> Indices:
    """`count` items, of which none occurs twice more than another."""
    rounds, rest = divmod(count, max(1, len(items)))
    return np.concatenate([np.tile(items, rounds), rng.choice(items, rest, replace=False)])
