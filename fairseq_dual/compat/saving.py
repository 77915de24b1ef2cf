"""A checkpoint is whole whenever it exists, and holds all that a resumed run needs."""

import sys
from pathlib import Path
from typing import Any

from fairseq import checkpoint_utils
from fairseq.data.iterators import EpochBatchIterator
from fairseq.file_io import PathManager
from fairseq.trainer import Trainer
from omegaconf import DictConfig


def patience_counters() -> dict[str, Any]:
    """The state of `--patience`, which every version keeps on a function and does not save."""
    train = sys.modules.get("fairseq_cli.train") or sys.modules["__main__"]
    return vars(train.should_stop_early) if hasattr(train, "should_stop_early") else {}


def _copy(src_path: str, dst_path: str, overwrite: bool = False) -> bool:
    """Every version copies onto checkpoint_last.pt and checkpoint_best.pt; a kill cuts it short."""
    if not (overwrite and PathManager.supports_rename(dst_path)):
        return _stock_copy(src_path, dst_path, overwrite)
    copied = _stock_copy(src_path, f"{dst_path}.tmp", overwrite)
    if copied:
        PathManager.rename(f"{dst_path}.tmp", dst_path)
    return copied


def _save(
    cfg: DictConfig, trainer: Trainer, batches: EpochBatchIterator, score: float | None
) -> Any:
    """In every version, `--keep-best-checkpoints` skips a lower score though there is room."""
    saved = _stock_save(cfg, trainer, batches, score)
    if score is None or cfg.no_save or not trainer.should_save_checkpoint_on_current_rank:
        return saved
    folder, name = Path(cfg.save_dir), f"checkpoint.best_{cfg.best_checkpoint_metric}_"
    kept = [path.name for path in folder.glob(f"{name}*.pt")]
    name += f"{score:.3f}"
    if len(kept) < cfg.keep_best_checkpoints and not any(x.startswith(name) for x in kept):
        state = {"train_iterator": batches.state_dict(), "val_loss": score} | vars(_save)
        trainer.save_checkpoint(str(folder / f"{name}0{trainer.checkpoint_suffix}.pt"), state)
    return saved


_stock_save, checkpoint_utils.save_checkpoint = checkpoint_utils.save_checkpoint, _save
_stock_copy = PathManager.copy
PathManager.copy = staticmethod(_copy)
