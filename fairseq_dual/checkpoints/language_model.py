"""A frozen language model, which judges fluency."""

import logging
from pathlib import Path

import torch
from torch import Tensor

from fairseq_dual.checkpoints.building import build_frozen
from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.errors import UserError
from fairseq_dual.folders import language_model_path
from fairseq_dual.models.scoring import score

logger = logging.getLogger(__name__)


class LanguageModel:
    """Not a torch module, so that fairseq neither checkpoints nor distributes it."""

    def __init__(self, path: Path, data: DataFolder, lang: str) -> None:
        checkpoint = Checkpoint(path)
        if any(".encoder." in f".{name}" for name in checkpoint.weights):
            raise UserError(
                f"{path} is a translator: train a language model with --task language_modeling"
            )
        # An exported model folder keeps its dictionaries by language.
        exported = path.name == language_model_path(path.parent, lang).name
        checkpoint.require_dictionary(data, lang, f"dict.{lang}.txt" if exported else "dict.txt")
        if checkpoint.task_options.get("sample_break_mode") != "eos":
            logger.warning(f"{path} would judge sentences better with --sample-break-mode eos")
        dictionary = data.dictionaries[lang]
        self.model = build_frozen(checkpoint, dictionary, dictionary)
        self.options = checkpoint.model_options
        self.bos = dictionary.bos() if checkpoint.task_options.get("add_bos_token") else None
        self.max_length = int(self.model.max_positions()) - (self.bos is not None)

    def log_probs(self, sentences: Sentences, dtype: torch.dtype) -> Tensor:
        """log P of each sentence [N], computed on their device."""
        weight, device = next(self.model.parameters()), sentences.tokens.device
        if (weight.device, weight.dtype) != (device, dtype):
            self.model.to(device, dtype)
        return score(self.model, None, sentences, self.bos).log_probs
