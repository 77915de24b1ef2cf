"""A self-contained model folder: translators, dictionaries, segmenters and tuned settings."""

import logging
import math
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.inference.model import Model
from fairseq_dual.inference.settings import Settings
from fairseq_dual.inference.stock_checkpoint import write_stock_checkpoint
from fairseq_dual.inference.torch_engine import TorchEngine, translator_path
from fairseq_dual.inference.trained import Trained
from fairseq_dual.inference.tuning import Tuner
from fairseq_dual.models.language_model import LanguageModel, language_model_path
from fairseq_dual.text.segmenter import copy_segmenters

logger = logging.getLogger(__name__)

_TUNING_PAIRS = 2000
_NEVER_SPLIT = 64  # tokens


def export(
    trained: Trained, out: Path, lm_paths: list[Path | None], like: Tensor
) -> dict[Direction, Settings]:
    """Write the folder, and return what it records about each direction.

    `lm_paths` are for the source and the target; by default, those of the dual run.
    """
    data = trained.data
    with new_folder(out) as folder:
        entries = copy_segmenters(data.path, folder, data.dictionaries)
        judges = _language_models(trained, lm_paths)
        for lang, judge in judges.items():
            task = {"_name": "language_modeling", "sample_break_mode": "eos", "data": "."}
            task_options = task | {"add_bos_token": judge.bos is not None}
            file = language_model_path(folder, lang)
            write_stock_checkpoint(file, judge.model, judge.options, task_options)
        for direction, network in trained.translators.items():
            task_options = _translation_task(direction, network.max_positions())
            options = trained.first[direction].model_options
            write_stock_checkpoint(
                translator_path(folder, direction), network, options, task_options
            )
        settings = {
            d: Settings(_longest_source(trained, d), data.length_limit(d))
            for d in trained.translators
        }
        write_model_manifest(folder, entries, settings)
        # Only raw text is translated with the settings, and that needs our segmenters.
        if entries:
            model = Model(folder, TorchEngine(folder, tuple(data.dictionaries), like))
            settings = {direction: _tune(model, data, direction) for direction in settings}
            write_model_manifest(folder, entries, settings)
    return settings


def write_model_manifest(
    folder: Path, entries: dict[str, Any], settings: dict[Direction, Settings]
) -> None:
    write_manifest(folder, **entries, directions={str(d): asdict(x) for d, x in settings.items()})


def _translation_task(direction: Direction, positions: tuple[int, int]) -> dict[str, Any]:
    return {
        "_name": "translation",
        "data": ".",
        "source_lang": direction.source,
        "target_lang": direction.target,
        "max_source_positions": positions[0],
        "max_target_positions": positions[1],
    }


def _language_models(trained: Trained, given: list[Path | None]) -> dict[str, LanguageModel]:
    direction, checkpoint = next(iter(trained.first.items()))
    judges = {}
    for lang, path, flag in zip(direction, given, ("--source-lm", "--target-lm"), strict=True):
        recorded = checkpoint.language_models.get(lang)
        if path or (recorded and Path(recorded).is_file()):
            judges[lang] = LanguageModel(path or Path(str(recorded)), trained.data, lang)
        else:
            logger.warning(f"--rerank will go without a language model for {lang}: give {flag}")
    return judges


def _longest_source(trained: Trained, direction: Direction) -> int:
    """Translators drop text from sources longer than any they learnt from, so those are split."""
    # Held in a name: fairseq unmaps a dataset's sizes as soon as the dataset is dropped.
    sources, _ = trained.data.pairs("train", direction)
    longest = int(np.max(sources.sizes))
    return min(max(longest, _NEVER_SPLIT), *trained.translators[direction].max_positions())


def _tune(model: Model, data: DataFolder, direction: Direction) -> Settings:
    translator = model.translator(*direction)
    segmenters = translator.reader.source.segmenter, translator.reader.target.segmenter
    sides = data.pairs("valid", direction)
    rows = range(0, len(sides[0]), math.ceil(len(sides[0]) / _TUNING_PAIRS))
    sources, references = (
        [segmenter.text(side[row].tolist()) for row in rows]
        for segmenter, side in zip(segmenters, sides, strict=True)
    )
    return Tuner(translator, sources, references).settings()
