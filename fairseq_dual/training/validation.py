"""What validation needs in either task."""

import numpy as np
from fairseq.data import LanguagePairDataset

from fairseq_dual.compat.training import root_config
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import require
from fairseq_dual.evaluation.metrics import BLEU_STATISTICS, bleu_statistics
from fairseq_dual.training.config import TaskConfig
from fairseq_dual.training.logs import Log


def require_validatable(cfg: TaskConfig, split: str, data: LanguagePairDataset, limit: int) -> None:
    """Some builds of fairseq find a pair too long only at the first validation, hours in."""
    lengths = np.array(data.sizes).reshape(len(data), -1).max(axis=1)
    if root_config(cfg).dataset.skip_invalid_size_inputs_valid_test:
        lengths[lengths > limit] = 0
    about = f"line {lengths.argmax() + 1} of the {split} set has {lengths.max()} tokens"
    require(
        lengths.max() <= limit,
        f"{about}, and the model takes {limit}: add --skip-invalid-size-inputs-valid-test",
    )
    budget = root_config(cfg).dataset.max_tokens_valid
    require(lengths.max() <= (budget or limit), f"{about}: raise --max-tokens-valid from {budget}")


def bleu_counts(text: Detokenizer, found: list[list[int]], references: Sentences, lang: str) -> Log:
    """Of the detokenised text."""
    hypotheses, wanted = list(map(text, found)), list(map(text.reference, references.tolist()))
    return dict(zip(BLEU_STATISTICS, bleu_statistics(hypotheses, wanted, lang), strict=True))
