"""What training and validation log. A step's values are keyed "direction/name"."""

import math
from collections import defaultdict
from functools import partial
from statistics import fmean
from typing import Any

from fairseq.logging import metrics

from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_from_statistics

Log = dict[str, Any]
Member = Direction | str  # of a team: a translator, or a model by its name

MIX = ("real_pairs", "pseudo_pairs")
_REWARDS = ("r1", "r2", "reward")
_PER_HYPOTHESIS = (*_REWARDS, "length_ratio", "copy_rate", "repetition_rate")
SUPERVISED_KEYS = ("loss", "nll_loss", "sample_size", "ntokens", "nsentences", *MIX)
GAME_KEYS = (*SUPERVISED_KEYS, "hypotheses", *_PER_HYPOTHESIS)


def add(log: Log, member: Member, values: Log) -> None:
    for name, value in values.items():
        key = f"{member}/{name}"
        log[key] = log[key] + value if key in log else value


def by_direction(logs: list[Log]) -> dict[str, list[Log]]:
    split: dict[str, list[Log]] = defaultdict(lambda: [{} for _ in logs])
    for step, log in enumerate(logs):
        for key, value in log.items():
            direction, _, name = key.partition("/")
            split[direction][step][name] = value
    return split


def total(logs: list[Log], name: str) -> float:
    return float(sum(log.get(name, 0) for log in logs))


def game_means(logs: list[Log]) -> dict[str, float]:
    """Over one direction's hypotheses; empty if there were none."""
    if not (count := total(logs, "hypotheses")):
        return {}
    means = {name: total(logs, name) / count for name in _PER_HYPOTHESIS}
    # Rewards are negative, unless the options made it needless to compute them.
    return {name: mean for name, mean in means.items() if mean or name not in _REWARDS}


def report(split: dict[str, list[Log]], chosen: list[str]) -> None:
    """Each direction's values under its name, and plain `bleu` as the mean of the chosen."""
    for direction, logs in split.items():
        if size := total(logs, "sample_size"):
            bits = total(logs, "loss") / size / math.log(2)
            metrics.log_scalar(f"loss_{direction}", bits, size, round=3)
        for name in MIX:
            if name in logs[0]:
                metrics.log_scalar_sum(name, int(total(logs, name)))
        for name, mean in game_means(logs).items():
            metrics.log_scalar(f"{name}_{direction}", mean, total(logs, "hypotheses"), round=3)
        if BLEU_STATISTICS[0] in logs[0]:
            for name in BLEU_STATISTICS:
                metrics.log_scalar_sum(f"_{direction}/{name}", int(total(logs, name)))
            metrics.log_derived(f"bleu_{direction}", partial(_mean_bleu, [direction]))
            metrics.log_derived("bleu", partial(_mean_bleu, chosen))


def _mean_bleu(directions: list[str], meters: Any) -> float:
    statistics = ([meters[f"_{d}/{name}"].sum for name in BLEU_STATISTICS] for d in directions)
    return round(fmean(map(bleu_from_statistics, statistics)), 2)
