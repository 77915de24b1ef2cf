"""From a request to a finished run: prepare, measure, plan, and follow the plan."""

import time
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_dual.pipeline import commands, networks, planning
from fairseq_dual.pipeline.clock import Clock
from fairseq_dual.pipeline.course import usual_course
from fairseq_dual.pipeline.experiments import EXPERIMENTS
from fairseq_dual.pipeline.folder import RunFolder, claimed
from fairseq_dual.pipeline.hardware import Hardware
from fairseq_dual.pipeline.progress import ProgressLine, describe, duration
from fairseq_dual.pipeline.recipe import Recipe, Schedule
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.runner import COMMANDS, Course, Runner
from fairseq_dual.pipeline.sizes import Sizes
from fairseq_dual.pipeline.stages import START, Stages
from fairseq_dual.pipeline.step import command
from fairseq_dual.pipeline.styles import style_course

_TRIAL = 0.01, 5, 60  # the share of the time that measures the speed; its least and most seconds


def train(request: Request, out: Path) -> None:
    began = time.monotonic()
    with claimed(out, request.identity()) as folder:
        run = _Run(request, folder, began)
        run.runner.follow(run.planned())
        table = out / ("scores.md" if request.style_systems else "results.md")
        print(f"\n{table.read_text('utf-8')}")
        if not request.style_systems:
            print(f"The model is {out / 'model'}, and the report {out / 'results.html'}")


def rehearse(request: Request, out: Path) -> None:
    """Print the commands. The plan needs the corpus's size, so that is prepared in passing."""
    with TemporaryDirectory() as scratch, claimed(Path(scratch), {}) as folder:
        run = _Run(request, folder, time.monotonic(), is_dry=True)
        steps = run.runner.pending(run.planned())
        print(f"{command('mkdir -p', [str(out)])} && {command('cd', [str(out)])}")
        print((folder.path / COMMANDS).read_text("utf-8"), end="")
        print("".join(f"# {step.name}\n{step}\n" for step in steps), end="")


class _Run:
    def __init__(
        self, request: Request, folder: RunFolder, began: float, is_dry: bool = False
    ) -> None:
        self.request, self.folder, self.record = request, folder, folder.record
        self.is_dry, self.hardware = is_dry, Hardware.found()
        self.clock = Clock(folder.record, request.minutes, began)
        self.line = ProgressLine("# " * is_dry)  # so that a dry run's output is a script
        self.runner = Runner(folder, self.clock, self.line)

    def planned(self) -> Course:
        request, hardware = self.request, self.hardware
        self.record.finished.pop("report", None)  # further seeds or systems may have been asked for
        if request.style_systems:
            course, facts = self._for_styles(), {}
        else:
            stages = self._for_translators()
            course = partial(EXPERIMENTS.get(request.experiment or "", usual_course), stages)
            facts = _facts(stages)
        facts["hardware"] = str(hardware)
        self.line.keep(describe(facts, self.runner.pending(course), self.clock))
        return course

    def _for_styles(self) -> Course:
        self.record.speed = self.record.speed or networks.NETWORKS[0].likely_speed(self.hardware)
        course = partial(style_course, self.request, self.hardware)
        list(course())  # a faulty preset is refused before any work
        styles = f"--styles {','.join(self.request.langs)}"
        self._prepare(styles, (self.request.preset or {}).get("preparation", ""))
        return course

    def _for_translators(self) -> Stages:
        request, hardware = self.request, self.hardware
        preset = request.preset and Recipe.from_preset(request.preset, request.arch)
        flags = (request.preset or {}).get("preparation", planning.preparation(request, hardware))
        if preset:
            self._require_disk(preset)
        if request.start:
            self.runner.take(commands.copy(str(request.start), START))
            flags += f" --vocabulary {START}"
        self._prepare("-s {} -t {}".format(*request.langs), flags)
        sizes = Sizes(self.folder.path / "data", request.langs)
        if self.record.recipe is None:
            self.record.recipe = asdict(self._recipe(preset or None, sizes))
        recipe = Recipe.from_record(self.record.recipe)
        self._require_disk(recipe)
        return Stages(request, recipe, hardware, sizes, self.folder)

    def _recipe(self, preset: Recipe | None, sizes: Sizes) -> Recipe:
        request, hardware, record = self.request, self.hardware, self.record
        network = networks.choose_network(sizes, hardware, request.minutes)
        if request.start:
            network = networks.network_of(request.start / "{}-{}.pt".format(*request.langs))

        def at_speed() -> Recipe:
            record.speed = record.speed or network.likely_speed(hardware)
            if preset:
                return replace(preset, rounds=request.rounds or preset.rounds)
            work = record.speed * max(1, self.clock.seconds_left)
            return planning.plan(request, sizes, hardware, network, work)

        guess = at_speed()
        if request.minutes and not self.is_dry:
            stages = Stages(request, guess, hardware, sizes, self.folder)
            seconds = min(_TRIAL[2], max(_TRIAL[1], _TRIAL[0] * 60 * request.minutes))
            flags = f"--stop-time-hours {seconds / 3600:.4f} --log-interval 3"
            flags += " --no-save --disable-validation"
            step = stages.supervise("trial", None, Schedule(1_000_000, 0.0001), flags)
            self.runner.take(replace(step, kind="trial", spends=("trial",)))
        return at_speed()

    def _prepare(self, *flags: str) -> None:
        self.runner.take(commands.prepare(self.request, "data", *flags))
        self.line.keep((self.folder.path / "data/report.txt").read_text("utf-8"))

    def _require_disk(self, recipe: Recipe) -> None:
        if not self.is_dry:
            self.folder.require_disk(recipe.disk_gb)


def _facts(stages: Stages) -> dict[str, str]:
    facts = {"network": stages.recipe.about}
    speed = stages.folder.record.speed
    if speed and (needs := planning.left_out(stages.recipe, stages.sizes, speed)):
        each = (f"{name}, which needs about {duration(x)}" for name, x in needs.items())
        facts["left out"] = "; ".join(each)
    if stages.recipe.is_open_ended:
        facts["rounds"] = "each stage goes on until valid stops improving, which takes longer"
    return facts
