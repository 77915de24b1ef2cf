"""The flags and the lengths of a run's stages, and the presets that fix them."""

import math
import os
import subprocess
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

from fairseq_dual.errors import UserError, require

PRESETS = Path(__file__).with_name("presets")


@dataclass(frozen=True)
class Schedule:
    """The learning rate warms up, by default for a tenth of the updates, then decays to zero."""

    updates: int
    rate: float
    saves: int = 1  # times that it validates and saves
    warm_up: int | None = None

    @classmethod
    def parse(cls, text: str) -> "Schedule":
        try:
            updates, rate, *rest = text.split()
            return cls(int(updates), float(rate), *map(int, rest))
        except (TypeError, ValueError):
            raise UserError(f"--preset: {text!r} is not 'UPDATES RATE SAVES [WARM-UP]'") from None

    def lasting(self, updates: int) -> "Schedule":
        warm_up = self.warm_up and self.warm_up * updates // self.updates
        return replace(self, updates=updates, warm_up=warm_up)

    def __str__(self) -> str:
        warm_up = self.updates // 10 if self.warm_up is None else self.warm_up
        return (
            f"--max-update {self.updates} --total-num-update {self.updates} "
            f"--warmup-updates {warm_up} --lr {self.rate:g} "
            f"--save-interval-updates {math.ceil(self.updates / max(1, self.saves))}"
        )


@dataclass(frozen=True)
class Recipe:
    """Strings are flags. A preset sets these by their names."""

    translator: str
    language_model: str
    baseline_schedule: Schedule
    lm_schedule: Schedule
    annealed_schedule: Schedule
    dual_schedule: Schedule
    supervised: str = ""
    from_scratch: str = ""  # for training on the real pairs alone
    backtranslation: str = ""
    annealing: str = ""
    game: str = ""
    online: str = ""  # for the ablation's online back-translation
    exporting: str = ""
    decoding: str = ""
    rounds: int = 1  # of back-translation
    averaged: int = 1  # last checkpoints; 1 takes the best
    disk_gb: float = 0
    # Only planned runs change these.
    about: str = "as in the preset"
    back_translates: bool = True
    plays: bool = True
    filters: bool = False
    is_open_ended: bool = False  # each stage has rounds until valid stops improving

    def __post_init__(self) -> None:
        require(self.rounds > 0, "--preset: rounds must be above 0")

    @classmethod
    def from_preset(cls, preset: dict[str, str], arch: str) -> "Recipe":
        if arch == "rnnsearch":
            preset = preset | {"translator": preset.get("rnnsearch", "--arch rnnsearch")}
        readers: dict[Any, Any] = {Schedule: Schedule.parse, str: str, int: int, float: float}
        own = [x for x in fields(cls) if x.name in preset and x.type in readers]
        try:
            return cls(**{x.name: readers[x.type](preset[x.name]) for x in own})
        except (TypeError, ValueError) as error:
            raise UserError(f"--preset: a setting is missing or no number ({error})") from None

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Recipe":
        schedules: Any = {name: Schedule(**x) for name, x in record.items() if isinstance(x, dict)}
        return cls(**record | schedules)


def read_preset(name: str, folder: Path = PRESETS) -> dict[str, str]:
    """A preset is a shell script that sets variables, and may source one of $PRESETS."""
    path = Path(name) if Path(name).is_file() else folder / f"{name}.sh"
    known = ", ".join(sorted(x.stem for x in folder.glob("*.sh")))
    require(path.is_file(), f"--preset takes {known} or a file, and there is no {name}")
    script = 'set -a; PRESETS=$2; source "$1" >&2; env -0'
    line = ["bash", "-ec", script, "bash", path.absolute(), folder]
    done = subprocess.run(line, capture_output=True, text=True)  # type: ignore[arg-type]
    require(not done.returncode, f"--preset: {done.stderr.strip() or path}")
    variables = (entry.partition("=") for entry in done.stdout.split("\0"))
    return {
        key: " ".join(text.split())
        for key, _, text in variables
        if key.islower() and os.environ.get(key) != text
    }
