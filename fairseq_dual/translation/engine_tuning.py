"""The last part of `export`: networks for CTranslate2, and each engine's settings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fairseq_dual.checkpoints.averaging import AveragedTranslators
from fairseq_dual.checkpoints.language_model import LanguageModel
from fairseq_dual.checkpoints.to_ctranslate2 import suits_ctranslate2, to_ctranslate2
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.folders import ctranslate2_path
from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine
from fairseq_dual.inference.engine import Engine
from fairseq_dual.inference.folder import describe_model, records_of
from fairseq_dual.inference.model import Model
from fairseq_dual.inference.running import Placement
from fairseq_dual.inference.settings import Settings
from fairseq_dual.inference.torch_engine import TorchEngine
from fairseq_dual.inference.tuning import Tuner
from fairseq_dual.models.joint import EncoderDecoder


@dataclass(frozen=True)
class Tuning:
    placement: Placement
    lines: int  # of valid, at most
    shares: bool  # whether torch takes CTranslate2's settings, and is not tuned itself


def convert_and_tune(
    folder: Path, trained: AveragedTranslators, lms: dict[str, LanguageModel], tuning: Tuning
) -> dict[Direction, Settings]:
    """Each engine gets its own settings, as their searches differ. Returns `translate`'s."""
    engine = TorchEngine(folder, tuple(trained.data.dictionaries), tuning.placement)
    model = Model(folder, engine)
    tuners = {d: _tuner(model, trained.data, d, tuning.lines) for d in trained.translators}
    suits, for_torch = all(map(suits_ctranslate2, trained.translators.values())), {}
    if not suits or not tuning.shares:
        for_torch = {d: tuner.weighted(tuner.penalties().settings) for d, tuner in tuners.items()}
    if not suits:
        describe_model(folder, trained.data, for_torch)
        return for_torch
    for lang, lm in lms.items():
        if suits_ctranslate2(lm.model):
            to_ctranslate2(lm.model, ctranslate2_path(folder, lang), bos=lm.bos)
    converted = partial(CTranslate2Engine, folder, lambda: engine)
    searches = {
        d: _with_shortcuts(network, ctranslate2_path(folder, d), converted, tuners[d])
        for d, network in trained.translators.items()
    }
    # Only now, as the weights need both directions.
    for_ct2 = {d: tuners[d].using(converted()).weighted(x) for d, x in searches.items()}
    describe_model(folder, trained.data, for_torch or for_ct2, ctranslate2=records_of(for_ct2))
    return for_torch if for_torch and tuning.placement.is_gpu else for_ct2


def _with_shortcuts(
    network: EncoderDecoder, path: Path, engine: Callable[[], Engine], tuner: Tuner
) -> Settings:
    """With int8 and a narrower beam, as far as they cost no BLEU."""
    to_ctranslate2(network, path)
    full = tuner.using(engine()).penalties()
    to_ctranslate2(network, path, int8=True)
    if not tuner.using(engine()).holds(full.settings, full):
        to_ctranslate2(network, path)
    return tuner.using(engine()).narrowed(full)


def _tuner(model: Model, data: DataFolder, direction: Direction, lines: int) -> Tuner:
    translator = model.translator(*direction)
    segmenters = translator.reader.source.segmenter, translator.reader.target.segmenter
    sides = data.reading(data.path, combine=False).pairs("valid", direction)
    count = min(lines, len(sides[0]))
    rows = [n * len(sides[0]) // count for n in range(count)]
    sources, references = (
        [segmenter.text(side[row].tolist()) for row in rows]
        for segmenter, side in zip(segmenters, sides, strict=True)
    )
    return Tuner(translator, sources, references)
