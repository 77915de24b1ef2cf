"""`fairseq-dual export`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_device
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--path", required=True, nargs="+", metavar="CKPT", help="several are averaged")
    add("--out", required=True, type=Path, metavar="MODEL")
    for side in ("source", "target"):
        add(f"-{side[0]}", f"--{side}-lang", metavar="LANG", help="to pick a pair from a loop")
        add(f"--{side}-lm", type=Path, metavar="LM", help="for --rerank (default: the dual run's)")
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_dual.inference.export import export
    from fairseq_dual.inference.running import placement
    from fairseq_dual.inference.trained import Trained

    require(bool(args.source_lang) == bool(args.target_lang), "give both -s and -t, or neither")
    pair = args.source_lang and Direction(args.source_lang, args.target_lang)
    like = placement(args.cpu, args.fp16)
    trained = Trained(args.data, args.path, pair)
    for name, about in export(trained, args.out, [args.source_lm, args.target_lm], like).items():
        before, after = about["valid_bleu"]
        print(f"{name}: valid BLEU {before:.2f}, and {after:.2f} with --rerank tuned on it")
