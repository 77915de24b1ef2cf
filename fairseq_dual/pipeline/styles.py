"""The run of style transfer: each system that was asked for, then a table of their scores."""

from collections.abc import Iterator

from fairseq_dual.errors import UserError
from fairseq_dual.pipeline import commands, costs
from fairseq_dual.pipeline.hardware import Hardware
from fairseq_dual.pipeline.recipe import Schedule
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.step import Step, command
from fairseq_dual.style.names import directions

_TRANSFORMER = "--arch style_transformer --criterion style_transfer {transformer}"

# Each one's flags and schedule, which name the preset's settings.
SYSTEMS = {
    "multi-class": (_TRANSFORMER + " {turns}", "{turns_schedule}"),
    "conditional": (_TRANSFORMER + " {turns} --discriminator conditional", "{turns_schedule}"),
    "warm-up": (_TRANSFORMER + " {turns} --pretrain-updates 1000000000", "{turns_schedule}"),
    "as-published": (
        _TRANSFORMER + " {published} --phrase-swaps 0 --no-straight-through",
        "{published_schedule}",
    ),
    "cross-alignment": (
        "--arch cross_alignment --criterion cross_alignment {cross_alignment}",
        "{cross_alignment_schedule}",
    ),
}


def style_course(request: Request, hardware: Hardware) -> Iterator[Step]:
    def filled(text: str) -> str:
        try:
            return text.format(**request.preset or {})
        except KeyError as error:
            raise UserError(f"--preset does not set {error}") from None

    precision = hardware.precision.replace("--fp16", "--amp")
    task = f"data --task style_transfer --styles {','.join(request.langs)} {precision}"
    for name in request.style_systems:
        flags, schedule = map(filled, SYSTEMS[name])
        flags = f"{task} {filled('{batches}')} {flags}"
        yield commands.train(name, "supervised", flags, Schedule.parse(schedule), hardware)
        model = f"{name}/model"
        text = f"fairseq-dual export data --path {name}/checkpoint_best.pt --out {model}"
        yield Step(model, "export", text, costs.WITH_TORCH, makes=(model,))
        for d in directions(request.langs):
            own = f"-s {d.source} -t {d.target}"
            yield commands.translate(
                model, f"data/text/test.{d.source}", f"{name}/test.{d}", own, 0
            )
    flags, schedule = filled("{language_model}"), filled("{lm_schedule}")
    yield commands.language_model("lm", "data/lm", flags, Schedule.parse(schedule), hardware)
    outputs = [f"{name}/test" for name in request.style_systems]
    text = command("fairseq-dual evaluate data", outputs, "--lm lm/checkpoint_best.pt")
    yield Step("report", "report", f"{text} > scores.md", costs.REPORT)
