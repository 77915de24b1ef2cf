"""The rows of a run's table: each stage exported and tested, and the best made the run's model."""

import math
from collections.abc import Iterator

from fairseq_dual.pipeline import commands, costs
from fairseq_dual.pipeline.commands import NUMBERED
from fairseq_dual.pipeline.hardware import value_of
from fairseq_dual.pipeline.stages import DECLINE, Stage, Stages
from fairseq_dual.pipeline.step import Step, command
from fairseq_dual.report.logs import read_log


class Rows:
    def __init__(self, judges: str = "") -> None:
        """`judges` name the language models that go into each model, for reranking."""
        self.judges = judges
        self.rounds: dict[str, str] = {}  # each stage's best

    def add(self, stages: Stages, name: str, stage: Stage | None = None) -> Iterator[Step]:
        """With no `stage`, a step of that name has trained it."""
        best = (yield from stage) if stage else name
        if stages.score(best) > -math.inf:  # a game may collapse before it is validated
            self.rounds[name] = best
            yield self._export(stages, name, best)
            yield from translations(stages, name, f"{name}/model")

    def best(self, stages: Stages) -> str:
        """By the exported models: training's plain search understates one that ends too early."""
        return stages.best(*(f"{name}/model" for name in self.rounds)).removesuffix("/model")

    def conclude(self, stages: Stages) -> Iterator[Step]:
        yield commands.copy(f"{self.best(stages)}/model", "model")
        tokenizer = f"--tokenize {stages.request.tokenize}" if stages.request.tokenize else ""
        yield Step("report", "report", command("fairseq-dual report .", tokenizer), costs.REPORT)

    def _export(self, stages: Stages, name: str, best: str) -> Step:
        flags, valid = f"{self.judges} {stages.recipe.exporting}", stages.sizes.valid
        text = command(f"fairseq-dual export {stages.data} {flags} --out {name}/model --path")
        is_averaged = best == name and _can_average(stages, name)
        lines = min(valid.sentences, value_of("--tune-lines", flags) or 2000)
        engines = 1 if "--tune-once" in flags else 3  # torch takes twice as long again
        rounds = [x for x in stages.folder.record.finished if x.startswith(f"{name}.round")]
        return Step(
            f"{name}/model",
            "export",
            f"{text} {best}/{NUMBERED if is_averaged else 'checkpoint_best.pt'}",
            costs.WITH_TORCH,
            costs.TUNING * engines * lines * valid.length,
            makes=(f"{name}/model",),
            spends=(f"{name}/{NUMBERED}", *(f"{x}/*.pt" for x in rounds if x != best)),
        )


def translations(stages: Stages, name: str, model: str, flags: str = "") -> Iterator[Step]:
    """Of each test set, both ways."""
    flags = f"{stages.recipe.decoding} {stages.hardware.gpu_precision} {flags}"
    for split, size in stages.sizes.tests.items():
        for d in (stages.direction, stages.direction.reverse):
            text, own = f"data/text/{split}.{d.source}", f"-s {d.source} -t {d.target} {flags}"
            yield commands.translate(model, text, f"{name}/{split}.{d}", own, size.tokens)


def _can_average(stages: Stages, name: str) -> bool:
    if stages.recipe.averaged == 1 or name not in stages.folder.record.finished:
        return stages.recipe.averaged > 1
    folder = stages.folder.path / name
    last = read_log(folder / "train.log")["valid"][-1]["bleu"]
    # fairseq numbers no checkpoint at the end of an epoch, so a short run may have none.
    return any(folder.glob(NUMBERED)) and last >= stages.score(name) - DECLINE
