"""One command of a run."""

import shlex
from dataclasses import dataclass, replace

from fairseq_dual.pipeline.recipe import Schedule


@dataclass(frozen=True)
class Step:
    """Its paths start at the run's folder, whose own name may hold what fairseq would split at."""

    name: str
    kind: str  # steps of a kind are taken to be alike in speed
    command: str  # for a shell, without the schedule
    start_up: float = 0.0  # seconds
    work: float = 0.0  # besides updates, in tokens of supervised batches
    schedule: Schedule | None = None
    update_work: float = 0.0
    as_long_as: str = ""  # an earlier step, with which it is compared
    tolerates: str = ""  # words of an error that ends this step, but not the run
    makes: tuple[str, ...] = ()  # cleared before it runs, as it would refuse them
    spends: tuple[str, ...] = ()  # patterns of what is not needed after it

    def __str__(self) -> str:
        return f"{self.command} {self.schedule}" if self.schedule else self.command

    @property
    def updates(self) -> int:
        return self.schedule.updates if self.schedule else 0

    def lasting(self, updates: int) -> "Step":
        return replace(self, schedule=self.schedule and self.schedule.lasting(updates))

    @property
    def log(self) -> str:
        return (
            f"{self.name}/train.log" if self.schedule else f"logs/{self.name.replace('/', '.')}.log"
        )


def command(*parts: str | list[str]) -> str:
    """Strings are split at spaces, and lists are taken as they are."""
    return shlex.join(
        x for part in parts for x in (part.split() if isinstance(part, str) else part)
    )
