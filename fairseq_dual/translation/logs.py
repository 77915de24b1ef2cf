"""What training and validation log for each direction."""

import math
from statistics import fmean

from fairseq.logging import metrics

from fairseq_dual.evaluation.metrics import BLEU_STATISTICS
from fairseq_dual.training.logs import Log, log_counts, logged_bleu, total

_MIX = ("real_pairs", "pseudo_pairs")
_REWARDS = ("r1", "r2", "reward")
_PER_HYPOTHESIS = (*_REWARDS, "length_ratio", "copy_rate", "repetition_rate")
_SIZES = ("sample_size", "ntokens", "nsentences", "hypotheses")
TRAINING_KEYS = ("loss", "nll_loss", *_SIZES, *_MIX, *_PER_HYPOTHESIS)


def game_means(steps: list[Log]) -> dict[str, float]:
    """Over one direction's hypotheses; empty if there were none."""
    if not (count := total(steps, "hypotheses")):
        return {}
    means = {name: total(steps, name) / count for name in _PER_HYPOTHESIS}
    # A reward of exactly 0 is one that the options made it needless to compute.
    return {name: mean for name, mean in means.items() if mean or name not in _REWARDS}


def report(direction: str, steps: list[Log], averaged: list[str]) -> None:
    """The direction's values under its name, and plain `bleu` as the mean of `averaged`."""
    if size := total(steps, "sample_size"):
        bits = total(steps, "loss") / size / math.log(2)
        metrics.log_scalar(f"loss_{direction}", bits, size, round=3)
    for name in filter(steps[0].__contains__, _MIX):
        metrics.log_scalar_sum(name, int(total(steps, name)))
    for name, mean in game_means(steps).items():
        metrics.log_scalar(f"{name}_{direction}", mean, total(steps, "hypotheses"), round=3)
    if BLEU_STATISTICS[0] in steps[0]:
        log_counts(steps, BLEU_STATISTICS, direction)
        metrics.log_derived(f"bleu_{direction}", lambda x: round(logged_bleu(x, direction), 2))
        metrics.log_derived("bleu", lambda x: round(fmean(logged_bleu(x, d) for d in averaged), 2))
