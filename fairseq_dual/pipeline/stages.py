"""The stages of training translators, each as steps. They return the name of their best round."""

import math
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, replace
from itertools import count

from fairseq_dual.direction import Direction
from fairseq_dual.errors import COLLAPSED
from fairseq_dual.pipeline import commands, costs
from fairseq_dual.pipeline.folder import RunFolder
from fairseq_dual.pipeline.hardware import Hardware, value_of
from fairseq_dual.pipeline.recipe import Recipe, Schedule
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.sizes import Sizes
from fairseq_dual.pipeline.step import Step, command

Stage = Generator[Step, None, str]
Round = Callable[[str, str | None, int], Iterator[Step]]  # from its name, its start and its number

START = "from"  # the run's copy of the model that it goes on from
DECLINE = 1.0  # a loss of BLEU in training's validation that is surely harm
_GAIN = 0.2  # valid BLEU that earns a further round


@dataclass(frozen=True)
class Stages:
    request: Request
    recipe: Recipe
    hardware: Hardware
    sizes: Sizes
    folder: RunFolder
    data: str = "data"
    seed: int = 1

    @property
    def direction(self) -> Direction:
        return Direction(*self.request.langs)

    @property
    def pair(self) -> str:
        return "-s {} -t {}".format(*self.direction)

    def score(self, name: str) -> float:
        """Until a step has run, it is hoped to be the best."""
        score = self.folder.record.finished.get(name, math.inf)
        return -math.inf if score is None else score

    def best(self, *names: str) -> str:
        return max(reversed(names), key=self.score)

    def prepare(self, *flags: str | list[str], **parts: list[str]) -> Step:
        """A further data folder. It has the run's valid set, also if that was held out."""
        request = replace(
            self.request, corpus={"valid": ["data/text/valid"]} | self.request.corpus | parts
        )
        return commands.prepare(request, self.data, self.pair, *flags)

    def language_models(self) -> Iterator[Step]:
        flags, schedule = self.recipe.language_model, self.recipe.lm_schedule
        for name in (f"lm.{lang}" for lang in self.direction):
            yield commands.language_model(name, f"data/{name}", flags, schedule, self.hardware)

    def supervise(
        self, name: str, start: str | None, schedule: Schedule, flags: str = "", number: int = 1
    ) -> Step:
        flags = f"--criterion label_smoothed_cross_entropy {self.recipe.supervised} {flags}"
        return self._train(name, "supervised", start, schedule, flags, number)

    def baseline(self, name: str, start: str | None = None) -> Stage:
        def one(name: str, start: str | None, number: int) -> Iterator[Step]:
            schedule = self.recipe.baseline_schedule if number == 1 else self.more_of_the_baseline
            yield self.supervise(name, start, schedule, self.recipe.from_scratch, number)

        return self._rounds(name, start, one)

    @property
    def more_of_the_baseline(self) -> Schedule:
        whole = self.recipe.baseline_schedule
        return Schedule(math.ceil(whole.updates / 4), whole.rate / 2, math.ceil(whole.saves / 4))

    def back_translate(self, name: str, start: str, annealing: str) -> Stage:
        def one(name: str, start: str | None, number: int) -> Iterator[Step]:
            pseudo, recipe = f"{name}/pseudo", self.recipe
            text = command(
                f"fairseq-dual backtranslate {self.data} --path {start}/checkpoint_best.pt",
                f"{recipe.backtranslation} {self.hardware.gpu_precision}",
                f"--seed {self._seed(number)} --out {pseudo}",
            )
            most = value_of("--sentences", recipe.backtranslation) or math.inf
            tokens = sum(min(x.sentences, most) * x.length for x in self.sizes.mono.values())
            yield Step(
                pseudo, "backtranslate", text, costs.WITH_TORCH, costs.BACK_TRANSLATION * tokens
            )
            flags = f"--pseudo-data {pseudo} {annealing}"
            step = self.supervise(name, start, recipe.annealed_schedule, flags, number)
            yield replace(step, spends=(*step.spends, pseudo))

        return self._rounds(name, start, one, self.recipe.rounds)

    def play(self, name: str, start: str, flags: str) -> Stage:
        def one(name: str, start: str | None, number: int) -> Iterator[Step]:
            own = f"--criterion dual_reinforce {self.recipe.game} {flags}"
            step = self._train(name, "game", start, self.recipe.dual_schedule, own, number)
            yield replace(step, tolerates=COLLAPSED)

        return self._rounds(name, start, one)

    @property
    def judges(self) -> str:
        """The flags that name the language models, if the run has any."""
        paths = [f"lm.{lang}/checkpoint_best.pt" for lang in self.direction]
        if not self.recipe.plays:
            paths = [f"{START}/lm.{lang}.pt" for lang in self.direction]
            if not all((self.folder.path / path).exists() for path in paths):
                return ""
        return "--source-lm {} --target-lm {}".format(*paths)

    def _rounds(self, name: str, start: str | None, one: Round, rounds: int | None = None) -> Stage:
        """Each starts from the best so far. The last has the stage's name, if it is known."""
        is_open_ended = self.recipe.is_open_ended and not (rounds and self.request.rounds)
        done: list[str] = []
        before, bar = start, self.score(start) - DECLINE if start else -math.inf
        for number in count(1):
            is_last = number == (rounds or 1) and not is_open_ended
            own = name if is_last else f"{name}.round{number}"
            yield from one(own, before, number)
            done.append(own)
            has_gained = self.score(own) >= bar + _GAIN
            if self.score(own) >= bar:
                before, bar = own, self.score(own)
            if is_last or (is_open_ended and (self.score(own) == math.inf or not has_gained)):
                break
        return self.best(*done)

    def _train(
        self, name: str, kind: str, start: str | None, schedule: Schedule, flags: str, number: int
    ) -> Step:
        if start == START:
            flags += (
                f" --warm-start {START}/{self.direction}.pt,{START}/{self.direction.reverse}.pt"
            )
        elif start:
            flags += f" --warm-start {start}/checkpoint_best.pt"
        return commands.train(
            name,
            kind,
            f"{self.data} --task dual_translation {self.pair} {self.recipe.translator} "
            f"{self.hardware.precision} --label-smoothing 0.1 --best-checkpoint-metric bleu "
            f"--maximize-best-checkpoint-metric {flags}",
            schedule,
            self.hardware,
            seed=self._seed(number),
            cost=costs.GAME if kind == "game" else 1,
            validation=costs.VALIDATION * self.sizes.valid.tokens,
            averaged=1 if ".round" in name else self.recipe.averaged,
        )

    def _seed(self, number: int) -> int:
        """A round that starts where the last did must not repeat it."""
        return self.seed + 1000 * (number - 1)
