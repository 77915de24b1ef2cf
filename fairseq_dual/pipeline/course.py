"""The usual run: which stage follows which. Each starts from the best model so far."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from fairseq_dual.corpus.dropped import DROPPED
from fairseq_dual.errors import UNALIGNED
from fairseq_dual.pipeline import costs
from fairseq_dual.pipeline.recipe import Schedule
from fairseq_dual.pipeline.rows import Rows
from fairseq_dual.pipeline.stages import START, Stage, Stages
from fairseq_dual.pipeline.step import Step, command

_FILTERED = "filtered/pairs"
_NOISY = 0.03  # the share of dropped pairs from which filtering is worth a trial


def usual_course(stages: Stages) -> Iterator[Step]:
    recipe, rows = stages.recipe, Rows(stages.judges)
    back_translates = recipe.back_translates and stages.sizes.most_mono.tokens
    is_last = not (back_translates or recipe.plays)

    def best() -> str:
        return rows.rounds[rows.best(stages)]

    if recipe.plays:
        yield from stages.language_models()
    if stages.request.start:
        yield from rows.add(stages, "start", _untouched(stages))
    yield from rows.add(stages, "baseline", stages.baseline("baseline", rows.rounds.get("start")))
    if recipe.filters and (winner := (yield from _try_filtering(stages, best(), is_last))):
        yield from rows.add(stages, winner)
        stages = replace(stages, data="filtered/data") if winner == "filtered" else stages
    if back_translates:
        annealed = stages.back_translate("annealed", best(), recipe.annealing)
        yield from rows.add(stages, "annealed", annealed)
    if recipe.plays:
        yield from rows.add(stages, "dual", stages.play("dual", best(), stages.judges))
    yield from rows.conclude(stages)


def _untouched(stages: Stages) -> Stage:
    """One update at a rate of zero validates it as the stages after it are validated."""
    step = stages.supervise("start", START, Schedule(1, 0))
    yield replace(step, kind="validation", update_work=0)
    return "start"


def _try_filtering(stages: Stages, start: str, is_last: bool) -> Generator[Step, None, str | None]:
    """If many pairs seem misaligned, train on with and without them. Returns the better.

    As the last stage it trains on in any case, so that the plan has kept time for it.
    """
    text = f"fairseq-dual filter baseline/model data/text/train {stages.pair} --out {_FILTERED}"
    yield Step(
        _FILTERED,
        "filter",
        command(text),
        costs.WITHOUT_TORCH,
        costs.FILTERING * stages.sizes.train.tokens,
        tolerates=UNALIGNED,
        makes=(f"{_FILTERED}.*",),
    )
    dropped = stages.folder.path / f"{_FILTERED}.{DROPPED}"
    count = dropped.read_bytes().count(b"\n") if dropped.exists() else 0
    is_noisy = count >= _NOISY * stages.sizes.train.sentences
    more = start, stages.more_of_the_baseline, stages.recipe.from_scratch
    if is_noisy or is_last:
        yield stages.supervise("supervised", *more)
    if not is_noisy:
        return "supervised" if is_last else None
    clean = replace(stages, data="filtered/data")
    yield clean.prepare("--vocabulary data", train=[_FILTERED])
    yield replace(clean.supervise("filtered", *more), as_long_as="supervised")
    return stages.best("filtered", "supervised")
