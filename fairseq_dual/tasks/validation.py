"""What validation needs beyond the loss: the other direction's batch, and BLEU."""

from typing import Any

from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_statistics
from fairseq_dual.models.transformer import Module
from fairseq_dual.search.choice import Searches
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.tasks.config import DualTranslationConfig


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


class BleuCounter:
    """Translates a batch, and counts the n-grams of its detokenised text."""

    def __init__(self, data: DataFolder, cfg: DualTranslationConfig) -> None:
        self.data, self.beam = data, cfg.eval_beam
        self.searches = Searches(cuda_graphs=not cfg.no_cuda_graphs)
        self.texts = {
            lang: Detokenizer(data, lang, cfg.eval_bleu_remove_bpe) for lang in data.dictionaries
        }

    def __call__(
        self, model: Module, direction: Direction, batch: dict[str, Any]
    ) -> dict[str, int]:
        options = SearchOptions(self.beam, max_len_a=self.data.length_limit(direction))
        found = self.searches(model, options)(Sentences.sources_of(batch)).best
        text = self.texts[direction.target]
        hypotheses = list(map(text, found.tolist()))
        references = list(map(text.reference, Sentences.targets_of(batch).tolist()))
        statistics = bleu_statistics(hypotheses, references, direction.target)
        return dict(zip(BLEU_STATISTICS, statistics, strict=True))
