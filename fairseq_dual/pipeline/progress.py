"""What `train` shows: the plan, and one line of progress."""

import shutil
import sys

from fairseq_dual.pipeline.clock import Clock
from fairseq_dual.pipeline.step import Step


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(0, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 9000 else f"{seconds / 3600:.1f} h"


def describe(facts: dict[str, str], steps: list[Step], clock: Clock) -> str:
    rows, rest = dict(facts), 0.0
    for step in steps:
        if step.schedule:
            rows[step.name] = f"{step.updates:,} updates, {duration(clock.estimate(step))}"
        else:
            rest += clock.estimate(step)
    rows["other steps"] = duration(rest)
    width = max(map(len, rows))
    lines = (f"  {name:<{width}}  {text}" for name, text in rows.items())
    return "\n".join([f"Plan, for about {duration(sum(map(clock.estimate, steps)))}:", *lines])


class ProgressLine:
    """On a terminal it is rewritten in place. A log gets only what is noted or kept."""

    def __init__(self) -> None:
        self.is_live = sys.stdout.isatty()

    def show(self, text: str) -> None:
        if self.is_live:
            print(f"\r\x1b[K{text[: shutil.get_terminal_size().columns - 1]}", end="", flush=True)

    def note(self, text: str) -> None:
        (self.show if self.is_live else self.keep)(text)

    def keep(self, text: str) -> None:
        print("\r\x1b[K" * self.is_live + text, flush=True)
