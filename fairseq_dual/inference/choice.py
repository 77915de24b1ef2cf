"""Choosing the engine that runs a model, and building it."""

from collections.abc import Callable
from pathlib import Path

from fairseq_dual.errors import UserError, require
from fairseq_dual.inference.engine import Engine

ENGINES = ("torch", "ctranslate2")


def build_engine(
    name: str | None,
    fp16: bool,
    on_gpu: Callable[[], bool],
    torch_engine: Callable[[], Engine],
    ctranslate2_folder: Callable[[], Path] | None,
) -> Engine:
    """By default CTranslate2 has the CPU, and torch a GPU: their CUDA versions may differ.

    What takes seconds comes as a function. A model that CTranslate2 can't run has no folder.
    """
    require(name in (None, *ENGINES), f"the engine is {' or '.join(ENGINES)}, not {name!r}")
    builders = {
        "torch": torch_engine,
        "ctranslate2": lambda: _ctranslate2(ctranslate2_folder, fp16, torch_engine),
    }
    name = name or ("torch" if fp16 or not ctranslate2_folder or on_gpu() else "ctranslate2")
    return builders[name]()


def _ctranslate2(
    folder: Callable[[], Path] | None, fp16: bool, other: Callable[[], Engine]
) -> Engine:
    require(not fp16, "--fp16 is for --engine torch, on a GPU")
    if not folder:
        raise UserError(
            "CTranslate2 can't run this model: it takes Transformers for translation, "
            "exported by release 0.4 or later"
        )
    from fairseq_dual.inference.ctranslate2_engine import CTranslate2Engine

    return CTranslate2Engine(folder(), other)
