"""Reading a data folder in the layout of `fairseq-preprocess`."""

from copy import copy
from pathlib import Path
from typing import NamedTuple, TypeVar

import numpy as np
from fairseq.data import ConcatDataset, Dictionary, FairseqDataset, data_utils

from fairseq_dual.corpus.binary import COPYING, dataset_prefix
from fairseq_dual.direction import Direction
from fairseq_dual.errors import UserError, require
from fairseq_dual.text.languages import resolve
from fairseq_dual.text.segmenter import dictionary_path, languages_in

Pairs = tuple[FairseqDataset, FairseqDataset]  # sources, targets
Folder = TypeVar("Folder", bound="DataFolder")


class UsualLength(NamedTuple):
    """n source tokens become ratio·n, with a deviation of spread·√n (Gale and Church 1993)."""

    ratio: float
    spread: float


class DataFolder:
    def __init__(self, path: Path, langs: tuple[str, ...], dataset_impl: object = None) -> None:
        self.path, self.dataset_impl = path, dataset_impl and str(dataset_impl)
        self.combine = True
        self.dictionaries = {lang: load_dictionary(dictionary_path(path, lang)) for lang in langs}
        self._usual_lengths: dict[Direction, UsualLength] = {}

    def reading(self: Folder, path: Path, combine: bool) -> Folder:
        """With the same dictionaries, for another shard or without a split's numbered parts."""
        other = copy(self)
        other.path, other.combine = path, combine
        return other

    def pairs(self, split: str, direction: Direction) -> Pairs:
        """Real pairs, whichever direction their files are named for."""
        for named in (direction, direction.reverse):
            if found := self.pairs_named(split, named):
                return found if named == direction else (found[1], found[0])
        raise UserError(f"{self.path} has no {split}.{direction}.* files for the split {split!r}")

    def to_translate(
        self, split: str, direction: Direction
    ) -> tuple[FairseqDataset, FairseqDataset | None]:
        """A test set may have sources only."""
        if self.side(split, *direction, direction.target) is None and (
            sources := self.side(split, *direction, direction.source)
        ):
            return sources, None
        return self.pairs(split, direction)

    def has_pairs(self, split: str, direction: Direction) -> bool:
        return any(self.pairs_named(split, named) for named in (direction, direction.reverse))

    def pairs_named(self, split: str, direction: Direction) -> Pairs | None:
        sources, targets = (self.side(split, *direction, lang) for lang in direction)
        if sources is None or targets is None:
            return None
        if len(sources) != len(targets):
            raise UserError(
                f"{self.path}/{split}.{direction}.* hold {len(sources)} and {len(targets)} "
                "sentences, so they are not aligned: prepare the data again"
            )
        return sources, targets

    def usual_length(self, direction: Direction) -> UsualLength:
        if direction not in self._usual_lengths:
            split = "train" if self.has_pairs("train", direction) else "valid"
            source, target = (np.asarray(x.sizes, np.int64) for x in self.pairs(split, direction))
            ratio = int(target.sum()) / int(source.sum())
            spread = float(np.std((target - ratio * source) / np.sqrt(source)))
            self._usual_lengths[direction] = UsualLength(ratio, spread)
        return self._usual_lengths[direction]

    def length_limit(self, direction: Direction) -> float:
        """Tokens to allow a translation for each of its source's: twice the usual, or 2."""
        return round(2 * max(1, self.usual_length(direction).ratio), 1)

    def monolingual(self, lang: str) -> FairseqDataset | None:
        return self.side("train", lang, None, lang)

    def monolingual_files(self, lang: str) -> list[Path]:
        return sorted(self.path.glob(f"train*.{lang}-None.{lang}*"))

    def side(self, split: str, source: str, target: str | None, lang: str) -> FairseqDataset | None:
        # The same files. A cached dataset can be read only after a prefetch.
        kind = "lazy" if self.dataset_impl == "cached" else self.dataset_impl

        def load(name: str) -> FairseqDataset | None:
            prefix = str(dataset_prefix(self.path, name, source, target, lang))
            return data_utils.load_indexed_dataset(prefix, self.dictionaries[lang], kind)

        # As in fairseq, train1, train2 and so on continue train.
        shards: list[FairseqDataset] = []
        while (self.combine or not shards) and (
            shard := load(f"{split}{len(shards) or ''}")
        ) is not None:
            shards.append(shard)
        if shards and split == "train" and (copying := load(COPYING)):
            shards.append(copying)
        return ConcatDataset(shards) if len(shards) > 1 else next(iter(shards), None)

    def require_same(self, lang: str, other: Path, owner: object) -> None:
        """Stop unless the dictionary file `other`, which `owner` was made with, is ours."""
        if load_dictionary(other).symbols != self.dictionaries[lang].symbols:
            raise UserError(
                f"{owner} was made with the dictionary {other}, which differs from "
                f"{dictionary_path(self.path, lang)}: is it for another language or data folder?"
            )


def direction_in(folder: Path, source: str | None, target: str | None) -> Direction:
    """The folder's names for -s and -t; by default, those of its first pairs."""
    require(bool(source) == bool(target), "give both -s and -t, or neither")
    if source and target:
        return Direction(*(resolve(code, languages_in(folder)) for code in (source, target)))
    names = sorted(path.name.split(".")[1] for path in folder.glob("*.*-*.*"))
    pair = next((name for name in names if not name.endswith("-None")), None)
    require(pair, f"{folder} holds no pairs: give -s and -t")
    return Direction(*str(pair).split("-"))


def load_dictionary(path: Path) -> Dictionary:
    if not path.is_file():
        raise UserError(f"there is no dictionary {path}: check the folder and the language codes")
    return Dictionary.load(str(path))
