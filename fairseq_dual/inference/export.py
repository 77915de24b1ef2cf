"""A self-contained model folder: translators, dictionaries, segmenters and a tuned reranker."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor

from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import bleu_statistics
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.inference.reranking import NBEST, Reranker, tune
from fairseq_dual.inference.running import map_batches
from fairseq_dual.inference.stock_checkpoint import write_stock_checkpoint
from fairseq_dual.inference.trained import Trained
from fairseq_dual.models.language_model import LanguageModel, language_model_path
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.text.segmenter import copy_segmenters

logger = logging.getLogger(__name__)

_TUNING_PAIRS = 2000
_NEVER_SPLIT = 64  # tokens


def translator_path(folder: Path, direction: Direction) -> Path:
    return folder / f"{direction}.pt"


def export(
    trained: Trained, out: Path, lm_paths: list[Path | None], like: Tensor
) -> dict[str, dict[str, Any]]:
    """Write the folder, and return what it records about each direction.

    `lm_paths` are for the source and the target; by default, those of the dual run.
    """
    data = trained.data
    with new_folder(out) as folder:
        segmenters = copy_segmenters(data.path, folder, data.dictionaries)
        judges = _language_models(trained, lm_paths)
        for lang, judge in judges.items():
            task = {"_name": "language_modeling", "sample_break_mode": "eos", "data": "."}
            task_options = task | {"add_bos_token": judge.bos is not None}
            file = language_model_path(folder, lang)
            write_stock_checkpoint(file, judge.model, judge.options, task_options)
        for direction, model in trained.translators.items():
            task_options = _translation_task(direction, model.max_positions())
            options = trained.first[direction].model_options
            write_stock_checkpoint(translator_path(folder, direction), model, options, task_options)
        for model in trained.translators.values():
            model.to(like)
        directions = {
            str(d): {
                "longest_source": _longest_source(trained, d),
                "max_len_a": data.length_limit(d),
            }
            | _tune_reranker(trained, d, judges.get(d.target), like)
            for d in trained.translators
        }
        write_manifest(folder, segmenters=segmenters, directions=directions)
    return directions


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


def _tune_reranker(
    trained: Trained, direction: Direction, judge: LanguageModel | None, like: Tensor
) -> dict[str, Any]:
    forward, reverse = trained.translators[direction], trained.translators[direction.reverse]
    sources, targets = trained.data.pairs("valid", direction)
    usable = np.flatnonzero(np.asarray(sources.sizes) <= min(forward.max_positions()))
    usable = usable[:_TUNING_PAIRS]
    options = SearchOptions(NBEST, max_len_a=trained.data.length_limit(direction))
    reranker = Reranker(forward, reverse, judge, options)
    lists = map_batches(reranker, [sources[index] for index in usable], like.device)
    text = Detokenizer(trained.data, direction.target)
    references = [text.reference(targets[index].tolist()) for index in usable]
    statistics = [
        [bleu_statistics([text(h)], [reference], direction.target) for h in nbest.hypotheses]
        for nbest, reference in zip(lists, references, strict=True)
    ]
    weights, before, after = tune(np.stack([n.features for n in lists]), np.array(statistics))
    return {"rerank": asdict(weights), "valid_bleu": [round(before, 2), round(after, 2)]}
