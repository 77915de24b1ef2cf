"""The commands that both translation and style transfer are made of."""

from pathlib import Path

import fairseq_dual
from fairseq_dual.pipeline import costs
from fairseq_dual.pipeline.hardware import Hardware, value_of
from fairseq_dual.pipeline.recipe import Schedule
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.step import Step, command

NUMBERED = "checkpoint_[0-9]*.pt"

_TRAINING = (
    "--optimizer fused_adam --adam-betas (0.9,0.98) --clip-norm 1 --lr-scheduler polynomial_decay "
    "--no-epoch-checkpoints --validate-interval 1000000 --save-interval 1000000 --log-format json"
)
_SENTENCE = 15  # tokens, for a batch that is counted in sentences


def prepare(request: Request, out: str, *flags: str | list[str]) -> Step:
    corpus = [[f"--{part}", *prefixes] for part, prefixes in request.corpus.items()]
    if request.encoding:
        corpus.append(["--encoding", request.encoding])
    text = command("fairseq-dual prepare", *corpus, *flags, f"--out {out}")
    return Step(out, "prepare", text, costs.WITH_TORCH, makes=(out,))


def train(
    name: str,
    kind: str,
    flags: str,
    schedule: Schedule,
    hardware: Hardware,
    *,
    seed: int = 1,
    cost: float = 1.0,
    validation: float = 0.0,
    averaged: int = 1,
) -> Step:
    """`flags` begin with the data folder. Checkpoints go into the folder `name`."""
    text = command(
        f"fairseq-train {flags} {hardware.shared_out(flags)} {_TRAINING} --seed {seed}",
        f"--keep-interval-updates {averaged} --save-dir {name}",
        f"--tensorboard-logdir {name}/tensorboard",
        ["--user-dir", str(Path(fairseq_dual.__file__).parent)],
    )
    batch = value_of("--max-tokens", flags) or _SENTENCE * value_of("--batch-size", flags)
    spent = ["checkpoint_last.pt"] + [NUMBERED] * (averaged == 1)
    return Step(
        name,
        kind,
        text,
        costs.WITH_TORCH,
        work=schedule.saves * validation,
        schedule=schedule,
        update_work=cost * batch,
        spends=tuple(f"{name}/{file}" for file in spent),
    )


def language_model(
    name: str, data: str, flags: str, schedule: Schedule, hardware: Hardware
) -> Step:
    task = f"--task language_modeling --sample-break-mode eos {hardware.gpu_precision}"
    flags = f"{data} {task} {flags}"
    return train(name, "language model", flags, schedule, hardware, cost=costs.LANGUAGE_MODEL)


def translate(model: str, text: str, out: str, flags: str, tokens: int) -> Step:
    line = command(f"fairseq-dual translate {model} {text} {flags}") + f" > {command(out)}"
    return Step(out, "translate", line, costs.WITHOUT_TORCH, costs.TRANSLATION * tokens)


def copy(source: str, out: str) -> Step:
    return Step(out, "copy", command("cp -R", [f"{source}/.", out]), makes=(out,))
