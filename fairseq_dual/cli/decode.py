"""`fairseq-dual decode`"""

import argparse

from fairseq_dual.cli.arguments import print_lines
from fairseq_dual.cli.encode import add_arguments
from fairseq_dual.text.lines import read_blocks
from fairseq_dual.text.segmenter import Segmenter, decode

__all__ = ["add_arguments", "run"]


def run(args: argparse.Namespace) -> None:
    Segmenter(args.data, args.lang)  # refuses a folder whose symbols are not ours to join
    for block in read_blocks(None):
        print_lines(decode(line.split()) for line in block)
