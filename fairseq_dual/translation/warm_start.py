"""`--warm-start`: trained weights, and nothing else of their run."""

from argparse import Namespace
from pathlib import Path

from fairseq_dual.checkpoints.reading import Checkpoint, checkpoints_by_direction, load_weights
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.joint import Translators, Weights, direction_prefix


def warm_start(
    model: Translators,
    options: Namespace,
    paths: str | None,
    last: Checkpoint | None,
    directions: list[Direction],
    data: DataFolder,
) -> None:
    """Load the weights, or say why they don't belong with this data and these model options."""
    loaded: Weights = {}
    for direction, checkpoint in _starting_point(paths, last, directions).items():
        weights = checkpoint.translator_weights(direction, data)
        load_weights(model.of(direction), weights, checkpoint.path)
        checkpoint.require_options(options)
        loaded |= {direction_prefix(direction) + name: x for name, x in weights.items()}
    model.require_twins_alike(loaded)


def _starting_point(
    warm_start: str | None, last: Checkpoint | None, directions: list[Direction]
) -> dict[Direction, Checkpoint]:
    """`last` is what fairseq will resume, which is right only if it is this run's own."""
    if last is None:
        return checkpoints_by_direction(warm_start, directions) if warm_start else {}
    require(
        last.task == "dual_translation",
        f"{last.path} is from --task {last.task}: give it to --warm-start, "
        "and choose another --save-dir",
    )
    began = last.task_options.get("warm_start") or ""
    require(
        not warm_start or _resolved(began) == _resolved(warm_start),
        f"{last.path} is from a run that did not begin with --warm-start {warm_start}, and "
        "fairseq would resume that run: choose another --save-dir",
    )
    return dict.fromkeys(directions, last)


def _resolved(paths: str) -> list[Path]:
    return [Path(path).resolve() for path in paths.split(",")]
