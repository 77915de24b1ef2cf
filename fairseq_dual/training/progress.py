"""Where a run stands: resuming it, following it, and ending it."""

import logging
from pathlib import Path
from typing import Any

from fairseq_dual.checkpoints.reading import Checkpoint
from fairseq_dual.compat.saving import patience_counters
from fairseq_dual.compat.training import root_config
from fairseq_dual.errors import require
from fairseq_dual.training.config import TaskConfig

logger = logging.getLogger(__name__)

_MOST_SKIPPED = 20  # updates in a row


def checkpoint_to_resume(cfg: TaskConfig) -> Checkpoint | None:
    """The one that fairseq will go on from, as it chooses it."""
    saving = root_config(cfg).checkpoint
    path = Path(saving.restore_file)
    if saving.restore_file == "checkpoint_last.pt":
        path = Path(cfg.save_dir) / path
    else:
        # fairseq would start from scratch, and overwrite what is in --save-dir.
        require(path.exists(), f"--restore-file: there is no checkpoint {path}")
    path = path.with_stem(path.stem + (saving.checkpoint_suffix or ""))
    if saving.get("continue_once") and not path.exists():
        return Checkpoint(Path(saving.continue_once))
    return Checkpoint(path) if path.exists() else None


class Progress:
    def __init__(self, cfg: TaskConfig, last: Checkpoint | None) -> None:
        self.run, self.skipped = root_config(cfg), 0
        resumes = last and not self.run.checkpoint.reset_optimizer
        self.saved: dict[str, Any] = last.task_state if last and resumes else {}
        self.resumed_at = last.updates if last and resumes else 0
        patience_counters().update(self.saved.get("patience", {}))
        if 0 < self.run.optimization.max_update <= self.resumed_at or (
            0 < self.run.checkpoint.patience <= patience_counters().get("num_runs", 0)
        ):
            self.skip_training()

    def state(self) -> dict[str, Any]:
        return {"patience": dict(patience_counters())}

    def see_update(self, trained: bool) -> None:
        self.skipped = 0 if trained else self.skipped + 1
        require(
            self.skipped < _MOST_SKIPPED,
            f"{self.skipped} updates in a row ran out of memory or overflowed: "
            "lower --max-tokens or --lr",
        )

    def skip_training(self) -> None:
        """fairseq would give a finished run one more update."""
        logger.info(f"this run has finished already, after {self.resumed_at} updates")
        self.run.optimization.max_epoch = -1

    def stop(self, reason: str) -> None:
        logger.info(f"stopping: {reason}")
        # fairseq reads this next, and then validates and saves.
        self.run.optimization.max_update = 1
