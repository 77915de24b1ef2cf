"""Taking a run's steps one by one, and recording each."""

import re
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import closing
from statistics import harmonic_mean

from fairseq_dual.errors import UserError
from fairseq_dual.pipeline.clock import Clock
from fairseq_dual.pipeline.folder import RunFolder
from fairseq_dual.pipeline.progress import ProgressLine, duration
from fairseq_dual.pipeline.shell import output_of
from fairseq_dual.pipeline.step import Step
from fairseq_dual.report.logs import best_bleu, parse_record, read_log
from fairseq_dual.report.run import exported_bleu

COMMANDS = "commands.sh"
# Plans end annealing early on purpose.
_WARNING = re.compile(r"\| WARNING \| fairseq_dual(?!.*pseudo share).*|^.* is not read: .*")
_RECENT = 50  # logged rates, which give the speed

Course = Callable[[], Iterable[Step]]  # all of a run's steps, given what has finished so far


class Runner:
    def __init__(self, folder: RunFolder, clock: Clock, line: ProgressLine) -> None:
        self.folder, self.record, self.clock = folder, folder.record, clock
        self.line = line

    def pending(self, course: Course) -> list[Step]:
        return self.clock.fitted([x for x in course() if x.name not in self.record.finished])

    def follow(self, course: Course) -> None:
        while steps := self.pending(course):
            self.take(steps[0], steps[1:])

    def take(self, step: Step, later: list[Step] | None = None) -> None:
        """`later` are the steps after it, once there is a plan."""
        if step.name in self.record.finished:
            return
        is_whole, began = step.name not in self.record.lengths, time.monotonic()
        self.folder.remove(step.makes)
        try:
            while steps := self._run(step, later):
                step, later, is_whole = steps[0], steps[1:], False
                self.line.keep(f"{step.name}: now {step.updates:,} updates, to end on time")
        except UserError as error:
            if not step.tolerates or step.tolerates not in str(error):
                raise
            self.line.keep(f"{step.name} ended early: {step.tolerates}")
        seconds = time.monotonic() - began
        if is_whole:
            self.clock.see_whole(step, seconds)
        self.record.finished[step.name] = score = self._score(step)
        self._save()
        self.folder.remove(step.spends)
        if (step.schedule and later is not None) or score is not None or seconds > 60:
            search = "plain" if step.schedule else "tuned"
            found = "" if score is None else f", valid BLEU {score:.1f} by the {search} search"
            self.line.keep(f"{step.name}: took {duration(seconds)}{found}")

    def _run(self, step: Step, later: list[Step] | None) -> list[Step] | None:
        """To its end; or to a checkpoint, from which the steps that it returns go on."""
        if step.schedule:
            self.record.lengths[step.name] = step.updates
        self._save()
        with (self.folder.path / COMMANDS).open("a", encoding="utf-8") as commands:
            commands.write(f"# {step.name}\n{step}\n")
        self.line.show(self._status(step, 0, None, later))
        rates, score, last = deque[float](maxlen=_RECENT), None, ""
        with closing(output_of(step, self.folder.path)) as lines:
            for kind, values in filter(None, map(self._read, lines)):
                update = int(values["num_updates"])
                if kind == "valid":
                    score = values.get("bleu", values.get("score"))
                    self._save()
                    self.line.note(self._status(step, update, score, later))
                elif kind == "train":
                    continue
                elif last == "valid":  # so its checkpoint is whole, and this rate is not training's
                    if steps := self.clock.refitted(step, update, later or []):
                        return steps
                elif last and values.get("ups"):
                    rates.append(values["ups"])
                    self.clock.see_speed(step, harmonic_mean(rates))
                self.line.show(self._status(step, update, score, later))
                last = kind
        return None

    def _score(self, step: Step) -> float | None:
        if step.schedule:
            return best_bleu(read_log(self.folder.path / step.log))
        return exported_bleu(self.folder.path / step.name) if step.kind == "export" else None

    def _read(self, line: str) -> tuple[str, dict[str, float]] | None:
        if warning := _WARNING.search(line):
            self.line.warn(warning[0].split("| ")[-1])
        return parse_record(line)

    def _status(
        self, step: Step, update: int, score: float | None, later: list[Step] | None
    ) -> str:
        if later is None:
            return step.name
        parts, left = [step.name], self.clock.estimate(step)
        if step.update_work:
            parts.append(f"update {update:,} of {step.updates:,}")
            left *= 1 - update / step.updates
        if score is not None:
            parts.append(f"valid {score:.1f}")
        left += sum(map(self.clock.estimate, later))
        return ", ".join([*parts, f"about {duration(left)} left"])

    def _save(self) -> None:
        self.clock.tick()
        self.folder.save()
