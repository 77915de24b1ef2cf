"""Validation without references: is the style changed, and is the rest kept?"""

from collections import Counter
from functools import cached_property

import torch
from torch import Tensor

from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import bleu_statistics
from fairseq_dual.search.choice import Searches
from fairseq_dual.search.types import SearchOptions
from fairseq_dual.style.classifier import StyleClassifier
from fairseq_dual.style.config import StyleTaskConfig
from fairseq_dual.style.folder import StyleFolder
from fairseq_dual.style.logs import VALIDATION_COUNTS
from fairseq_dual.style.models.restyler import Restyler
from fairseq_dual.style.names import directions
from fairseq_dual.tasks.logs import Log


class Validator:
    def __init__(self, data: StyleFolder, cfg: StyleTaskConfig) -> None:
        self.data, self.options = data, SearchOptions(cfg.eval_beam)
        self.searches = Searches(cuda_graphs=not cfg.no_cuda_graphs)
        self.text = Detokenizer(data, data.styles[0])

    @cached_property
    def classifier(self) -> StyleClassifier:
        return StyleClassifier(self.data)

    @torch.no_grad()
    def __call__(self, model: Restyler, text: Sentences, styles: Tensor) -> Log:
        """Rewrite each sentence in every other style. The loss is that of copying it."""
        counts = Counter(dict.fromkeys(VALIDATION_COUNTS, 0))
        for direction in directions(model.styles):
            if len(own := text.select(styles == model.styles.index(direction.source))):
                counts.update(self._count(model, own, direction))
        loss = model.surprise(text, text, styles).sum().item()
        return {**counts, "loss": loss, "sample_size": len(text), "ntokens": text.count}

    def _count(self, model: Restyler, text: Sentences, direction: Direction) -> dict[str, int]:
        found = model.rewrite(text, direction, self.searches(model.generator, self.options))
        outputs, inputs = list(map(self.text, found)), list(map(self.text.reference, text.tolist()))
        statistics = bleu_statistics(outputs, inputs, self.data.language)
        counts = len(found), self.classifier.count(found, direction.target), *statistics
        return dict(zip(VALIDATION_COUNTS, counts, strict=True))
