"""An engine for translators that have no model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.checkpoints.converting import convert, is_convertible
from fairseq_dual.direction import Direction
from fairseq_dual.folders import converted_path
from fairseq_dual.inference.choice import choose_engine
from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine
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
def engine_for(
    trained: AveragedTranslators, name: str | None, cpu: bool, fp16: bool
) -> Iterator[Engine]:
    engine = _InMemory(trained, Placement.of(cpu, fp16))
    convertible = all(map(is_convertible, trained.translators.values()))
    if choose_engine(name, convertible, fp16, lambda: engine.placement.is_gpu) == engine.name:
        yield engine
        return
    with TemporaryDirectory() as folder:
        for direction, network in trained.translators.items():
            convert(network, converted_path(Path(folder), direction))
        yield CTranslate2Engine(Path(folder), lambda: engine)
