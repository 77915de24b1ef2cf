"""A run's scores on one test set."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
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
from fairseq_dual.report.run import BACK_TRANSLATION, Run, exported_bleu
from fairseq_dual.text.languages import likely_language

Table = list[list[str]]  # the first row is the head


@dataclass(frozen=True)
class Gain:
    bleu: float
    p: float


@dataclass(frozen=True)
class Judged:
    bleu: float
    interval: float  # half the width of the 95% one
    over: dict[str, Gain]  # each rival

    def cells(self, rivals: list[str]) -> list[str]:
        gains = {name: f"{x.bleu:+.1f} (p = {x.p:.4f})" for name, x in self.over.items()}
        return [f"{self.bleu:.1f} ± {self.interval:.1f}", *(gains.get(x, "") for x in rivals)]


@dataclass(frozen=True)
class Row:
    name: str
    description: str
    seeds: int
    valid_bleu: float | None  # of its exported model
    mean: Judged
    directions: dict[str, Judged]
    chrf: dict[str, float]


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
        earlier = self.names[:-1]
        controls = [name for name in BACK_TRANSLATION if name in earlier]
        best = sorted(controls, key=lambda name: self._bleu(name, self.run.directions))[-1:]
        return list(dict.fromkeys([*earlier[:1], *best]))

    @cached_property
    def rows(self) -> list[Row]:
        both = self.run.directions
        return [
            Row(
                system.name,
                system.description,
                len(system.folders),
                exported_bleu(system.folders[0] / "model"),
                self._judged(system.name, both),
                {str(d): self._judged(system.name, [d]) for d in both},
                {str(d): self._chrf(system.name, d) for d in both},
            )
            for system in self.run.systems
        ]

    def scores(self) -> Table:
        metrics = [f"{d} {metric}" for d in self.run.directions for metric in ("BLEU", "chrF")]
        table = [["system", *metrics, "mean BLEU", *self._rival_heads(), "valid", "what it is"]]
        for row in self.rows:
            means = [f"{x:.1f}" for d in row.chrf for x in (row.directions[d].bleu, row.chrf[d])]
            valid = "" if row.valid_bleu is None else f"{row.valid_bleu:.1f}"
            about = row.description + f" ({row.seeds} seeds)" * (row.seeds > 1)
            about += " (the run's model)" * (row.name == self.run.chosen)
            table.append([row.name, *means, *row.mean.cells(self.rivals), valid, about.strip()])
        return table

    def by_direction(self, direction: Direction) -> Table:
        """The figures of `fairseq-dual score --compare`."""
        rows = ([x.name, *x.directions[str(direction)].cells(self.rivals)] for x in self.rows)
        return [[str(direction), "BLEU", *self._rival_heads()], *rows]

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
            f"±: the 95% interval of {RESAMPLES:,} resamples of the lines. p: sacreBLEU's "
            f"approximate randomization, {trials(size):,} trials. Neither covers the luck of "
            "training.",
            "valid: mean BLEU on the valid pairs that `export` tuned on. It picks the model.",
            *["With no test set, all scores are of valid, and so a little high."]
            * (self.run.split == "valid"),
        ]

    def _rival_heads(self) -> list[str]:
        return [f"over {rival}" for rival in self.rivals]

    def _judged(self, name: str, directions: Sequence[Direction]) -> Judged:
        bleu, ours = self._bleu(name, directions), self._pooled(name, directions)
        over = {
            rival: Gain(
                bleu - self._bleu(rival, directions),
                p_value(self.metric, ours, self._pooled(rival, directions)),
            )
            for rival in self.rivals
            if rival != name
        }
        return Judged(bleu, confidence_interval(self.metric, ours), over)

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
