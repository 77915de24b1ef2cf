"""`fairseq-dual backtranslate`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_search, positive
from fairseq_dual.errors import require
from fairseq_dual.inference.engine import Decoding
from fairseq_dual.inference.settings import BEAM


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--path", required=True, metavar="CKPT", help="or two stock checkpoints, as A,B")
    add("--out", required=True, type=Path, metavar="PSEUDO")
    add("--sampling", action="store_true", help="sample instead of searching")
    add("--sampling-topk", type=positive, metavar="K", help="sample among the K likeliest tokens")
    add("--sentences", type=positive, metavar="N", help="draw at most N of each language")
    add("--seed", type=int, default=1)
    add("--num-shards", type=positive, default=1, metavar="N", help="processes that share the job")
    add("--shard-id", type=int, default=0, metavar="I", help="this one's number, from 0")
    add_search(parser, "default: 4, or 1 with --sampling", lenpen=1.0)


def run(args: argparse.Namespace) -> None:
    require(args.sampling or not args.sampling_topk, "--sampling-topk needs --sampling")
    require(0 <= args.shard_id < args.num_shards, "--shard-id must be below --num-shards, from 0")
    require(not args.sampling or args.engine in (None, "torch"), "--sampling needs --engine torch")
    from fairseq_dual.checkpoints.averaging import AveragedTranslators
    from fairseq_dual.inference.unexported import unexported_engine
    from fairseq_dual.translation.backtranslation import backtranslate
    from fairseq_dual.translation.blocks import Shard

    decoding = Decoding(
        beam=args.beam or (1 if args.sampling else BEAM),
        lenpen=args.lenpen,
        sampling=args.sampling,
        sampling_topk=args.sampling_topk or -1,
    )
    trained = AveragedTranslators(args.data, [args.path])
    name, shard = "torch" if args.sampling else args.engine, Shard(args.shard_id, args.num_shards)
    with unexported_engine(trained, name, args.cpu, args.fp16) as engine:
        outcome = backtranslate(
            trained, args.out, decoding, engine, args.seed, shard, args.sentences
        )
    if outcome.blocks_left:
        print(
            f"this shard is done; {args.out} waits for {outcome.blocks_left} blocks of the others"
        )
        return
    for direction, count in outcome.pairs.items():
        print(f"{direction}: {count:,} pseudo pairs")
