"""Everything that `fairseq-dual score` reports."""

import math
from collections import defaultdict
from statistics import fmean
from typing import Any

import numpy as np
from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.metrics.base import Metric

from fairseq_dual.evaluation.references import composed
from fairseq_dual.evaluation.significance import (
    Statistics,
    confidence_interval,
    mean_score,
    p_value,
)
from fairseq_dual.text.escaping import escape
from fairseq_dual.text.words import count_words, split_words

_BUCKET, _BUCKETS = 10, 6  # 1-10 words, and so on, up to 51+
# As CWMT's scorer folds Chinese text: full-width forms to ASCII, and one kind of middle dot.
_HALF_WIDTH = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F)} | {0x3000: 0x20, 0x2022: 0xB7}


class Scorer:
    """Scores against `references`: a list of lines for each reference translation."""

    def __init__(self, references: list[list[str]], tokenizer: str) -> None:
        self.references = list(map(composed, references))
        self.by_sentence = [list(versions) for versions in zip(*self.references, strict=True)]
        self.bleu, self.chrf = BLEU(tokenize=tokenizer, force=True), CHRF()
        self.smoothed = BLEU(tokenize=tokenizer, effective_order=True, force=True)
        self.metrics: dict[str, Metric] = {"bleu": self.bleu, "chrf": self.chrf}

    def corpus(self, hypotheses: list[str]) -> dict[str, Any]:
        result: dict[str, Any] = {}
        for name, metric in self.metrics.items():
            result |= _estimate(name, metric, self.statistics(metric, hypotheses))
            result[f"{name}_signature"] = str(metric.get_signature())
        pairs = list(zip(hypotheses, self.by_sentence, strict=True))
        # A line that is blank in every file is no sentence.
        pairs = [(x, own) for x, own in pairs if "".join([x, *own]).strip()] or pairs
        return result | {
            "sentence_bleu": fmean(self.smoothed.sentence_score(*pair).score for pair in pairs),
            "sentence_bleu_signature": str(self.smoothed.get_signature()),
            "char_bleu5_sbp": self.strict_character_bleu(hypotheses),
        }

    def statistics(self, metric: Metric, hypotheses: list[str]) -> Statistics:
        """What each sentence adds to the metric's counts, [sentences, 1, counts]."""
        rows = metric._extract_corpus_statistics(hypotheses, self.references)
        return np.array(rows, dtype=np.float64)[:, None]

    def strict_character_bleu(self, hypotheses: list[str]) -> float:
        """5-gram BLEU in which a long sentence can't make up for a short one."""
        metric = BLEU(tokenize="char", max_ngram_order=5, effective_order=True, force=True)
        rows = [
            metric.sentence_score(_folded(hypothesis), list(map(_folded, references)))
            for hypothesis, references in zip(hypotheses, self.by_sentence, strict=True)
        ]
        matched = [sum(row.counts[n] for row in rows) for n in range(5)]
        totals = [sum(row.totals[n] for row in rows) for n in range(5)]
        if not all(matched):
            return 0.0
        credited = sum(min(row.sys_len, row.ref_len) for row in rows)
        penalty = 1 - sum(row.ref_len for row in rows) / credited
        precision = fmean(math.log(m / total) for m, total in zip(matched, totals, strict=True))
        return 100 * math.exp(penalty + precision)

    def by_length(self, hypotheses: list[str], sources: list[str]) -> list[dict[str, Any]]:
        buckets = defaultdict(list)
        for row, source in enumerate(sources):
            words = max(1, count_words(split_words(escape(source))))
            buckets[min((words - 1) // _BUCKET, _BUCKETS - 1)].append(row)
        results = []
        for bucket, rows in sorted(buckets.items()):
            own, *references = (
                [lines[row] for row in rows] for lines in [hypotheses, *self.references]
            )
            end = "+" if bucket == _BUCKETS - 1 else f"-{(bucket + 1) * _BUCKET}"
            bleu = self.bleu.corpus_score(own, references).score
            results.append(
                {"words": f"{bucket * _BUCKET + 1}{end}", "sentences": len(rows), "bleu": bleu}
            )
        return results

    def compare(self, hypotheses: list[str], other: list[str]) -> dict[str, float]:
        """The other system's scores, and how likely so large a difference is by chance."""
        comparison: dict[str, float] = {}
        for name, metric in self.metrics.items():
            ours, theirs = (self.statistics(metric, lines) for lines in (hypotheses, other))
            comparison |= _estimate(name, metric, theirs)
            comparison[f"{name}_p"] = p_value(metric, ours, theirs)
        return comparison


def _estimate(name: str, metric: Metric, statistics: Statistics) -> dict[str, float]:
    interval = confidence_interval(metric, statistics)
    return {name: mean_score(metric, statistics), f"{name}_ci": interval}


def _folded(text: str) -> str:
    return text.translate(_HALF_WIDTH).lower()
