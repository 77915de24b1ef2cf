"""Dual learning and annealed back-translation for fairseq."""

import logging
import sys
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_dual.inference.model import Model

# `--user-dir` imports this package from inside fairseq. The text commands import it without,
# and must not wait for torch.
if "fairseq" in sys.modules:
    import fairseq_dual.plugin  # noqa: F401


def load(folder: str | PathLike[str], cpu: bool = False, fp16: bool = False) -> "Model":
    """Open a folder from `fairseq-dual export`, on a GPU if there is one."""
    from fairseq_dual.folders import read_manifest
    from fairseq_dual.inference.model import Model, languages_of

    folder, langs = Path(folder), languages_of(Path(folder))
    # Importing fairseq sets the root logger to DEBUG, unless that has a handler.
    logging.root.addHandler(guard := logging.NullHandler())
    try:
        from fairseq_dual.inference.running import Placement
        from fairseq_dual.inference.torch_engine import TorchEngine
        from fairseq_dual.style.engine import StyleEngine
    finally:
        logging.root.removeHandler(guard)
    engine = StyleEngine if "styles" in read_manifest(folder) else TorchEngine
    return Model(folder, engine(folder, langs, Placement.of(cpu, fp16)))
