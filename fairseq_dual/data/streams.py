"""Streams of training examples, each of which fills an epoch of any length."""

import logging
from typing import Any

import numpy as np
from fairseq.data import ConcatDataset, Dictionary, FairseqDataset, LanguagePairDataset
from numpy.typing import NDArray

from fairseq_dual.data.folder import Pairs
from fairseq_dual.data.schedules import Annealing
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

    @property
    def epoch_size(self) -> int:
        return len(self.usable)

    def draw(self, size: int, epoch: int, rng: np.random.Generator) -> Indices:
        return _evenly(self.usable, size, rng)

    def collate(self, items: list[dict[str, Any]]) -> dict[str, Any]:
        batch = self.dataset.collater(items)
        batch["src_ntokens"] = int(batch["net_input"]["src_lengths"].sum())
        return batch


class AnnealedPairs(Stream):
    """Real pairs followed by pseudo pairs, drawn in each epoch's proportion."""

    def __init__(
        self,
        name: str,
        real: Pairs,
        pseudo: Pairs | None,
        dictionaries: tuple[Dictionary, Dictionary],
        annealing: Annealing,
        max_length: int,
    ) -> None:
        sides = [ConcatDataset(side) for side in zip(real, pseudo, strict=True)] if pseudo else real
        super().__init__(name, as_pair_dataset(sides[0], sides[1], dictionaries), max_length)
        self.first_pseudo = len(real[0])
        self.real, self.pseudo = np.split(self.usable, [self.usable.searchsorted(len(real[0]))])
        if not len(self.real):
            raise UserError(f"no real {name} are within {max_length} tokens: raise --max-tokens")
        self.annealing = annealing if len(self.pseudo) else Annealing()

    @property
    def epoch_size(self) -> int:
        return self.annealing.epoch_size(len(self.real), len(self.pseudo))

    def draw(self, size: int, epoch: int, rng: np.random.Generator) -> Indices:
        pseudo = round(size * self.annealing.share(epoch))
        parts = _evenly(self.real, size - pseudo, rng), _evenly(self.pseudo, pseudo, rng)
        return np.concatenate(parts)

    def collate(self, items: list[dict[str, Any]]) -> dict[str, Any]:
        batch = super().collate(items)
        batch["pseudo_pairs"] = int((batch["id"] >= self.first_pseudo).sum())
        return batch


def mix_of(batch: dict[str, Any], used: int) -> dict[str, int]:
    """How many are real and pseudo, of `used` pairs taken evenly from an annealed batch."""
    pseudo = round(batch["pseudo_pairs"] * used / batch["nsentences"])
    return {"real_pairs": used - pseudo, "pseudo_pairs": pseudo}


def as_pair_dataset(
    sources: FairseqDataset,
    targets: FairseqDataset | None,
    dictionaries: tuple[Dictionary, Dictionary],
) -> LanguagePairDataset:
    sizes = None if targets is None else targets.sizes
    return LanguagePairDataset(
        sources, sources.sizes, dictionaries[0], targets, sizes, dictionaries[1], shuffle=False
    )


def _evenly(items: Indices, count: int, rng: np.random.Generator) -> Indices:
    """`count` items, of which none occurs twice more than another."""
    rounds, rest = divmod(count, max(1, len(items)))
    return np.concatenate([np.tile(items, rounds), rng.choice(items, rest, replace=False)])
