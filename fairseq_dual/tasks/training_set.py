"""Assembling the streams that a run trains on."""

import logging
import math
from pathlib import Path

from fairseq import distributed_utils

from fairseq_dual.data.folder import DataFolder, Pairs
from fairseq_dual.data.schedules import Annealing
from fairseq_dual.data.streams import AnnealedPairs, Stream, as_pair_dataset
from fairseq_dual.data.training import ZippedStreams
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.tasks.config import DualTranslationConfig, annealing_of
from fairseq_dual.text.segmenter import dictionary_path

logger = logging.getLogger(__name__)


def build_training_set(
    cfg: DualTranslationConfig,
    data: DataFolder,
    directions: list[Direction],
    max_length: int,
    hypotheses: int,
) -> ZippedStreams:
    """Pairs under each direction's name, and sentences to play on under each language's.

    `hypotheses` is the dual game's K, or 0 if there is no game.
    """
    annealing, pseudo = annealing_of(cfg), _pseudo_pairs(cfg, data, directions)
    budget = cfg.max_tokens or math.inf
    streams: dict[str, Stream] = {}
    for direction in sorted(directions):
        dictionaries = data.dictionaries[direction.source], data.dictionaries[direction.target]
        real = data.pairs(cfg.train_subset, direction)
        streams[str(direction)] = AnnealedPairs(
            f"{direction} pairs",
            real,
            pseudo.get(direction),
            dictionaries,
            annealing,
            int(min(max_length, budget)),
        )
        if hypotheses and direction.source not in streams:
            sentences = data.monolingual(direction.source)
            if sentences is None:
                logger.info(f"no monolingual {direction.source}: playing on the real pairs' side")
                sentences = real[0]
            streams[direction.source] = Stream(
                f"{direction.source} sentences",
                as_pair_dataset(sentences, None, dictionaries),
                int(min(max_length, budget / hypotheses)),
                weight=hypotheses,
            )
    return ZippedStreams(streams, cfg.seed)


def warn_if_unfinished(cfg: DualTranslationConfig, batches: int) -> None:
    """Say so if the run will end, at `batches` an epoch, before the pseudo pairs do."""
    annealing: Annealing = annealing_of(cfg)
    epochs = cfg.max_epoch or math.inf
    if cfg.max_update:
        ranks = distributed_utils.get_data_parallel_world_size()
        updates = math.ceil(batches / ranks / cfg.update_freq[-1])
        epochs = min(epochs, math.ceil(cfg.max_update / updates))
    if annealing.first_real_epoch == math.inf:
        logger.warning(f"the pseudo share will never reach zero: it stays at {annealing.start:g}")
    elif annealing.first_real_epoch > epochs:
        logger.warning(
            f"the pseudo share will not reach zero: that takes until epoch "
            f"{annealing.first_real_epoch}, but the run ends in epoch {epochs}, at a share of "
            f"{annealing.share(int(epochs)):g}. "
            "Raise --anneal-step, lower --anneal-epochs or train longer"
        )


def _pseudo_pairs(
    cfg: DualTranslationConfig, data: DataFolder, directions: list[Direction]
) -> dict[Direction, Pairs]:
    if cfg.pseudo_data is None:
        return {}
    directions = directions[:2]  # `backtranslate` serves -s and -t alone
    folder = DataFolder(Path(cfg.pseudo_data), directions[0], data.dataset_impl)
    for lang in directions[0]:
        data.require_same(lang, dictionary_path(folder.path, lang), "--pseudo-data")
    # Never the other direction's files: their synthetic side would be the target.
    found = {d: pairs for d in directions if (pairs := folder.pairs_named("train", d))}
    require(found, f"--pseudo-data {folder.path} has no train.{directions[0]}.* files")
    for direction in set(directions) - set(found):
        logger.warning(f"{folder.path} has no {direction} pairs: it trains on real pairs alone")
    return found
