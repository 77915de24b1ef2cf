"""Dual learning and annealed back-translation for fairseq."""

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
    from fairseq_dual.inference.model import Model
    from fairseq_dual.style.export import StyleModel

    return (StyleModel if "styles" in read_manifest(Path(folder)) else Model)(folder, cpu, fp16)
