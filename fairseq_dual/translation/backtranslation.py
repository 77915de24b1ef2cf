"""Pseudo pairs: monolingual sentences as targets, and their translations as sources."""

import logging
import shutil
from dataclasses import dataclass, replace
from functools import partial
from hashlib import blake2b
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from fairseq.data import FairseqDataset

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.corpus.binary import dataset_prefix, write_dataset
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import digest_of, write_manifest
from fairseq_dual.inference.engine import Decoding, Engine
from fairseq_dual.text.segmenter import dictionary_path
from fairseq_dual.translation.blocks import Arrays, Blocks, Shard

logger = logging.getLogger(__name__)

BLOCK = 10_000  # sentences: the most work that an interruption loses


@dataclass(frozen=True)
class Outcome:
    pairs: dict[Direction, int]  # that train each direction
    blocks_left: int  # to other shards


def backtranslate(
    trained: AveragedTranslators,
    out: Path,
    decoding: Decoding,
    engine: Engine,
    seed: int,
    shard: Shard,
    sentences: int | None = None,
) -> Outcome:
    """Do this shard's blocks, and write the folder if they were the last."""
    texts = [
        _Text(trained, direction, text, decoding, engine, sentences, seed)
        for direction in trained.translators
        if (text := trained.data.monolingual(direction.target))
    ]
    require(texts, f"{trained.data.path} has no monolingual text: prepare it with --mono")
    jobs = {
        name: partial(text.translate, number, seed)
        for text in texts
        for number, name in enumerate(text.block_names)
    }
    digests = [text.digest() for text in texts]
    blocks = Blocks(out, f"{engine.name} {decoding} {seed} {BLOCK} {digests}", jobs)
    blocks.work(shard)

    def assemble(folder: Path) -> None:
        for lang in trained.data.dictionaries:
            shutil.copyfile(dictionary_path(trained.data.path, lang), dictionary_path(folder, lang))
        for text in texts:
            text.write(blocks, folder)
        write_manifest(folder, job=blocks.job)

    return Outcome({text.direction: len(text.usable) for text in texts}, blocks.finish(assemble))


class _Text:
    """The monolingual text that becomes the targets of one direction."""

    def __init__(
        self,
        trained: AveragedTranslators,
        direction: Direction,
        text: FairseqDataset,
        decoding: Decoding,
        engine: Engine,
        sentences: int | None,
        seed: int,
    ) -> None:
        self.data, self.direction, self.text, self.engine = trained.data, direction, text, engine
        self.model = trained.translators[direction.reverse]
        self.decoding = replace(decoding, max_len_a=self.data.length_limit(direction.reverse))
        limit = min(self.model.max_positions())
        self.usable = np.flatnonzero(np.asarray(self.text.sizes) <= limit)
        if skipped := len(self.text) - len(self.usable):
            logger.warning(f"skipping {skipped:,} sentences of more than {limit} tokens")
        if sentences and sentences < len(self.usable):
            drawn = np.random.default_rng(abs(seed)).choice(self.usable, sentences, replace=False)
            self.usable = np.sort(drawn)
        self.block_names = [f"{direction}.{n}" for n in range(0, len(self.usable), BLOCK)]

    def digest(self) -> str:
        """Of the weights and the text, wherever their files lie on each machine."""
        digest = blake2b(digest_of(self.data.monolingual_files(self.direction.target)).encode())
        for array in (self.usable, *(weight.numpy() for weight in self.model.parameters())):
            digest.update(array.tobytes())
        return digest.hexdigest()

    def translate(self, number: int, seed: int) -> Arrays:
        # A block's samples depend on neither the shard nor what came before it.
        torch.manual_seed(seed * 1_000_003 + number)
        real = [self.text[index].tolist() for index in self.usable[number * BLOCK :][:BLOCK]]
        found = [
            x[0].tokens for x in self.engine.search(self.direction.reverse, real, self.decoding)
        ]
        source, target = self.direction
        return {
            f"tokens.{source}": np.fromiter(chain.from_iterable(found), np.int32),
            f"sizes.{source}": np.fromiter(map(len, found), np.int32),
            f"tokens.{target}": np.fromiter(chain.from_iterable(real), np.int32),
            f"sizes.{target}": np.fromiter(map(len, real), np.int32),
        }

    def write(self, blocks: Blocks, folder: Path) -> None:
        for lang in self.direction:
            prefix = dataset_prefix(folder, "train", *self.direction, lang)
            with write_dataset(prefix, len(self.data.dictionaries[lang])) as dataset:
                for block in map(blocks.read, self.block_names):
                    dataset.add(block[f"tokens.{lang}"], block[f"sizes.{lang}"].tolist())
