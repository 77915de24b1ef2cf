"""How far to trust a score: its confidence interval, and sacreBLEU's paired test.

Both take statistics [sentences, directions, counts], and judge the mean over directions.
"""

from statistics import fmean
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sacrebleu.metrics.base import Metric, Score, Signature
from sacrebleu.significance import PairedTest, estimate_ci

Statistics = NDArray[np.float64]

RESAMPLES = 1000
_SEED = 12345  # sacreBLEU's


def trials(sentences: int) -> int:
    """sacreBLEU's 10,000, but fewer for huge test sets: it holds them all in memory."""
    return min(10_000, max(1000, 50_000_000 // sentences))


def mean_score(metric: Metric, statistics: Statistics) -> float:
    totals = statistics.sum(axis=0).tolist()
    return fmean(metric._compute_score_from_stats(own).score for own in totals)


def confidence_interval(metric: Metric, statistics: Statistics) -> float:
    """Half the width of the 95% interval, from the resamples that sacreBLEU would draw."""
    rng, size = np.random.default_rng(_SEED), len(statistics)
    draws = (np.bincount(rng.choice(size, size), minlength=size) for _ in range(RESAMPLES))
    scores = [mean_score(metric, np.tensordot(x[None], statistics, axes=1)) for x in draws]
    return float(estimate_ci(np.array(scores))[1])


def p_value(metric: Metric, ours: Statistics, theirs: Statistics) -> float:
    """By approximate randomization: how often swapping sentences gives so large a gap."""
    systems: Any = [("", x.reshape(len(x), -1)) for x in (theirs, ours)]
    metrics: Any = {"mean": _Counted(metric, directions=ours.shape[1])}
    results: Any = PairedTest(systems, metrics, None, "ar", trials(len(ours)))()[1]
    # sacreBLEU leaves out the trials that swap all or none of the sentences that differ, and so
    # finds a difference in one sentence significant.
    differing = int((ours != theirs).any(axis=(1, 2)).sum())
    return min(1.0, results["mean"][1].p_value + 2.0 ** (1 - differing))


class _Counted:
    """A metric as `PairedTest` calls it, for systems that are given as their statistics."""

    def __init__(self, metric: Metric, directions: int) -> None:
        self.metric, self.directions = metric, directions

    def get_signature(self) -> Signature:
        return self.metric.get_signature()

    def _extract_corpus_statistics(self, rows: Statistics, references: None) -> Statistics:
        return rows

    def _aggregate_and_compute(self, rows: Statistics) -> Score:
        return Score("mean", mean_score(self.metric, rows.reshape(len(rows), self.directions, -1)))
