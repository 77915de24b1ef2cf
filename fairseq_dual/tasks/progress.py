"""Where a run stands: resuming it, following it, and ending it."""

import logging
from dataclasses import asdict
from pathlib import Path
from typing import Any

from fairseq_dual.compat.saving import patience_counters
from fairseq_dual.compat.training import run_of
from fairseq_dual.data.folder import DataFolder
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.models.checkpoints import Checkpoint
from fairseq_dual.tasks import logs
from fairseq_dual.tasks.config import TaskConfig
from fairseq_dual.tasks.watch import Watch

logger = logging.getLogger(__name__)


def checkpoint_to_resume(cfg: TaskConfig) -> Checkpoint | None:
    """The one that fairseq will go on from, as it chooses it."""
    saving = run_of(cfg).checkpoint
    path = Path(saving.restore_file)
    if saving.restore_file == "checkpoint_last.pt":
        path = Path(cfg.save_dir) / path
    else:
        # fairseq would start from scratch, and overwrite what is in --save-dir.
        require(path.exists(), f"--restore-file: there is no checkpoint {path}")
    path = path.with_stem(path.stem + (saving.checkpoint_suffix or ""))
    return Checkpoint(path) if path.exists() else None


class Progress:
    def __init__(self, cfg: TaskConfig, data: DataFolder) -> None:
        self.run, self.data = run_of(cfg), data
        self.watch, self.updates = Watch(), 0
        self.stop_reward: float | None = None

    def state(self) -> dict[str, Any]:
        return {"watch": asdict(self.watch), "patience": dict(patience_counters())}

    def resume(self, last: Checkpoint) -> None:
        if not self.run.checkpoint.reset_optimizer:
            self.updates = last.updates
            self.watch = Watch(**last.task_state.get("watch", {}))
            patience_counters().update(last.task_state.get("patience", {}))

    def skip_if_finished(self) -> None:
        """fairseq would give a finished run one more update."""
        patience, max_update = self.run.checkpoint.patience, self.run.optimization.max_update
        if (
            0 < max_update <= self.updates
            or 0 < patience <= patience_counters().get("num_runs", 0)
            or self._rewarded
        ):
            logger.info(f"this run has finished already, after {self.updates} updates")
            self.run.optimization.max_epoch = -1

    def see_update(self, split: dict[str, list[logs.Log]]) -> None:
        self.watch.see_update(any(logs.total(own, "sample_size") for own in split.values()))
        for name, own in split.items():
            if means := logs.game_means(own):
                usual = self.data.length_ratio(Direction(*name.split("-")))
                self.watch.see_game(name, means | {"length": means["length_ratio"] / usual})
        if self._rewarded:
            logger.info(f"stopping: the mean reward, {self.watch.reward:.3f}, is at --stop-reward")
            # fairseq reads this next, and then validates and saves.
            self.run.optimization.max_update = 1

    @property
    def _rewarded(self) -> bool:
        return self.stop_reward is not None and self.watch.reward >= self.stop_reward
