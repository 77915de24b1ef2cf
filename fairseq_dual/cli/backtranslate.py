"""`fairseq-dual backtranslate`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_search, positive
from fairseq_dual.errors import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--path", required=True, metavar="CKPT", help="or two stock checkpoints, as A,B")
    add("--out", required=True, type=Path, metavar="PSEUDO")
    add("--sampling", action="store_true", help="sample instead of searching")
    add("--sampling-topk", type=positive, metavar="K", help="sample among the K likeliest tokens")
    add("--seed", type=int, default=1)
    add_search(parser, beam_help="default: 4, or 1 with --sampling")


def run(args: argparse.Namespace) -> None:
    require(args.sampling or not args.sampling_topk, "--sampling-topk needs --sampling")
    from fairseq_dual.inference.backtranslation import backtranslate
    from fairseq_dual.inference.running import placement
    from fairseq_dual.inference.trained import Trained
    from fairseq_dual.search.types import SearchOptions

    options = SearchOptions(
        beam=args.beam or (1 if args.sampling else 4),
        lenpen=args.lenpen,
        sampling=args.sampling,
        sampling_topk=args.sampling_topk or -1,
    )
    like = placement(args.cpu, args.fp16)
    counts = backtranslate(Trained(args.data, [args.path]), args.out, options, like, args.seed)
    for direction, count in counts.items():
        print(f"{direction}: {count:,} pseudo pairs")
