"""A run's scores, as tables of text."""

from collections.abc import Sequence
from statistics import fmean

import numpy as np

from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.references import spelt_alike
from fairseq_dual.evaluation.scores import Scorer
from fairseq_dual.evaluation.significance import (
    RESAMPLES,
    Statistics,
    confidence_interval,
    mean_score,
    p_value,
    trials,
)
from fairseq_dual.report.run import BACK_TRANSLATION, Run
from fairseq_dual.text.languages import likely_language

Table = list[list[str]]  # the first row is the head


class Results:
    def __init__(self, run: Run, tokenizer: str | None) -> None:
        self.run, self.names = run, [system.name for system in run.systems]
        self.scorers: dict[Direction, Scorer] = {}
        # For each system and direction, each seed's.
        self.outputs: dict[tuple[str, Direction], list[list[str]]] = {}
        self.statistics: dict[tuple[str, Direction], list[Statistics]] = {}
        for d in run.directions:
            references = run.texts[d.target]
            about = likely_language(d.target, references[0])
            scorer = self.scorers[d] = Scorer(references, tokenizer or about.bleu_tokenizer)
            for system in run.systems:
                seeds = self.outputs[system.name, d] = [
                    spelt_alike(f"{system.name}, {d}", lines, references[0])
                    for lines in run.translations(system, d)
                ]
                self.statistics[system.name, d] = [scorer.statistics(scorer.bleu, x) for x in seeds]
        self.metric = scorer.bleu  # past the statistics, its tokenizer plays no part

    @property
    def rivals(self) -> list[str]:
        """What each row is compared with: the first, and the best by back-translation alone."""
        controls = [name for name in BACK_TRANSLATION if name in self.names]
        best = sorted(controls, key=lambda name: self._bleu(name, self.run.directions))[-1:]
        return list(dict.fromkeys([self.names[0], *best]))

    def scores(self) -> Table:
        both = self.run.directions
        metrics = [f"{d} {metric}" for d in both for metric in ("BLEU", "chrF")]
        rows = [["system", *metrics, "mean BLEU", *self._rival_heads(), "what it is"]]
        for system in self.run.systems:
            name, seeds = system.name, len(system.folders)
            means = [x for d in both for x in (self._bleu(name, [d]), self._chrf(name, d))]
            about = system.description + f" ({seeds} seeds)" * (seeds > 1)
            rows.append([name, *(f"{x:.1f}" for x in means), *self._judged(name, both), about])
        return rows

    def by_direction(self, direction: Direction) -> Table:
        """The figures of `fairseq-dual score --compare`."""
        head = [str(direction), "BLEU", *self._rival_heads()]
        return [head, *([name, *self._judged(name, [direction])] for name in self.names)]

    def by_length(self, direction: Direction) -> Table:
        scorer, sources = self.scorers[direction], self.run.texts[direction.source][0]
        rows = []
        for name in self.names:
            seeds = [scorer.by_length(lines, sources) for lines in self.outputs[name, direction]]
            buckets = zip(*seeds, strict=True)
            rows.append([name, *(f"{fmean(x['bleu'] for x in bucket):.1f}" for bucket in buckets)])
        head = [f"{bucket['words']} words ({bucket['sentences']:,})" for bucket in seeds[0]]
        return [[str(direction), *head], *rows]

    def notes(self) -> list[str]:
        """How the scores were made."""
        size = len(next(iter(self.outputs.values()))[0])
        return [
            *(f"{d} BLEU: {scorer.bleu.get_signature()}" for d, scorer in self.scorers.items()),
            f"±: the 95% interval of {RESAMPLES:,} resamples of the test set. p: sacreBLEU's "
            f"approximate randomization, {trials(size):,} trials. Neither covers the luck of "
            "training.",
        ]

    def _rival_heads(self) -> list[str]:
        return [f"over {rival}" for rival in self.rivals]

    def _judged(self, name: str, directions: Sequence[Direction]) -> list[str]:
        """Mean BLEU with its interval, then the gain over each rival."""
        bleu, ours = self._bleu(name, directions), self._pooled(name, directions)
        cells = [f"{bleu:.1f} ± {confidence_interval(self.metric, ours):.1f}"]
        for rival in self.rivals:
            if rival == name:
                cells.append("")
                continue
            p = p_value(self.metric, ours, self._pooled(rival, directions))
            cells.append(f"{bleu - self._bleu(rival, directions):+.1f} (p = {p:.4f})")
        return cells

    def _pooled(self, name: str, directions: Sequence[Direction]) -> Statistics:
        """Averaged over seeds, so that systems with different numbers of them can be paired."""
        return np.hstack([np.mean(self.statistics[name, d], axis=0) for d in directions])

    def _bleu(self, name: str, directions: Sequence[Direction]) -> float:
        return fmean(
            mean_score(self.metric, x) for d in directions for x in self.statistics[name, d]
        )

    def _chrf(self, name: str, direction: Direction) -> float:
        scorer, seeds = self.scorers[direction], self.outputs[name, direction]
        return fmean(scorer.chrf.corpus_score(lines, scorer.references).score for lines in seeds)
