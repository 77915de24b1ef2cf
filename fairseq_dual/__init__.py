"""Dual learning and annealed back-translation for fairseq."""

import logging
import sys
from functools import cache
from importlib import import_module
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_dual.inference.model import Model
    from fairseq_dual.inference.torch_engine import TorchEngine

__version__ = "0.4.0"


class _RegisteringPath(list[str]):
    """For a package that is imported already, all that `--user-dir` does is look in its path."""

    def __contains__(self, folder: object) -> bool:
        import_module("fairseq_dual.plugin")
        return super().__contains__(folder)


# `--user-dir` imports this package from inside fairseq. The text commands import it without,
# and must not wait for torch.
if "fairseq" in sys.modules:
    import_module("fairseq_dual.plugin")
else:
    __path__ = _RegisteringPath(__path__)


def load(
    folder: str | PathLike[str], cpu: bool = False, fp16: bool = False, engine: str | None = None
) -> "Model":
    """Open a folder from `fairseq-dual export`, on a GPU if there is one."""
    from fairseq_dual.folders import ctranslate2_path, read_manifest
    from fairseq_dual.inference.choice import build_engine
    from fairseq_dual.inference.model import Model, languages_of

    folder, langs = Path(folder), languages_of(Path(folder))
    manifest = read_manifest(folder)

    @cache
    def torch_engine() -> "TorchEngine":
        # Importing fairseq sets the root logger to DEBUG, unless that has a handler.
        logging.root.addHandler(guard := logging.NullHandler())
        try:
            from fairseq_dual.inference.running import Placement
            from fairseq_dual.inference.torch_engine import TorchEngine
            from fairseq_dual.style.engine import StyleEngine
        finally:
            logging.root.removeHandler(guard)
        kind = StyleEngine if "styles" in manifest else TorchEngine
        return kind(folder, langs, Placement.of(cpu, fp16))

    def on_gpu() -> bool:
        from ctranslate2 import get_cuda_device_count  # which answers long before torch could

        return not cpu and bool(get_cuda_device_count()) and torch_engine().placement.is_gpu

    converted = (lambda: folder) if ctranslate2_path(folder, langs[0]).parent.exists() else None
    return Model(folder, build_engine(engine, fp16, on_gpu, torch_engine, converted))
