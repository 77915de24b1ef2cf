"""`fairseq-dual translate`"""

import argparse
from functools import partial
from pathlib import Path

from fairseq_dual import load
from fairseq_dual.cli.arguments import add_direction, add_search, print_lines
from fairseq_dual.text.documents import Document

_LINES = 2000  # between two writes


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add_direction(parser)
    add("--rerank", action="store_true", help="rescore with the way back and the language model")
    add("--system", default="fairseq_dual", help="the system's name in an XML submission")
    add_search(parser, beam_help="default: 4, or 8 with --rerank")


def run(args: argparse.Namespace) -> None:
    translate = partial(
        load(args.model, args.cpu, args.fp16).translate,
        source=args.source_lang,
        target=args.target_lang,
        beam=args.beam,
        lenpen=args.lenpen,
        rerank=args.rerank,
    )
    translate([])  # a wrong direction should not wait for input
    document = Document(None)
    if document.xml:
        print(document.xml.submission(translate, args.system))
        return
    for block in document.blocks:
        for start in range(0, len(block), _LINES):
            print_lines(translate(block[start : start + _LINES]))
