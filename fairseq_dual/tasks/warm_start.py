"""`--warm-start`: trained weights, and nothing else of their run."""

from pathlib import Path
from typing import Any

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.checkpoints import Checkpoint, checkpoints_by_direction, load_weights
from fairseq_dual.models.translators import Translators
from fairseq_dual.tasks.config import DualTranslationConfig


def warm_start(
    model: Translators,
    options: Any,
    cfg: DualTranslationConfig,
    directions: list[Direction],
    data: DataFolder,
) -> None:
    paths = str(cfg.warm_start)
    if (last := Path(cfg.save_dir, "checkpoint_last.pt")).exists():
        # fairseq will resume from it, which is right only if it is this run's own.
        began = Checkpoint(last).task_options.get("warm_start") or ""
        require(
            _resolved(began) == _resolved(paths),
            f"{last} is from a run that did not begin with --warm-start {paths}, and fairseq "
            "would resume that run: choose another --save-dir",
        )
        return
    for direction, checkpoint in checkpoints_by_direction(paths, directions).items():
        weights = checkpoint.translator_weights(direction, data)
        load_weights(model.of(direction), weights, checkpoint.path)
        checkpoint.require_options(options)


def _resolved(paths: str) -> list[Path]:
    return [Path(path).resolve() for path in paths.split(",")]
