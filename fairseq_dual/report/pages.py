"""The report as one self-contained HTML page, and as Markdown."""

from base64 import b64encode

import regex
from jinja2 import Environment, PackageLoader, StrictUndefined

from fairseq_dual.report.charts import charts
from fairseq_dual.report.results import Results
from fairseq_dual.report.samples import RoundTrip

_VERTICAL = regex.compile(r"(?V1)[\p{Mongolian}&&\p{L}]")
_MARKUP = regex.compile(r"[\\`*_\[\]<>|&!~$]")


def html(sets: list[Results], samples: list[RoundTrip]) -> str:
    templates = Environment(
        loader=PackageLoader("fairseq_dual.report", "."), autoescape=True, undefined=StrictUndefined
    )
    templates.tests["vertical"] = _VERTICAL.search
    run = sets[0].run
    return templates.get_template("page.html").render(
        title=run.path.resolve().name,
        sets=sets,
        charts=[(title, b64encode(svg).decode()) for title, svg in charts(run)],
        samples=samples,
    )


def markdown(sets: list[Results], samples: list[RoundTrip]) -> str:
    lines = ["Sample translations:", ""] if samples else []
    for sample in {sample.direction: sample for sample in samples}.values():
        texts = [("source", sample.source), ("reference", sample.reference)]
        texts += [(name, there) for name, (there, _) in sample.trips.items()]
        for name, text in texts:
            # Indented, and on one line, so that Markdown leaves the corpus's text alone.
            lines.append("    " + " ".join(f"{name:<10} {text}".splitlines()))
        lines.append("")
    for results in sets:
        cells = [[_MARKUP.sub(r"\\\g<0>", cell) for cell in row] for row in results.scores()]
        widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
        cells.insert(1, ["-" * width for width in widths])
        lines += [f"Scores on {results.run.split}:", ""]
        lines += ["| " + " | ".join(map(str.ljust, row, widths)) + " |" for row in cells]
        lines += ["", *(f"- {note}" for note in results.notes()), ""]
    return "\n".join(lines)
