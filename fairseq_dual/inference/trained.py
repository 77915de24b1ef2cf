"""Both translators of a finished run, averaged over its checkpoints."""

from argparse import Namespace
from pathlib import Path

from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.building import build_frozen
from fairseq_dual.models.checkpoints import Checkpoint, Weights, checkpoints_by_direction
from fairseq_dual.models.transformer import Module


class Trained:
    """Each path is a checkpoint of our task, or two stock ones joined by a comma."""

    def __init__(self, data: Path, paths: list[str]) -> None:
        self.first = checkpoints_by_direction(paths[0])
        self.data = DataFolder(data, next(iter(self.first)))
        sums: dict[Direction, Weights] = {}
        for number, path in enumerate(paths):
            checkpoints = checkpoints_by_direction(path, list(self.first)) if number else self.first
            for direction, checkpoint in checkpoints.items():
                weights = checkpoint.translator_weights(direction, self.data)
                if number:
                    _add(sums[direction], weights, checkpoint, self.first[direction])
                else:
                    sums[direction] = {name: x.double() for name, x in weights.items()}
        self.translators: dict[Direction, Module] = {}
        for direction, total in sums.items():
            mean = {name: (x / len(paths)).float() for name, x in total.items()}
            source, target = (self.data.dictionaries[lang] for lang in direction)
            self.translators[direction] = build_frozen(self.first[direction], mean, source, target)


def _add(total: Weights, weights: Weights, checkpoint: Checkpoint, first: Checkpoint) -> None:
    shapes = [{name: x.shape for name, x in w.items()} for w in (total, weights)]
    require(
        shapes[0] == shapes[1],
        f"{checkpoint.path} has another architecture than {first.path}, so they can't be averaged",
    )
    checkpoint.require_options(Namespace(**first.model_options))
    for name, x in weights.items():
        total[name] += x
