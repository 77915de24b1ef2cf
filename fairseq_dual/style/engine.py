"""The engine of an exported style model, whose styles stand where a translator's languages do."""

from argparse import Namespace
from functools import cached_property

from fairseq import models
from fairseq.data import Dictionary

from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.models.checkpoints import Checkpoint
from fairseq_dual.models.transformer import Module
from fairseq_dual.style.models import cross_alignment, style_transformer  # noqa: F401
from fairseq_dual.style.models.restyler import Restyler

WEIGHTS = "styles.pt"


class StyleEngine(TorchEngine):
    @cached_property
    def _restyler(self) -> Restyler:
        dictionary = next(iter(self.data.dictionaries.values()))
        return build_restyler(Checkpoint(self.folder / WEIGHTS), dictionary).to(self.like)

    def _load_translator(self, direction: Direction) -> Module:
        return self._restyler.generator

    def _prompt(self, direction: Direction, sources: Sentences) -> Sentences:
        return self._restyler.prompt_for(sources, direction)


def build_restyler(checkpoint: Checkpoint, dictionary: Dictionary) -> Restyler:
    options = Namespace(**checkpoint.model_options)
    model = models.build_model(options, Namespace(target_dictionary=dictionary))
    model.load_state_dict(checkpoint.weights)
    return model.eval().requires_grad_(False)
