"""`fairseq-dual export`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_device, positive
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("--path", required=True, nargs="+", metavar="CKPT", help="several are averaged")
    add("--out", required=True, type=Path, metavar="MODEL")
    for side in ("source", "target"):
        add(f"-{side[0]}", f"--{side}-lang", metavar="LANG", help="to pick a pair from a loop")
        add(f"--{side}-lm", type=Path, metavar="LM", help="for --rerank (default: the dual run's)")
    add("--tune-lines", type=positive, default=2000, metavar="N", help="of valid (default: 2000)")
    add("--tune-once", action="store_true", help="quicker: torch takes CTranslate2's settings")
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    styled = "styles" in read_manifest(args.data)
    (_export_styles if styled else _export_translators)(args)


def _export_styles(args: argparse.Namespace) -> None:
    from fairseq_dual.style.export import export_styles

    require(
        not (args.source_lang or args.target_lang or args.source_lm or args.target_lm),
        "a model of styles is exported whole: leave out -s, -t and the language models",
    )
    export_styles(args.data, list(map(Path, args.path)), args.out)


def _export_translators(args: argparse.Namespace) -> None:
    from fairseq_dual.checkpoints.averaging import AveragedTranslators
    from fairseq_dual.data.folder import direction_in
    from fairseq_dual.inference.running import Placement
    from fairseq_dual.translation.engine_tuning import Tuning
    from fairseq_dual.translation.export import export

    given = args.source_lang, args.target_lang
    pair = direction_in(args.data, *given) if any(given) else None
    tuning = Tuning(Placement.of(args.cpu, args.fp16), args.tune_lines, args.tune_once)
    trained = AveragedTranslators(args.data, args.path, pair)
    for name, settings in export(
        trained, args.out, [args.source_lm, args.target_lm], tuning
    ).items():
        if settings.valid_bleu:
            before, after = settings.valid_bleu
            print(f"{name}: valid BLEU {before:.2f}, and {after:.2f} with --rerank, as tuned on it")
