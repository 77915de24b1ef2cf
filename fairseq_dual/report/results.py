"""A run's scores, as tables of text."""

from statistics import fmean
from typing import Any

import numpy as np

from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.scores import Scorer
from fairseq_dual.evaluation.significance import RESAMPLES, p_value, resampled_bleu
from fairseq_dual.report.run import BACK_TRANSLATION, Run, System
from fairseq_dual.text.languages import language

Table = list[list[str]]  # the first row is the head


class Results:
    def __init__(self, run: Run, tokenizer: str | None) -> None:
        self.run = run
        self.scorers = {
            d: Scorer(run.texts[d.target], tokenizer or language(d.target).bleu_tokenizer)
            for d in run.directions
        }
        self.outputs = {
            (system.name, d): run.translations(system, d)
            for system in run.systems
            for d in run.directions
        }
        self.bleu = {
            system.name: resampled_bleu(self._statistics(system)) for system in run.systems
        }

    def _statistics(self, system: System) -> list[Any]:
        return [
            np.array(scorer.statistics(lines))
            for direction, scorer in self.scorers.items()
            for lines in self.outputs[system.name, direction]
        ]

    @property
    def rivals(self) -> list[str]:
        """What each row is compared with: the first, and the best by back-translation alone."""
        controls = [name for name in BACK_TRANSLATION if name in self.bleu]
        best = sorted(controls, key=lambda name: self.bleu[name][0])[-1:]
        return list(dict.fromkeys([self.run.systems[0].name, *best]))

    def scores(self) -> Table:
        metrics = [f"{d} {metric}" for d in self.scorers for metric in ("BLEU", "chrF")]
        rows = [
            ["system", *metrics, "mean BLEU", *(f"over {r}" for r in self.rivals), "what it is"]
        ]
        for system in self.run.systems:
            name, seeds = system.name, len(system.folders)
            means = [
                fmean(
                    metric.corpus_score(x, scorer.references).score for x in self.outputs[name, d]
                )
                for d, scorer in self.scorers.items()
                for metric in (scorer.bleu, scorer.chrf)
            ]
            gains = [self._gain(name, rival) for rival in self.rivals]
            about = system.description + f" ({seeds} seeds)" * (seeds > 1)
            rows.append([name, *(f"{x:.1f}" for x in [*means, self.bleu[name][0]]), *gains, about])
        return rows

    def _gain(self, name: str, rival: str) -> str:
        ours, theirs = self.bleu[name], self.bleu[rival]
        return f"{ours[0] - theirs[0]:+.1f} (p = {p_value(ours, theirs):.3f})" * (name != rival)

    def by_length(self, direction: Direction) -> Table:
        scorer, sources = self.scorers[direction], self.run.texts[direction.source][0]
        rows = []
        for name in self.bleu:
            seeds = [scorer.by_length(lines, sources) for lines in self.outputs[name, direction]]
            buckets = zip(*seeds, strict=True)
            rows.append([name, *(f"{fmean(x['bleu'] for x in bucket):.1f}" for bucket in buckets)])
        head = [f"{bucket['words']} words ({bucket['sentences']:,})" for bucket in seeds[0]]
        return [[str(direction), *head], *rows]

    def notes(self) -> list[str]:
        """How the scores were made. Signatures exist once `scores` has run."""
        return [
            *(f"{d} BLEU: {scorer.bleu.get_signature()}" for d, scorer in self.scorers.items()),
            f"p: two-sided paired bootstrap of mean BLEU, on {RESAMPLES:,} resamples of the test "
            "set. It does not cover the luck of training.",
        ]
