"""Runs that compare: the ablation, and the paper's four segmentations."""

import re
from collections.abc import Generator, Iterator
from dataclasses import replace
from functools import partial

from fairseq_dual.errors import require
from fairseq_dual.pipeline.recipe import Schedule
from fairseq_dual.pipeline.rows import Rows, translations
from fairseq_dual.pipeline.stages import Stages
from fairseq_dual.pipeline.step import Step


def ablation(stages: Stages) -> Iterator[Step]:
    """What each part adds, beside controls that have as many updates."""
    require(stages.sizes.most_mono.tokens, "the ablation needs --mono, and then another --out")
    yield from stages.language_models()
    rows = yield from _systems(stages, "")
    for seed in range(2, stages.request.seeds + 1):
        yield from _systems(replace(stages, seed=seed), f"seed{seed}/")
    if full := stages.request.full:
        yield from _ceiling(stages, full)
    yield from rows.conclude(stages)


def segmentations(stages: Stages) -> Iterator[Step]:
    """The baseline under each segmentation of -t."""
    rows = Rows()
    for method in ("char", "word", "bpe", "word+bpe"):
        own = replace(stages, data=f"{method}/data")
        yield _prepare(own, f"--segment {stages.direction.target}={method}")
        yield from rows.add(own, method, own.baseline(method))
    yield from rows.conclude(stages)


EXPERIMENTS = {"ablation": ablation, "segmentation": segmentations}


def _systems(stages: Stages, at: str) -> Generator[Step, None, Rows]:
    recipe, judges, rows = stages.recipe, stages.judges, Rows(stages.judges)
    baseline, annealed, mixed = (at + name for name in ("baseline", "annealed", "fixed-mix"))

    row = partial(rows.add, stages)

    def game(name: str, start: str, flags: str) -> Iterator[Step]:
        return row(at + name, stages.play(at + name, rows.rounds[start], flags))

    yield from row(baseline, stages.baseline(baseline))
    yield from row(annealed, stages.back_translate(annealed, baseline, recipe.annealing))
    yield from game("dual", annealed, judges)
    yield from game("online", annealed, f"--policy-weight 0 --dual-k 1 {recipe.online}")
    yield from game("no-policy", annealed, f"{judges} --policy-weight 0")

    fixed = re.sub(r"--anneal-(epochs|step)[ =]\S+", "", recipe.annealing) + " --anneal-step 0"
    yield from row(mixed, stages.back_translate(mixed, baseline, fixed))
    yield from game("unrefined", mixed, judges)

    rate, saves = recipe.annealed_schedule.rate, recipe.annealed_schedule.saves
    schedule = Schedule(_further_updates(stages), rate, 2 * saves)
    yield stages.supervise(f"{at}supervised", baseline, schedule, recipe.from_scratch)
    yield from row(f"{at}supervised")
    if f"{at}dual" in rows.rounds:
        yield Step(f"{at}reranked", "copy", f"mkdir -p {at}reranked")
        yield from translations(stages, f"{at}reranked", f"{at}dual/model", "--rerank --beam 8")
    return rows


def _ceiling(stages: Stages, full: str) -> Iterator[Step]:
    own = replace(stages, data=f"ceiling/data.{stages.request.digest([full])}")
    earlier = {x for x in stages.folder.record.finished if x.startswith("ceiling/data.")}
    require(
        earlier <= {own.data}, "the ceiling was begun with another --full: choose another --out"
    )
    yield _prepare(own, ["--train", full])
    whole = stages.recipe.baseline_schedule
    schedule = Schedule(whole.updates + _further_updates(stages), whole.rate, whole.saves)
    yield own.supervise("ceiling", None, schedule)
    yield from Rows().add(own, "ceiling")


def _further_updates(stages: Stages) -> int:
    """Those that the full system has after the baseline's."""
    recipe = stages.recipe
    return recipe.rounds * recipe.annealed_schedule.updates + recipe.dual_schedule.updates


def _prepare(stages: Stages, flags: str | list[str]) -> Step:
    usual = (stages.request.preset or {}).get("preparation", "")
    return stages.prepare(usual, flags)
