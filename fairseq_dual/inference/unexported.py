"""Running translators that have no model folder."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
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
from fairseq_dual.inference.shortcuts import LEAST_LINES, Quality, take_shortcuts
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.models.joint import EncoderDecoder

_WORTH_A_TRIAL = 5 * LEAST_LINES  # sentences to translate, for shortcuts to repay their trial


class _InMemory(TorchEngine):
    def __init__(self, trained: AveragedTranslators, placement: Placement) -> None:
        super().__init__(trained.data.path, tuple(trained.data.dictionaries), placement)
        self.trained = trained

    def _load_translator(self, direction: Direction) -> EncoderDecoder:
        return self.trained.translators[direction].to(*self.placement)


class Unexported:
    """An engine for long jobs. For CTranslate2, it converts each translator when it is needed."""

    def __init__(self, source: _InMemory, engine: Engine, scratch: Path) -> None:
        self.engine, self._source, self._scratch = engine, source, scratch

    def readied(
        self, direction: Direction, decoding: Decoding, narrower: Sequence[int], sentences: int
    ) -> Decoding:
        """How to search so many sentences: with a `narrower` beam, if valid allows one."""
        if self.engine is self._source:
            return decoding
        data, network = self._source.trained.data, self._source.trained.translators[direction]
        to_ctranslate2(network, path := ctranslate2_path(self._scratch, direction))
        valid = data.pairs("valid", direction)[0] if data.has_pairs("valid", direction) else ()
        if sentences < _WORTH_A_TRIAL or len(valid) < LEAST_LINES:
            return decoding

        def measure(beam: int) -> Quality:
            return self._on_valid(direction, replace(decoding, beam=beam))

        beams, full = (*narrower, decoding.beam), measure(decoding.beam)
        return replace(decoding, beam=take_shortcuts(network, path, beams, measure, full))

    def _on_valid(self, direction: Direction, decoding: Decoding) -> Quality:
        trained = self._source.trained
        sources, targets = (
            [side[n * len(side) // LEAST_LINES].tolist() for n in range(LEAST_LINES)]
            for side in trained.data.pairs("valid", direction)
        )
        limit = min(trained.translators[direction].max_positions())
        engine = CTranslate2Engine(self._scratch, lambda: self._source)
        found = engine.search(direction, [x[:limit] for x in sources], decoding)
        text = Detokenizer(trained.data, direction.target)
        hypotheses, references = [text(x[0].tokens) for x in found], map(text.reference, targets)
        counts = bleu_statistics(hypotheses, list(references), direction.target)
        return Quality(bleu_from_statistics(counts), counts[0] / max(1, counts[1]))


@contextmanager
def unexported(
    trained: AveragedTranslators, engine: str | None, cpu: bool, fp16: bool
) -> Iterator[Unexported]:
    source = _InMemory(trained, Placement.of(cpu, fp16))
    suits = all(map(suits_ctranslate2, trained.translators.values()))
    with TemporaryDirectory() as scratch:
        folder = partial(Path, scratch) if suits else None
        built = build_engine(engine, fp16, lambda: source.placement.is_gpu, lambda: source, folder)
        yield Unexported(source, built, Path(scratch))
