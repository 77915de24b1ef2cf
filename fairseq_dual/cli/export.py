"""`fairseq-dual export`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_device


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--path", required=True, nargs="+", metavar="CKPT", help="several are averaged")
    add("--out", required=True, type=Path, metavar="MODEL")
    for side in ("source", "target"):
        add(f"--{side}-lm", type=Path, metavar="LM", help="for --rerank (default: the dual run's)")
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    from fairseq_dual.inference.export import export
    from fairseq_dual.inference.running import placement
    from fairseq_dual.inference.trained import Trained

    like = placement(args.cpu, args.fp16)
    trained = Trained(args.data, args.path)
    for name, about in export(trained, args.out, [args.source_lm, args.target_lm], like).items():
        before, after = about["valid_bleu"]
        print(f"{name}: valid BLEU {before:.2f}, and {after:.2f} with --rerank tuned on it")
