"""What validation needs beyond the loss: the other direction's batch, and BLEU."""

from typing import Any

import numpy as np

from fairseq_dual.compat.training import run_of
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.folder import DataFolder, Pairs
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_statistics
from fairseq_dual.models.transformer import Module
from fairseq_dual.search.choice import Searches
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.tasks.config import DualTranslationConfig, TaskConfig


def require_validatable(cfg: TaskConfig, split: str, pairs: Pairs, limit: int) -> None:
    """Some builds of fairseq find a pair too long only at the first validation, hours in."""
    lengths = np.maximum(pairs[0].sizes, pairs[1].sizes)
    if run_of(cfg).dataset.skip_invalid_size_inputs_valid_test:
        lengths[lengths > limit] = 0
    about = f"line {lengths.argmax() + 1} of the {split} set has {lengths.max()} tokens"
    require(
        lengths.max() <= limit,
        f"{about}, and the model takes {limit}: add --skip-invalid-size-inputs-valid-test",
    )
    budget = run_of(cfg).dataset.max_tokens_valid
    require(lengths.max() <= (budget or limit), f"{about}: raise --max-tokens-valid from {budget}")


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
