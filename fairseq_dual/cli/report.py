"""`fairseq-dual report`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="gets results.html and its like")
    add_tokenizer(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_dual.report import formats, pages
    from fairseq_dual.report.results import Results
    from fairseq_dual.report.run import runs_in
    from fairseq_dual.report.samples import round_trips

    sets = [Results(run, args.tokenize) for run in runs_in(args.run)]
    samples = round_trips(sets[0].run)
    texts = {
        "html": pages.html(sets, samples),
        "md": pages.markdown(sets, samples),
        "json": formats.as_json(sets),
        "csv": formats.as_csv(sets),
        "tex": formats.as_latex(sets),
    }
    for suffix, text in texts.items():
        (args.run / f"results.{suffix}").write_text(text, encoding="utf-8")
    print(f"{texts['md']}\nCurves and round trips: {args.run / 'results.html'}")
