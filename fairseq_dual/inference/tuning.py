"""Choosing a direction's settings on valid, through the same steps that `translate` takes."""

from copy import copy
from dataclasses import replace
from functools import cache
from itertools import chain, islice, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from sacrebleu import sentence_chrf

from fairseq_dual.evaluation.metrics import bleu_from_statistics, bleu_statistics
from fairseq_dual.inference.candidates import Candidate, Candidates
from fairseq_dual.inference.confidence import ConfidenceWeights, evidence_of
from fairseq_dual.inference.engine import Engine, end_penalty_share
from fairseq_dual.inference.reranking import NBEST, RerankWeights, features_of
from fairseq_dual.inference.settings import Settings
from fairseq_dual.inference.translator import Request, Translator, translated

_END_PENALTIES = (-2.0, 10.0)  # the least and the most
_FIRST_SLOPE = 0.07  # of the length ratio, for each nat of end penalty
_NEAR = 0.02  # a length ratio so near to 1 is right
_REPEAT_PENALTIES = 1.5, 0.1  # the weak one is for text in which symbols do repeat
_NOISE = 0.3  # BLEU
_LEAST_LINES = 500  # fewer can't show that a shortcut is harmless
_NARROW_BEAMS = 2, 3
# Coarse, so as not to overfit.
_RERANK_GRID = (0, 0.25, 0.5, 0.75, 1, 1.5, 2), (0, 0.1, 0.2, 0.3, 0.5, 0.8), (0, -0.5, 0.5, 1, 2)


class Trial(NamedTuple):
    settings: Settings
    found: list[list[Candidates]]
    bleu: float
    ratio: float  # of the translations' length to the references', where the end penalty acts


class Tuner:
    def __init__(self, translator: Translator, sources: list[str], references: list[str]) -> None:
        self.translator, self.references = translator, references
        self.lines = list(map(translator.reader, sources))
        self._statistics = cache(self._count)

    def using(self, engine: Engine) -> "Tuner":
        other = copy(self)
        other.translator = replace(self.translator, engine=engine)
        return other

    def penalties(self) -> Trial:
        strong, weak = _REPEAT_PENALTIES
        best = self._right_length(replace(self.translator.settings, repeat_penalty=strong))
        other = replace(best.settings, repeat_penalty=weak)
        return self._right_length(other) if self._try(other).bleu > best.bleu + _NOISE else best

    def holds(self, settings: Settings, full: Trial, loss: float = _NOISE) -> bool:
        """Whether a shortcut keeps the length of the `full` search, and its BLEU but for `loss`."""
        if len(self.lines) < _LEAST_LINES:
            return False
        trial = self._try(settings)
        is_as_long = abs(trial.ratio - 1) <= abs(full.ratio - 1) + _NEAR
        return is_as_long and trial.bleu >= full.bleu - loss

    def narrowed(self, full: Trial) -> Settings:
        narrow = (replace(full.settings, beam=beam) for beam in _NARROW_BEAMS)
        # Half of int8's allowance, as it saves less than half as much time.
        return next((x for x in narrow if self.holds(x, full, _NOISE / 2)), full.settings)

    def weighted(self, settings: Settings) -> Settings:
        """With weights for reranking and confidence."""
        trial, (weights, reranked) = self._try(settings), self._rerank_weights(settings)
        return replace(
            settings,
            rerank=weights,
            confidence=self._confidence_weights(trial.found),
            valid_bleu=(round(trial.bleu, 2), round(reranked, 2)),
        )

    def _right_length(self, settings: Settings) -> Trial:
        """The end penalty at which translations are as long as references, by secants."""
        trials, slope = [self._try(settings)], _FIRST_SLOPE
        while abs((last := trials[-1]).ratio - 1) > _NEAR and len(trials) < 5:
            then = last.settings.end_penalty
            now = round(float(np.clip(then + (1 - last.ratio) / slope, *_END_PENALTIES)), 2)
            if now == then:
                break
            trials.append(self._try(replace(settings, end_penalty=now)))
            slope = max((trials[-1].ratio - last.ratio) / (now - then), _FIRST_SLOPE / 4)
        # Length is not worth any price.
        sound = [trial for trial in trials if trial.bleu >= trials[0].bleu - _NOISE]
        return min(sound, key=lambda trial: abs(trial.ratio - 1))

    def _try(self, settings: Settings) -> Trial:
        found = self.translator.search(self.lines, Request(settings.decoding(settings.beam)))
        rows = self._rows([own[0] for lists in found for own in lists])
        steered = [any(end_penalty_share(own[0].source or []) for own in lists) for lists in found]
        written, wanted = rows[steered, :2].sum(axis=0)
        return Trial(settings, found, _bleu(rows), written / wanted if wanted else 1.0)

    def _rerank_weights(self, settings: Settings) -> tuple[RerankWeights, float]:
        translator, request = self.translator, Request(settings.decoding(NBEST), nbest=2 * NBEST)
        lists = list(chain.from_iterable(translator.search(self.lines, request)))
        lists = [[x for x in own if x.faults == own[0].faults] for own in lists]
        features = features_of(translator.engine, translator.direction, lists)
        table = np.zeros((len(lists), NBEST, 4))  # each candidate's score, then its features
        table[..., 0] = -np.inf
        for row, own, theirs in zip(table, lists, features, strict=True):
            row[: len(own)] = [(x.score, *f) for x, f in zip(own, theirs, strict=True)]

        def bleu(weights: tuple[float, ...]) -> float:
            places = (table @ np.array([1, *weights])).argmax(axis=1)
            return _bleu(self._rows(list(map(list.__getitem__, lists, places))))

        best = max(product(*_RERANK_GRID), key=bleu)
        return RerankWeights(*best), bleu(best)

    def _confidence_weights(self, found: list[list[Candidates]]) -> ConfidenceWeights:
        translator, chosen = self.translator, translated(found)
        evidence = evidence_of(translator.engine, translator.direction, list(chosen.values()))
        texts = {n: translator.text(self.lines[n], own) for n, own in chosen.items()}
        chrf = [sentence_chrf(text, [self.references[n]]).score for n, text in texts.items()]
        return translator.settings.confidence.fitted(evidence, np.array(chrf) / 100)

    def _rows(self, chosen: list[Candidate]) -> NDArray[np.int64]:
        """Each line's BLEU statistics, given a candidate for each sentence of each line."""
        texts = (x.text for x in chosen)
        each = (tuple(islice(texts, len(line.sentences))) for line in self.lines)
        return np.array(list(map(self._statistics, range(len(self.lines)), each)))

    def _count(self, n: int, texts: tuple[str, ...]) -> list[int]:
        text = self.translator.text(self.lines[n], list(map(Candidate, texts)))
        return bleu_statistics([text], [self.references[n]], self.translator.direction.target)


def _bleu(rows: NDArray[np.int64]) -> float:
    return bleu_from_statistics(rows.sum(axis=0).tolist())
