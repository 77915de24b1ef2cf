"""The options of a whole run, and a right step under `--amp`."""

from typing import Any

from fairseq.optim.amp_optimizer import AMPOptimizer


def root_config(cfg: Any) -> Any:
    """Given a task's options, those that `fairseq-train` itself reads as it goes."""
    return cfg._get_root()


def _step(self: AMPOptimizer) -> None:
    """fairseq unscales one optimizer and steps its wrapper, so torch unscales a second time."""
    self.scaler.step(self.optimizer)
    self.scaler.update()


AMPOptimizer.step = _step
