"""How long steps will take, corrected by those that have run, and how long they may."""

import math
import time
from dataclasses import replace

from fairseq_dual.pipeline.folder import Record
from fairseq_dual.pipeline.step import Step

_LEAST_UPDATES = 10
_DRIFT = 0.02  # of the run's time


class Clock:
    def __init__(self, record: Record, minutes: float | None, began: float) -> None:
        self.record, self.minutes = record, minutes
        self.began = began - record.seconds

    def tick(self) -> None:
        self.record.seconds = time.monotonic() - self.began

    @property
    def seconds_left(self) -> float:
        return 60 * (self.minutes or math.inf) - (time.monotonic() - self.began)

    def estimate(self, step: Step) -> float:
        """In seconds."""
        return self.record.corrections.get(step.kind, 1) * self._guess(step)

    def see_speed(self, step: Step, updates_a_second: float) -> None:
        speed = updates_a_second * step.update_work
        if step.kind in ("supervised", "trial"):
            self.record.speed = speed
        if speed and self.record.speed:
            self.record.corrections[step.kind] = self.record.speed / speed

    def see_whole(self, step: Step, seconds: float) -> None:
        if self.record.speed and self._guess(step):
            self.record.corrections[step.kind] = seconds / self._guess(step)

    def fitted(self, steps: list[Step]) -> list[Step]:
        """With all training that has not begun stretched alike, so that the steps end on time."""
        lengths = self.record.lengths
        fixed = {x.name: n for x in steps if (n := lengths.get(x.name, lengths.get(x.as_long_as)))}
        steps = [x.lasting(fixed[x.name]) if x.name in fixed else x for x in steps]
        free = [x for x in steps if x.update_work and x.name not in fixed]
        if not (self.minutes and free):
            return steps
        training = sum(self.estimate(x) - self.estimate(x.lasting(0)) for x in free)
        others = sum(map(self.estimate, steps)) - training
        factor = (self.seconds_left - others) / training
        return [
            x.lasting(max(_LEAST_UPDATES, round(factor * x.updates))) if x in free else x
            for x in steps
        ]

    def refitted(self, step: Step, done: int, later: list[Step]) -> list[Step] | None:
        """A step that has made so many updates and the later ones, if it is worth resuming so."""
        if not self.minutes or step.as_long_as or done >= step.updates:
            return None
        left = step.updates - done
        rest = replace(step.lasting(left), name="", work=step.work * left / step.updates)
        fitted, *later = self.fitted([rest, *later])
        drift = abs(self.estimate(fitted) - self.estimate(rest))
        is_off = drift > _DRIFT * 60 * self.minutes + step.start_up
        return [step.lasting(done + fitted.updates), *later] if is_off else None

    def _guess(self, step: Step) -> float:
        work = step.work + step.updates * step.update_work
        return step.start_up + (work / self.record.speed if self.record.speed else 0)
