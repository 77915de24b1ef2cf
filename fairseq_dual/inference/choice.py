"""Which engine runs a model."""

from collections.abc import Callable

from fairseq_dual.errors import require

ENGINES = ("torch", "ctranslate2")


def choose_engine(name: str | None, converted: bool, fp16: bool, on_gpu: Callable[[], bool]) -> str:
    """By default CTranslate2 has the CPU, and torch a GPU: their CUDA versions may differ."""
    require(name in (None, *ENGINES), f"the engine is {' or '.join(ENGINES)}, not {name!r}")
    if name == "ctranslate2":
        require(not fp16, "--fp16 is for --engine torch, on a GPU")
        require(
            converted,
            "CTranslate2 can't run this model: it takes Transformers for translation, "
            "exported by release 0.4 or later",
        )
    return name or ("torch" if fp16 or not converted or on_gpu() else "ctranslate2")
