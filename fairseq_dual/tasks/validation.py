"""What validation needs beyond the loss: the other direction's batch, and BLEU."""

from typing import Any

from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_statistics


def reversed_batch(batch: dict[str, Any]) -> dict[str, Any]:
    net_input, places = Sentences.targets_of(batch).as_net_input()
    order = places.argsort()
    target = Sentences(Sentences.sources_of(batch).tokens[order])
    return {
        "id": batch["id"][order],
        "nsentences": len(target),
        "ntokens": target.count,
        "net_input": net_input | {"prev_output_tokens": target.shifted},
        "target": target.tokens,
    }


def bleu_log(
    hypotheses: Sentences, references: Sentences, text: Detokenizer, lang: str
) -> dict[str, int]:
    statistics = bleu_statistics(
        list(map(text, hypotheses.tolist())), list(map(text.reference, references.tolist())), lang
    )
    return dict(zip(BLEU_STATISTICS, statistics, strict=True))
