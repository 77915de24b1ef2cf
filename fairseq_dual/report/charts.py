"""Curves from the training logs, as SVG."""

import io
from collections.abc import Callable, Iterator
from statistics import fmean

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from fairseq_dual.report.logs import Record
from fairseq_dual.report.run import Run

_STYLE = {"svg.hashsalt": "", "text.parse_math": False}


def charts(run: Run) -> Iterator[tuple[str, bytes]]:
    """Each chart that the logs have values for, with its title."""

    def mean_of(name: str) -> Callable[[Record], float | None]:
        keys = [f"{name}_{direction}" for direction in run.directions]
        return lambda record: fmean(map(record.__getitem__, keys)) if keys[0] in record else None

    wanted = {
        "Validation BLEU": ("valid", "num_updates", mean_of("bleu")),
        "Validation loss, bits a token": ("valid", "num_updates", mean_of("loss")),
        "Reward": ("train_inner", "num_updates", mean_of("reward")),
        "Reconstruction reward r2": ("train_inner", "num_updates", mean_of("r2")),
        "Fluency reward r1": ("train_inner", "num_updates", mean_of("r1")),
        "Pseudo pairs, % of all pairs": ("train", "epoch", _pseudo_share),
    }
    for title, (kind, x, value) in wanted.items():
        curves = {}
        for number, system in enumerate(run.systems):
            points = [(r[x], y) for r in system.log[kind] if (y := value(r)) is not None]
            if any(y for _, y in points):
                curves[system.name, f"C{number}"] = points
        if curves:
            yield title, _draw(title, "epoch" if x == "epoch" else "update of the stage", curves)


def _pseudo_share(record: Record) -> float | None:
    pairs = record.get("real_pairs", 0) + record.get("pseudo_pairs", 0)
    return 100 * record["pseudo_pairs"] / pairs if pairs else None


def _draw(title: str, x: str, curves: dict[tuple[str, str], list[tuple[float, float]]]) -> bytes:
    with matplotlib.rc_context(_STYLE):  # type: ignore[arg-type]
        figure = Figure(figsize=(6, 3.4), layout="constrained")
        axes = figure.add_subplot(title=title, xlabel=x)
        for (name, colour), points in curves.items():
            axes.plot(*zip(*points, strict=True), marker=".", label=name, color=colour)
        axes.xaxis.set_major_locator(MaxNLocator(6, integer=True, min_n_ticks=1))
        axes.grid(alpha=0.3)
        figure.legend(loc="outside right upper", frameon=False)
        svg = io.BytesIO()
        figure.savefig(svg, format="svg", metadata={"Date": None})
    return svg.getvalue()
