"""How good a translation probably is: an estimate of its chrF, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np
from numpy.typing import NDArray

from fairseq_dual.direction import Direction
from fairseq_dual.inference.candidates import Candidate
from fairseq_dual.inference.engine import Engine

Array = NDArray[np.float64]
_RIDGE = 2.0  # keeps the weights near the defaults, where valid says little


@dataclass(frozen=True)
class ConfidenceWeights:
    """Of a logistic model's evidence. The defaults are typical of small Transformers."""

    bias: float = 0.15
    forward: float = 0.8  # log P(translation | source), a token
    reverse: float = 0.25  # log P(source | translation), a token
    length: float = 0.2  # log of the source's tokens
    ratio: float = 0.25  # log of the translation's tokens for each of them
    faults: float = 0.0

    def confidence(self, evidence: Array) -> Array:
        """For evidence [..., 6]."""
        return 0.5 + 0.5 * np.tanh(evidence @ np.array(astuple(self)) / 2)

    def fitted(self, evidence: Array, chrf: Array) -> "ConfidenceWeights":
        """By Newton's method, to lines' evidence [N, 6] and their chrF [N] from 0 to 1."""
        prior, weights = np.array(astuple(self)), np.zeros(evidence.shape[1])
        for _ in range(20):
            p = ConfidenceWeights(*weights).confidence(evidence)
            gradient = evidence.T @ (p - chrf) + _RIDGE * (weights - prior)
            curvature = (evidence.T * p * (1 - p)) @ evidence + _RIDGE * np.eye(len(prior))
            weights -= np.linalg.solve(curvature, gradient)
        return ConfidenceWeights(*weights.round(4).tolist())


def evidence_of(engine: Engine, direction: Direction, lines: list[list[Candidate]]) -> Array:
    """[N, 6], for each line's chosen translations of its sentences. Each line has one at least."""
    rows = [(n, x) for n, line in enumerate(lines) for x in line if x.source]
    sources, targets = [x.source or [] for _, x in rows], [x.target or [] for _, x in rows]
    columns: list[Sequence[float]] = [
        [1] * len(rows),
        engine.log_probs(direction, sources, targets),
        engine.log_probs(direction.reverse, targets, sources),
        list(map(len, sources)),
        list(map(len, targets)),
        [x.faults for _, x in rows],
    ]
    numbers = np.array([n for n, _ in rows], dtype=np.int64)
    count, forward, reverse, read, written, faults = (np.bincount(numbers, x) for x in columns)
    evidence = [forward / written, reverse / read, np.log(read / count), np.log(written / read)]
    return np.stack([count / count, *evidence, faults / count], axis=1)
