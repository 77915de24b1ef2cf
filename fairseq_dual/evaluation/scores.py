"""Everything that `fairseq-dual score` reports."""

import math
from collections import defaultdict
from statistics import fmean
from typing import Any

from sacrebleu.metrics import BLEU, CHRF
from sacrebleu.significance import PairedTest

from fairseq_dual.evaluation.metrics import statistics_of
from fairseq_dual.text.escaping import escape
from fairseq_dual.text.words import count_words, split_words

_BUCKET, _BUCKETS = 10, 6  # 1-10 words, and so on, up to 51+
_RESAMPLES = 1000


class Scorer:
    """Scores against `references`: a list of lines for each reference translation."""

    def __init__(self, references: list[list[str]], tokenizer: str) -> None:
        self.references = references
        self.by_sentence = [list(versions) for versions in zip(*references, strict=True)]
        self.bleu, self.chrf = BLEU(tokenize=tokenizer, force=True), CHRF()
        self.smoothed = BLEU(tokenize=tokenizer, effective_order=True, force=True)

    def corpus(self, hypotheses: list[str]) -> dict[str, Any]:
        pairs = zip(hypotheses, self.by_sentence, strict=True)
        return {
            "bleu": self.bleu.corpus_score(hypotheses, self.references).score,
            "bleu_signature": str(self.bleu.get_signature()),
            "chrf": self.chrf.corpus_score(hypotheses, self.references).score,
            "chrf_signature": str(self.chrf.get_signature()),
            "sentence_bleu": fmean(self.smoothed.sentence_score(*pair).score for pair in pairs),
            "sentence_bleu_signature": str(self.smoothed.get_signature()),
            "char_bleu5_sbp": self.strict_character_bleu(hypotheses),
        }

    def statistics(self, hypotheses: list[str]) -> list[list[int]]:
        """What each sentence adds to BLEU's counts."""
        pairs = zip(hypotheses, self.by_sentence, strict=True)
        return [statistics_of(self.smoothed.sentence_score(*pair)) for pair in pairs]

    def strict_character_bleu(self, hypotheses: list[str]) -> float:
        """5-gram BLEU in which a long sentence can't make up for a short one."""
        metric = BLEU(tokenize="char", max_ngram_order=5, effective_order=True, force=True)
        rows = [metric.sentence_score(*p) for p in zip(hypotheses, self.by_sentence, strict=True)]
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
        systems: Any = [("other", other), ("this", hypotheses)]
        metrics = {"bleu": self.bleu, "chrf": self.chrf}
        _, results = PairedTest(systems, metrics, self.references, "bs", _RESAMPLES)()
        columns: list[Any] = [column for name, column in results.items() if name != "System"]
        comparison: dict[str, float] = {}
        for name, (theirs, ours) in zip(metrics, columns, strict=True):
            # sacreBLEU counts strictly larger differences, so it finds equal systems to differ.
            p = 1.0 if theirs.score == ours.score else float(ours.p_value)
            comparison |= {name: float(theirs.score), f"{name}_p": p}
        return comparison
