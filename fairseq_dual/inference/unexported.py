"""Running translators that have no model folder."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.checkpoints.to_ctranslate2 import suits_ctranslate2, to_ctranslate2
from fairseq_dual.data.detokenizer import Detokenizer
from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.metrics import bleu_from_statistics, bleu_statistics
from fairseq_dual.folders import ctranslate2_path
from fairseq_dual.inference.choice import build_engine
from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine
from fairseq_dual.inference.engine import Decoding, Engine
from fairseq_dual.inference.running import Placement
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.inference.tuning import LEAST_LINES, NOISE
from fairseq_dual.models.joint import EncoderDecoder

_WORTH_A_TRIAL = 5 * LEAST_LINES  # sentences to translate, for int8 to save more than its trial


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
        folder = (lambda: _converted(in_torch, Path(scratch))) if suits else None
        yield build_engine(name, fp16, lambda: in_torch.placement.is_gpu, lambda: in_torch, folder)


def _converted(source: _InMemory, folder: Path) -> Path:
    """In int8, where that is worth trying and holds BLEU on valid."""
    data = source.trained.data
    for direction, network in source.trained.translators.items():
        if (text := data.monolingual(direction.source)) is None:
            continue
        to_ctranslate2(network, path := ctranslate2_path(folder, direction))
        valid = data.pairs("valid", direction)[0] if data.has_pairs("valid", direction) else ()
        if len(text) >= _WORTH_A_TRIAL and len(valid) >= LEAST_LINES:
            full = _greedy_bleu(source, folder, direction)
            to_ctranslate2(network, path, int8=True)
            if _greedy_bleu(source, folder, direction) < full - NOISE:
                to_ctranslate2(network, path)
    return folder


def _greedy_bleu(source: _InMemory, folder: Path, direction: Direction) -> float:
    data = source.trained.data
    sources, targets = (
        [side[n * len(side) // LEAST_LINES].tolist() for n in range(LEAST_LINES)]
        for side in data.pairs("valid", direction)
    )
    limit = min(source.trained.translators[direction].max_positions())
    found = CTranslate2Engine(folder, lambda: source).search(
        direction, [x[:limit] for x in sources], Decoding(1, 1.0, data.length_limit(direction))
    )
    text = Detokenizer(data, direction.target)
    hypotheses, references = [text(x[0].tokens) for x in found], list(map(text.reference, targets))
    return bleu_from_statistics(bleu_statistics(hypotheses, references, direction.target))
