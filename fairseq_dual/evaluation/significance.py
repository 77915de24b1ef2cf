"""Whether two systems differ in BLEU averaged over directions and seeds."""

from statistics import fmean

import numpy as np
from numpy.typing import NDArray

from fairseq_dual.evaluation.metrics import bleu_from_statistics

RESAMPLES = 1000


def resampled_bleu(outputs: list[NDArray[np.int64]]) -> NDArray[np.float64]:
    """The mean BLEU of outputs [sentences, 10] on the test set, then on each resample of it.

    Every call draws the same resamples, so the results of two systems are paired.
    """
    rng, size = np.random.default_rng(12345), len(outputs[0])
    statistics = np.stack(outputs).astype(np.float64)

    def bleu(counts: NDArray[np.int64]) -> float:
        totals = (counts @ statistics).astype(np.int64).tolist()
        return fmean(map(bleu_from_statistics, totals))

    draws = (np.bincount(rng.integers(size, size=size), minlength=size) for _ in range(RESAMPLES))
    return np.array([bleu(np.ones(size, dtype=np.int64)), *map(bleu, draws)])


def p_value(ours: NDArray[np.float64], theirs: NDArray[np.float64]) -> float:
    """How often chance gives so large a difference either way: a paired bootstrap test."""
    observed, resampled = np.split(ours - theirs, [1])
    extreme = np.abs(resampled - resampled.mean()) >= np.abs(observed)
    return (int(extreme.sum()) + 1) / (len(resampled) + 1)
