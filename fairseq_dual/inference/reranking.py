"""Choosing among the n best with the reverse translator and the language model."""

from dataclasses import astuple, dataclass, replace
from itertools import product

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.evaluation.metrics import bleu_from_statistics
from fairseq_dual.models.language_model import LanguageModel
from fairseq_dual.models.scoring import score
from fairseq_dual.models.transformer import Module
from fairseq_dual.models.translators import inference
from fairseq_dual.search.choice import build_search
from fairseq_dual.search.types import SearchOptions

NBEST = 8


@dataclass(frozen=True)
class RerankWeights:
    """Of the features, beside 1 for the forward log-probability a token."""

    reverse: float = 0.0  # log P(source | hypothesis), a token
    fluency: float = 0.0  # log P(hypothesis), a token
    length: float = 0.0  # hypothesis tokens for each source token

    def choose(self, features: NDArray[np.float32]) -> NDArray[np.int64]:
        """The best hypothesis for features [..., K, 4]."""
        return (features @ np.array([1.0, *astuple(self)])).argmax(axis=-1)


@dataclass(frozen=True)
class NBest:
    hypotheses: list[list[int]]
    features: NDArray[np.float32]  # [K, 4]


class Reranker:
    """Called on a batch, it gives each sentence's n best with their features."""

    def __init__(
        self, forward: Module, reverse: Module, judge: LanguageModel | None, options: SearchOptions
    ) -> None:
        limit = min(*reverse.max_positions(), judge.max_length if judge else options.max_length)
        self.search = build_search(forward, replace(options, max_length=limit))
        self.reverse, self.judge = reverse, judge

    def __call__(self, source: Sentences) -> list[NBest]:
        found = self.search(source)
        k = found.tokens.size(1)
        hypotheses, sources = found.sentences, source.repeat(k)
        forward = found.token_scores.sum(dim=2).where(found.scores.isfinite(), -torch.inf).flatten()
        with inference():
            reverse = score(self.reverse, hypotheses, sources).log_probs
            like: Tensor = next(self.reverse.parameters())
            fluency = self.judge.log_probs(hypotheses, like) if self.judge else reverse * 0
        columns = [
            forward / hypotheses.lengths,
            reverse / sources.lengths,
            fluency / hypotheses.lengths,
            hypotheses.lengths / sources.lengths,
        ]
        features, rows = (
            torch.stack(columns, dim=1).view(-1, k, 4).cpu().numpy(),
            hypotheses.tolist(),
        )
        return [NBest(rows[n * k : (n + 1) * k], features[n]) for n in range(len(source))]


def tune(
    features: NDArray[np.float32], statistics: NDArray[np.int64]
) -> tuple[RerankWeights, float, float]:
    """The weights with the best BLEU, given each hypothesis's statistics [N, K, 10].

    Also returns BLEU without and with them. The grid is coarse, so as not to overfit.
    """

    def bleu(weights: RerankWeights) -> float:
        chosen = statistics[np.arange(len(features)), weights.choose(features)]
        return bleu_from_statistics(chosen.sum(axis=0).tolist())

    grid = product(
        (0, 0.25, 0.5, 0.75, 1, 1.5, 2), (0, 0.1, 0.2, 0.3, 0.5, 0.8), (0, -0.5, 0.5, 1, 2)
    )
    best = max((RerankWeights(*point) for point in grid), key=bleu)
    return best, bleu(RerankWeights()), bleu(best)
