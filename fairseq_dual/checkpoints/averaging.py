"""Both translators of a finished run, averaged over its checkpoints."""

from argparse import Namespace
from pathlib import Path

from fairseq_dual.checkpoints.building import build_frozen
from fairseq_dual.checkpoints.reading import Checkpoint, checkpoints_by_direction
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.joint import EncoderDecoder, Weights


class AveragedTranslators:
    """Each path is a checkpoint of our task, or two stock ones joined by a comma.

    `pair` picks two neighbours of a loop; by default they are the run's -s and -t.
    """

    def __init__(self, data: Path, paths: list[str], pair: Direction | None = None) -> None:
        self.first = checkpoints_by_direction(paths[0], pair and [pair, pair.reverse])
        self.data = DataFolder(data, next(iter(self.first)))
        means = {d: first.translator_weights(d, self.data) for d, first in self.first.items()}
        for count, path in enumerate(paths[1:], 2):
            for direction, checkpoint in checkpoints_by_direction(path, list(self.first)).items():
                weights = checkpoint.translator_weights(direction, self.data)
                add_to_mean(means[direction], weights, count, checkpoint, self.first[direction])
        self.translators: dict[Direction, EncoderDecoder] = {}
        for direction, first in self.first.items():
            source, target = (self.data.dictionaries[lang] for lang in direction)
            self.translators[direction] = build_frozen(first, source, target, means[direction])
            first.weights = {}  # only its options are needed from here on


def add_to_mean(
    mean: Weights, weights: Weights, count: int, checkpoint: Checkpoint, first: Checkpoint
) -> None:
    """The checkpoint's `weights` are the last of so many."""
    shapes = [{name: x.shape for name, x in w.items()} for w in (mean, weights)]
    require(
        shapes[0] == shapes[1],
        f"{checkpoint.path} has another architecture than {first.path}, so they can't be averaged",
    )
    checkpoint.require_options(Namespace(**first.model_options))
    for name, x in mean.items():
        mean[name] = x.float().lerp(weights[name].float(), 1 / count)
