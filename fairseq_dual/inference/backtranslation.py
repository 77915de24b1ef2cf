"""Pseudo pairs: monolingual sentences as targets, and their translations as sources."""

import logging
import shutil
from dataclasses import replace
from itertools import chain
from pathlib import Path

import numpy as np
import torch
from fairseq.data import FairseqDataset
from torch import Tensor
from tqdm import tqdm

from fairseq_dual.corpus.binary import dataset_prefix, write_dataset
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.inference.running import map_batches
from fairseq_dual.inference.trained import Trained
from fairseq_dual.search.choice import build_search
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.text.segmenter import dictionary_path

logger = logging.getLogger(__name__)

_BLOCK = 20_000  # sentences in memory at once


def backtranslate(
    trained: Trained, out: Path, options: SearchOptions, like: Tensor, seed: int
) -> dict[Direction, int]:
    """Write the folder, and return how many pairs train each direction."""
    data = trained.data
    texts = {d: text for d in trained.translators if (text := data.monolingual(d.target))}
    require(texts, f"{data.path} has no monolingual text: prepare it with --mono")
    torch.manual_seed(seed)
    with new_folder(out) as folder:
        for lang in data.dictionaries:
            shutil.copyfile(dictionary_path(data.path, lang), dictionary_path(folder, lang))
        write_manifest(folder)
        return {
            d: _write_pairs(trained, d, text, folder, options, like) for d, text in texts.items()
        }


def _write_pairs(
    trained: Trained,
    direction: Direction,
    text: FairseqDataset,
    folder: Path,
    options: SearchOptions,
    like: Tensor,
) -> int:
    model = trained.translators[direction.reverse].to(like)
    options = replace(options, max_len_a=trained.data.length_limit(direction.reverse))
    search, limit = build_search(model, options), min(model.max_positions())
    usable = np.flatnonzero(np.asarray(text.sizes) <= limit)
    if len(usable) < len(text):
        logger.warning(
            f"skipping {len(text) - len(usable):,} sentences of more than {limit} tokens"
        )
    files = (
        write_dataset(
            dataset_prefix(folder, "train", *direction, lang), len(trained.data.dictionaries[lang])
        )
        for lang in direction
    )
    progress = tqdm(desc=f"{direction} pairs", total=len(usable), disable=None)

    def translate(batch: Sentences) -> list[list[int]]:
        progress.update(len(batch))
        return search(batch).best.tolist()

    with next(files) as sources, next(files) as targets, progress:
        for start in range(0, len(usable), _BLOCK):
            real = [text[index] for index in usable[start : start + _BLOCK]]
            synthetic = map_batches(translate, real, like.device)
            sources.add(list(chain.from_iterable(synthetic)), list(map(len, synthetic)))
            targets.add(torch.cat(real).numpy(), list(map(len, real)))
    return len(usable)
