"""The engine of an exported style model, whose styles stand where a translator's languages do."""

from functools import cached_property

from fairseq_dual.checkpoints.building import build_frozen
from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.data.sentences import Sentences
from fairseq_dual.direction import Direction
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.models.joint import EncoderDecoder
from fairseq_dual.style.models import cross_alignment, style_transformer  # noqa: F401
from fairseq_dual.style.models.base import StyleModel

WEIGHTS = "styles.pt"


class StyleEngine(TorchEngine):
    @cached_property
    def _model(self) -> StyleModel:
        dictionary = next(iter(self.data.dictionaries.values()))
        checkpoint = Checkpoint(self.folder / WEIGHTS)
        return build_frozen(checkpoint, dictionary, dictionary).to(*self.placement)

    def _load_translator(self, direction: Direction) -> EncoderDecoder:
        return self._model.generator

    def _prompt(self, direction: Direction, sources: Sentences) -> Sentences:
        return self._model.prompt_for(sources, direction)
