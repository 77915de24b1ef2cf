"""Dual learning and annealed back-translation for fairseq."""

import sys
from os import PathLike
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from fairseq_dual.inference.model import Model

# `--user-dir` imports this package from inside fairseq. The text commands import it without,
# and must not wait for torch.
if "fairseq" in sys.modules:
    import fairseq_dual.plugin  # noqa: F401


def load(folder: str | PathLike[str], cpu: bool = False, fp16: bool = False) -> "Model":
    """Open a folder from `fairseq-dual export`, on a GPU if there is one."""
    from fairseq_dual.inference.model import Model

    return Model(folder, cpu, fp16)
