"""What training and validation log. A step's values are keyed "direction/name"."""

import math
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from statistics import fmean
from typing import Any

from fairseq.logging import metrics

from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_from_statistics

Log = dict[str, Any]

MIX = ("real_pairs", "pseudo_pairs")
_REWARDS = ("r1", "r2", "reward")
_PER_HYPOTHESIS = (*_REWARDS, "length_ratio", "copy_rate", "repetition_rate")
# Ranks sum their logs key by key, so each must hold the same keys, in the same order.
_TOTALS = ("loss", "nll_loss", "sample_size", "ntokens", "nsentences", "hypotheses")
GAME_KEYS = (*_TOTALS, *MIX, *_PER_HYPOTHESIS)


def add(log: Log, direction: Direction, values: Log) -> None:
    for name, value in values.items():
        key = f"{direction}/{name}"
        log[key] = log[key] + value if key in log else value


def by_direction(logs: list[Log]) -> dict[str, list[Log]]:
    split: dict[str, list[Log]] = defaultdict(lambda: [{} for _ in logs])
    for step, log in enumerate(logs):
        for key, value in log.items():
            direction, _, name = key.partition("/")
            split[direction][step][name] = value
    return split


def report(direction: str, logs: list[Log]) -> None:
    def total(name: str) -> float:
        return float(sum(log.get(name, 0) for log in logs))

    if size := total("sample_size"):
        metrics.log_scalar(f"loss_{direction}", total("loss") / size / math.log(2), size, round=3)
    for name in MIX:
        if name in logs[0]:
            metrics.log_scalar_sum(name, int(total(name)))
    if count := total("hypotheses"):
        for name in _PER_HYPOTHESIS:
            # Rewards are negative, unless the options made it needless to compute them.
            if (value := total(name)) or name not in _REWARDS:
                metrics.log_scalar(f"{name}_{direction}", value / count, count, round=3)
    if BLEU_STATISTICS[0] in logs[0]:
        for name in BLEU_STATISTICS:
            metrics.log_scalar_sum(f"_{direction}/{name}", int(total(name)))
        metrics.log_derived(f"bleu_{direction}", mean_bleu([direction]))


def mean_bleu(directions: list[str]) -> Callable[[Any], float]:
    return partial(_mean_bleu, directions)


def _mean_bleu(directions: list[str], meters: Any) -> float:
    statistics = ([meters[f"_{d}/{name}"].sum for name in BLEU_STATISTICS] for d in directions)
    return round(fmean(map(bleu_from_statistics, statistics)), 2)
