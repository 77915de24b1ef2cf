"""Assembling the streams that a run trains on."""

import logging
import math
from pathlib import Path

from fairseq import distributed_utils

from fairseq_dual.data.folder import DataFolder, Pairs
from fairseq_dual.data.streams import Stream
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.text.segmenter import dictionary_path
from fairseq_dual.training.config import longest_in_batch
from fairseq_dual.translation.annealing import AnnealedPairs
from fairseq_dual.translation.augmentation import AugmentedPairs
from fairseq_dual.translation.config import DualTranslationConfig, annealing_of

logger = logging.getLogger(__name__)


def pair_streams(
    cfg: DualTranslationConfig, data: DataFolder, directions: list[Direction], max_length: int
) -> dict[str, Stream]:
    """Real and pseudo pairs, by direction."""
    annealing, pseudo = annealing_of(cfg), _pseudo_pairs(cfg, data, directions)
    limit = longest_in_batch(cfg, max_length)
    streams: dict[str, Stream] = {}
    for d in directions:
        real = data.pairs(cfg.train_subset, d)
        dictionaries = data.dictionaries[d.source], data.dictionaries[d.target]
        pairs: Stream = AnnealedPairs(
            f"{d} pairs", real, pseudo.get(d), dictionaries, annealing, limit
        )
        if cfg.joined_share or cfg.bpe_dropout:
            pairs = AugmentedPairs(pairs, cfg.joined_share, cfg.bpe_dropout, limit)
        streams[str(d)] = pairs
    return streams


def game_stream(
    cfg: DualTranslationConfig, data: DataFolder, direction: Direction, max_length: int, k: int
) -> Stream:
    """The sentences that the game is played on, each of which counts K times in a batch."""
    lang = direction.source
    if (sentences := data.monolingual(lang)) is None:
        logger.info(f"no monolingual {lang}: playing on the real pairs' side")
        sentences = data.pairs(cfg.train_subset, direction)[0]
    limit = longest_in_batch(cfg, max_length, k)
    return Stream.of_text(lang, sentences, data.dictionaries[lang], limit, weight=k)


def warn_if_unfinished(cfg: DualTranslationConfig, batches: int) -> None:
    """Say so if the run will end, at `batches` an epoch, before the pseudo pairs do."""
    annealing, epochs = annealing_of(cfg), cfg.max_epoch or math.inf
    if epochs < 0:  # the run has finished already
        return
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
