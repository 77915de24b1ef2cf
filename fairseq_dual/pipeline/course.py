"""The usual run: which stage follows which. Each starts from the best model so far."""

from collections.abc import Generator, Iterator
from dataclasses import replace

from fairseq_dual.pipeline import commands, costs
from fairseq_dual.pipeline.recipe import Schedule
from fairseq_dual.pipeline.stages import START, Stage, Stages
from fairseq_dual.pipeline.step import Step, command

_FILTERED = "filtered/pairs"
_NOISY = 0.03  # the share of dropped pairs from which filtering is worth a trial


def usual_course(stages: Stages) -> Iterator[Step]:
    recipe, rows = stages.recipe, dict[str, str]()

    def row(name: str, stage: Stage) -> Iterator[Step]:
        rows[name] = yield from stage
        yield from stages.evaluate(name, rows[name])

    def best() -> str:
        return stages.best(*rows.values())

    if recipe.plays:
        yield from stages.language_models()
    if stages.request.start:
        yield from row("start", _untouched(stages))
    yield from row("baseline", stages.baseline("baseline", rows.get("start")))
    if recipe.filters and (winner := (yield from _try_filtering(stages, best()))):
        rows[winner] = winner
        yield from stages.evaluate(winner, winner)
        stages = replace(stages, data="filtered/data") if winner == "filtered" else stages
    if recipe.back_translates and stages.sizes.most_mono.tokens:
        yield from row("annealed", stages.back_translate("annealed", best(), recipe.annealing))
    if recipe.plays:
        yield from row("dual", stages.play("dual", best(), stages.judges))
    yield from stages.conclude(rows)


def _untouched(stages: Stages) -> Stage:
    """One update at a rate of zero validates it as the stages after it are validated."""
    step = stages.supervise("start", START, Schedule(1, 0))
    yield replace(step, kind="validation", update_work=0)
    return "start"


def _try_filtering(stages: Stages, start: str) -> Generator[Step, None, str | None]:
    """If many pairs seem misaligned, train on with and without them. Returns the better."""
    text = command(
        f"fairseq-dual filter baseline/model data/text/train {stages.pair} --out {_FILTERED}"
    )
    work = costs.FILTERING * stages.sizes.train.tokens
    yield Step(_FILTERED, "filter", text, costs.WITHOUT_TORCH, work, makes=(f"{_FILTERED}.*",))
    if _FILTERED not in stages.folder.record.finished:
        return None
    dropped = (stages.folder.path / f"{_FILTERED}.dropped.jsonl").read_bytes().count(b"\n")
    if dropped < _NOISY * stages.sizes.train.sentences:
        return None
    corpus = stages.request.corpus | {"train": [_FILTERED]}
    request = replace(stages.request, corpus={"valid": ["data/text/valid"]} | corpus)
    yield commands.prepare(
        "filtered/data", request, "filtered/data", stages.pair, "--vocabulary data"
    )
    for name, data in {"supervised": "data", "filtered": "filtered/data"}.items():
        own = replace(stages, data=data)
        yield own.supervise(name, start, stages.more_of_the_baseline, stages.recipe.from_scratch)
    return stages.best("filtered", "supervised")
