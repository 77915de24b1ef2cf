"""Corpus BLEU, through sacreBLEU with each language's tokenizer."""

from collections.abc import Sequence
from functools import cache

from sacrebleu.metrics import BLEU

from fairseq_dual.text.languages import likely_language

# What corpus BLEU is computed from. Each adds up over batches and ranks.
BLEU_STATISTICS = (
    "hypothesis_length",
    "reference_length",
    *(f"matched_{n}" for n in range(1, 5)),
    *(f"total_{n}" for n in range(1, 5)),
)


@cache
def _bleu(tokenizer: str) -> BLEU:
    return BLEU(tokenize=tokenizer, force=True)


def bleu_statistics(hypotheses: list[str], references: list[str], lang: str) -> list[int]:
    metric = _bleu(likely_language(lang, references).bleu_tokenizer)
    score = metric.corpus_score(hypotheses, [references])
    return [score.sys_len, score.ref_len, *score.counts, *score.totals]


def bleu_from_statistics(statistics: Sequence[int]) -> float:
    hypothesis_length, reference_length, *ngrams = statistics
    return BLEU.compute_bleu(
        ngrams[:4], ngrams[4:], hypothesis_length, reference_length, "exp"
    ).score
