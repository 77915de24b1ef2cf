"""What `train` shows: the plan, and one line of progress."""

import shutil
import sys
from functools import cache
from textwrap import indent

from fairseq_dual.pipeline.clock import Clock
from fairseq_dual.pipeline.step import Step

_LATE = 9  # seconds for each minute


def duration(seconds: float) -> str:
    if seconds < 90:
        return f"{max(0, seconds):.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 9000 else f"{seconds / 3600:.1f} h"


def describe(facts: dict[str, str], steps: list[Step], clock: Clock) -> str:
    rows, rest = dict(facts), 0.0
    for step in steps:
        if step.update_work:
            rows[step.name] = f"{step.updates:,} updates, {duration(clock.estimate(step))}"
        else:
            rest += clock.estimate(step)
    rows["other steps"] = duration(rest)
    total = sum(map(clock.estimate, steps))
    if clock.minutes and total > clock.seconds_left + _LATE * clock.minutes:
        rows["too short"] = "the time leaves next to no training: raise --minutes"
    width = max(map(len, rows))
    lines = (f"  {name:<{width}}  {text}" for name, text in rows.items())
    return "\n".join([f"Plan, for about {duration(total)}:", *lines])


class ProgressLine:
    """On a terminal it is rewritten in place. A log gets only what is noted or kept."""

    def __init__(self, prefix: str = "") -> None:
        self.prefix, self.is_live = prefix, sys.stdout.isatty()
        self.warn = cache(self.keep)  # each once

    def show(self, text: str) -> None:
        if self.is_live:
            print(f"\r\x1b[K{text[: shutil.get_terminal_size().columns - 1]}", end="", flush=True)

    def note(self, text: str) -> None:
        (self.show if self.is_live else self.keep)(text)

    def keep(self, text: str) -> None:
        print("\r\x1b[K" * self.is_live + indent(text, self.prefix), flush=True)
