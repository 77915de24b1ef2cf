"""A checkpoint is whole whenever it exists, and holds all that a resumed run needs."""

import sys
from typing import Any

from fairseq.file_io import PathManager


def patience_counters() -> dict[str, Any]:
    """The state of `--patience`, which fairseq keeps on a function and does not save."""
    train = sys.modules.get("fairseq_cli.train") or sys.modules["__main__"]
    return vars(train.should_stop_early) if hasattr(train, "should_stop_early") else {}


def _copy(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
    """fairseq copies onto checkpoint_last.pt and checkpoint_best.pt, which a kill cuts short."""
    if not (overwrite and PathManager.supports_rename(dst_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    copied = _stock_copy(src_path, f"{dst_path}.tmp", overwrite)
    if copied:
        PathManager.rename(f"{dst_path}.tmp", dst_path)
    return copied


_stock_copy = PathManager.copy
PathManager.copy = staticmethod(_copy)
