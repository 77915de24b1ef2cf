"""`fairseq-dual encode`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_encoding, print_lines
from fairseq_dual.text.documents import Document
from fairseq_dual.text.segmenter import Segmenter


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("data", type=Path, metavar="DATA", help="a data or model folder")
    parser.add_argument("-l", "--lang", required=True)
    add_encoding(parser)


def run(args: argparse.Namespace) -> None:
    segmenter = Segmenter(args.data, args.lang)
    for block in Document(None, args.encoding).blocks:
        print_lines(" ".join(segmenter.encode(line)) for line in block)
