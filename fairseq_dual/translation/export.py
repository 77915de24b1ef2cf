"""A self-contained model folder: translators, dictionaries, segmenters and tuned settings."""

import logging
from pathlib import Path
from typing import Any

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.checkpoints.language_model import LanguageModel
from fairseq_dual.checkpoints.writing import write_stock_checkpoint
from fairseq_dual.direction import Direction
from fairseq_dual.folders import language_model_path, new_folder, translator_path
from fairseq_dual.inference.folder import describe_model, longest_sentence
from fairseq_dual.inference.settings import Settings
from fairseq_dual.text.segmenter import segmenter_names
from fairseq_dual.translation.engine_tuning import Tuning, convert_and_tune

logger = logging.getLogger(__name__)

_NEVER_SPLIT = 64  # tokens


def export(
    trained: AveragedTranslators, out: Path, lm_paths: list[Path | None], tuning: Tuning
) -> dict[Direction, Settings]:
    """Write the folder, and return what it records about each direction.

    `lm_paths` are for the source and the target; by default, those of the dual run.
    """
    data = trained.data
    with new_folder(out) as folder:
        language_models = _language_models(trained, lm_paths)
        for lang, lm in language_models.items():
            task = {"_name": "language_modeling", "sample_break_mode": "eos", "data": "."}
            task_options = task | {"add_bos_token": lm.bos is not None}
            file = language_model_path(folder, lang)
            write_stock_checkpoint(file, lm.model, lm.options, task_options)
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
        describe_model(folder, data, settings)
        # Only raw text is translated with the settings, and that needs our segmenters.
        if not segmenter_names(folder):
            return settings
        return convert_and_tune(folder, trained, language_models, tuning)


def _translation_task(direction: Direction, positions: tuple[int, int]) -> dict[str, Any]:
    return {
        "_name": "translation",
        "data": ".",
        "source_lang": direction.source,
        "target_lang": direction.target,
        "max_source_positions": positions[0],
        "max_target_positions": positions[1],
    }


def _language_models(
    trained: AveragedTranslators, given: list[Path | None]
) -> dict[str, LanguageModel]:
    direction, checkpoint = next(iter(trained.first.items()))
    found = {}
    for lang, path, flag in zip(direction, given, ("--source-lm", "--target-lm"), strict=True):
        recorded = checkpoint.language_models.get(lang)
        if path or (recorded and Path(recorded).is_file()):
            found[lang] = LanguageModel(path or Path(str(recorded)), trained.data, lang)
        else:
            logger.warning(f"--rerank will go without a language model for {lang}: give {flag}")
    return found


def _longest_source(trained: AveragedTranslators, direction: Direction) -> int:
    longest = longest_sentence(trained.data.pairs("train", direction)[:1])
    return min(max(longest, _NEVER_SPLIT), *trained.translators[direction].max_positions())
