"""Choosing among the n best with the reverse translator and the language model."""

from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from fairseq_dual.direction import Direction
from fairseq_dual.inference.candidates import Candidates
from fairseq_dual.inference.engine import Engine

NBEST = 8


class Features(NamedTuple):
    reverse: float = 0.0  # log P(source | hypothesis), a token
    fluency: float = 0.0  # log P(hypothesis), a token
    length: float = 0.0  # hypothesis tokens for each source token


@dataclass(frozen=True)
class RerankWeights:
    """Of the features, beside 1 for the search's score."""

    reverse: float = 0.0
    fluency: float = 0.0
    length: float = 0.0

    def gain(self, of: Features) -> float:
        return self.reverse * of.reverse + self.fluency * of.fluency + self.length * of.length

    def reranked(self, candidates: Candidates, features: list[Features]) -> Candidates:
        pairs = zip(candidates, features, strict=True)
        return sorted(
            (replace(x, score=x.score + self.gain(f)) for x, f in pairs), key=lambda x: x.rank
        )


def features_of(
    engine: Engine, direction: Direction, lists: list[Candidates]
) -> list[list[Features]]:
    pairs = [(x.source, x.target) for own in lists for x in own if x.source and x.target]
    sources, targets = [s for s, _ in pairs], [t for _, t in pairs]
    reverse = engine.log_probs(direction.reverse, targets, sources)
    fluency = engine.fluency(direction.target, targets)
    features = (
        Features(r / len(s), f / len(t), len(t) / len(s))
        for s, t, r, f in zip(sources, targets, reverse, fluency, strict=True)
    )
    return [list(islice(features, len(own))) if own[0].source else [Features()] for own in lists]
