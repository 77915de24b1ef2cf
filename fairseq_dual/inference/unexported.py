"""Running translators that have no model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.checkpoints.to_ctranslate2 import suits_ctranslate2, to_ctranslate2
from fairseq_dual.direction import Direction
from fairseq_dual.folders import ctranslate2_path
from fairseq_dual.inference.choice import build_engine
from fairseq_dual.inference.engine import Engine
from fairseq_dual.inference.running import Placement
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.models.joint import EncoderDecoder


class _InMemory(TorchEngine):
    def __init__(self, trained: AveragedTranslators, placement: Placement) -> None:
        super().__init__(trained.data.path, tuple(trained.data.dictionaries), placement)
        self.trained = trained

    def _load_translator(self, direction: Direction) -> EncoderDecoder:
        return self.trained.translators[direction].to(*self.placement)


@contextmanager
def unexported_engine(
    trained: AveragedTranslators, name: str | None, cpu: bool, fp16: bool
) -> Iterator[Engine]:
    """For translating the monolingual text."""
    in_torch = _InMemory(trained, Placement.of(cpu, fp16))
    suits = all(map(suits_ctranslate2, trained.translators.values()))
    with TemporaryDirectory() as scratch:
        folder = (lambda: _converted(trained, Path(scratch))) if suits else None
        yield build_engine(name, fp16, lambda: in_torch.placement.is_gpu, lambda: in_torch, folder)


def _converted(trained: AveragedTranslators, folder: Path) -> Path:
    """In int8: pseudo sources need not be the best translations."""
    for direction, network in trained.translators.items():
        if trained.data.monolingual(direction.source) is not None:
            to_ctranslate2(network, ctranslate2_path(folder, direction), int8=True)
    return folder
