"""`fairseq-dual report`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_tokenizer


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("run", type=Path, metavar="RUN", help="gets results.html and results.md")
    add_tokenizer(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_dual.report import pages
    from fairseq_dual.report.results import Results
    from fairseq_dual.report.run import Run
    from fairseq_dual.report.samples import round_trips

    results = Results(Run(args.run), args.tokenize)
    contents = results, results.scores(), round_trips(results.run)
    page, text = pages.html(*contents), pages.markdown(*contents)
    (args.run / "results.html").write_text(page, encoding="utf-8")
    (args.run / "results.md").write_text(text, encoding="utf-8")
    print(f"{text}\nCurves and round trips: {args.run / 'results.html'}")
