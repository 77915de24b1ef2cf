"""`fairseq-dual decode`"""

import argparse

from fairseq_dual.cli.arguments import print_lines
from fairseq_dual.cli.encode import add_arguments
from fairseq_dual.text.lines import MAX_LINE, read_blocks
from fairseq_dual.text.segmenter import Segmenter, decode

__all__ = ["add_arguments", "run"]

# `encode` spells a character with at most eight bytes, each as a symbol like "<0xF4> ".
_LONGEST = 8 * 7 * (MAX_LINE + 1)


def run(args: argparse.Namespace) -> None:
    Segmenter(args.data, args.lang)  # refuses a folder whose symbols are not ours to join
    for block in read_blocks(None, args.encoding, _LONGEST):
        print_lines(decode(line.split()) for line in block)
