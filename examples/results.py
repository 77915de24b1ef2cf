"""Prints a run's test BLEU by stage and direction, and sample translations, as Markdown.

Usage: results.py RUN SOURCE TARGET STAGE...
"""

import sys
from pathlib import Path

from fairseq_dual.direction import Direction
from fairseq_dual.evaluation.scores import Scorer
from fairseq_dual.text.languages import language
from fairseq_dual.text.lines import read_lines

SAMPLES = 3


def main(run: Path, first: Direction, stages: list[str]) -> None:
    rows = {stage: [] for stage in stages}
    samples, signatures = [], []
    for direction in (first, first.reverse):
        sources = list(read_lines(run / f"data/text/test.{direction.source}"))
        references = [
            list(read_lines(path))
            for pattern in ("", ".[0-9]*")
            for path in sorted(run.glob(f"data/text/test.{direction.target}{pattern}"))
        ]
        scorer = Scorer(references, language(direction.target).bleu_tokenizer)
        found = {stage: list(read_lines(run / stage / f"test.{direction}")) for stage in stages}
        for stage, lines in found.items():
            scores = scorer.corpus(lines)
            rows[stage] += [f"{scores['bleu']:.1f}", f"{scores['chrf']:.1f}"]
        signatures.append(f"{direction} BLEU: `{scores['bleu_signature']}`")
        texts = {"source": sources, "reference": references[0], **found}
        for number in range(min(SAMPLES, len(sources))):
            # Indented, so that Markdown leaves the corpus's text alone.
            samples += ["", *(f"    {name:<10} {text[number]}" for name, text in texts.items())]

    heads = ["stage", *(f"{d} {m}" for d in (first, first.reverse) for m in ("BLEU", "chrF"))]
    table = [heads, ["-" * 10] * 5, *([stage, *cells] for stage, cells in rows.items())]
    lines = ["| " + " | ".join(cell.ljust(10) for cell in row) + " |" for row in table]
    print("Sample translations:", *samples, "", *lines, "", *signatures, sep="\n")


if __name__ == "__main__":
    sys.stdout.reconfigure(encoding="utf-8")
    main(Path(sys.argv[1]), Direction(*sys.argv[2:4]), sys.argv[4:])
