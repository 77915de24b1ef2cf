"""`fairseq-dual train`"""

import argparse
import math
from pathlib import Path

from fairseq_dual.cli.arguments import add_corpus, add_direction, add_tokenizer, positive
from fairseq_dual.direction import are_names
from fairseq_dual.errors import require
from fairseq_dual.inference.model import languages_of
from fairseq_dual.pipeline.experiments import EXPERIMENTS
from fairseq_dual.pipeline.recipe import PRESETS, read_preset
from fairseq_dual.pipeline.request import Request
from fairseq_dual.pipeline.styles import SYSTEMS
from fairseq_dual.pipeline.train import rehearse, train
from fairseq_dual.style.names import parse_styles
from fairseq_dual.text.languages import as_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_direction(parser, required=False)
    add_corpus(parser)
    add("--out", required=True, type=Path, metavar="RUN", help="gets model/ and results.html")
    add("--minutes", type=float, metavar="N", help="default: until valid stops improving")
    add("--from", dest="start", type=Path, metavar="MODEL", help="go on from this model folder")
    add("--dry-run", action="store_true", help="print the plan and its commands")
    add("--preset", metavar="NAME", help="in place of a plan: small, medium, paper or a file")
    add("--arch", choices=["transformer", "rnnsearch"], help="default: transformer")
    add("--rounds", type=positive, metavar="N", help="of back-translation (default: as planned)")
    add_tokenizer(parser)
    add = parser.add_argument_group("experiments, with a preset").add_argument
    add("--experiment", choices=EXPERIMENTS)
    add("--seeds", type=positive, metavar="N", help="train the ablation's systems N times")
    add("--full", metavar="PREFIX", help="more pairs, for the ablation's ceiling")
    add = parser.add_argument_group("style transfer, with a preset").add_argument
    add("--styles", metavar="STYLE,...", help="in place of -s and -t")
    add("--systems", metavar="NAME,...", help=f"of {', '.join(SYSTEMS)}; default: the first")


def run(args: argparse.Namespace) -> None:
    request = _for_styles(args) if args.styles else _for_translators(args)
    (rehearse if args.dry_run else train)(request, args.out)


def _for_translators(args: argparse.Namespace) -> Request:
    require(args.source_lang and args.target_lang, "give -s and -t, or --styles")
    require(args.minutes is None or 0 < args.minutes < math.inf, "--minutes must be above 0")
    _refuse(args, "needs --styles", "systems")
    if args.experiment != "ablation":
        _refuse(args, "needs --experiment ablation", "seeds", "full")
    if args.experiment:
        _refuse(args, "can't go with --experiment, whose systems are trained alike", "minutes")
    langs = args.source_lang, args.target_lang
    names = tuple(map(as_name, langs))
    if args.start:
        _refuse(
            args, "can't go with --from, whose model has a network", "preset", "experiment", "arch"
        )
        known = languages_of(args.start)
        require(
            set(names) == set(known), f"{args.start} is for {' and '.join(known)}: give those codes"
        )
    require(are_names(names), "-s and -t take different codes of letters, digits, - and _")
    preset = args.preset or (args.experiment and "small")
    return Request(
        names,
        _corpus(args),
        args.encoding,
        args.minutes,
        read_preset(preset) if preset else None,
        args.start and args.start.resolve(),
        args.arch or "transformer",
        args.rounds,
        args.tokenize,
        args.experiment,
        args.seeds or 1,
        args.full and _absolute(args.full),
    )


def _for_styles(args: argparse.Namespace) -> Request:
    others = "source_lang target_lang mono minutes arch rounds tokenize experiment seeds full"
    _refuse(args, "can't go with --styles", *others.split())
    require(not args.start, "--from can't go with --styles")
    require(args.valid and args.test, "--styles needs --valid and --test")
    systems = tuple(dict.fromkeys((args.systems or next(iter(SYSTEMS))).split(",")))
    require(set(systems) <= set(SYSTEMS), f"--systems takes some of: {', '.join(SYSTEMS)}")
    preset = read_preset(args.preset or "small", PRESETS / "styles")
    styles = parse_styles(args.styles)
    return Request(styles, _corpus(args), args.encoding, preset=preset, style_systems=systems)


def _refuse(args: argparse.Namespace, reason: str, *names: str) -> None:
    for name in names:
        require(getattr(args, name) in (None, []), f"--{name.replace('_', '-')} {reason}")


def _corpus(args: argparse.Namespace) -> dict[str, list[str]]:
    parts = {part: getattr(args, part) for part in ("train", "valid", "test", "mono")}
    return {part: list(map(_absolute, prefixes)) for part, prefixes in parts.items() if prefixes}


def _absolute(prefix: str) -> str:
    return str(Path(prefix).absolute())
