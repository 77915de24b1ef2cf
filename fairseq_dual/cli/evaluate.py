"""`fairseq-dual evaluate`"""

import argparse
import json
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import Any

from fairseq_dual.cli.arguments import add_device, add_tokenizer
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest
from fairseq_dual.text.languages import likely_language

_COPY = "copy the input"
_HEADS = {
    "accuracy": "accuracy",
    "self_bleu": "BLEU, input",
    "reference_bleu": "BLEU, references",
    "mean": "geometric mean",
    "perplexity": "perplexity",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("data", type=Path, metavar="DATA")
    add("systems", nargs="+", metavar="SYSTEM", help="the prefix of SYSTEM.neg-pos and so on")
    add("--split", choices=["valid", "test"], default="test", help="default: %(default)s")
    add("--lm", type=Path, help="a language model trained on DATA/lm: adds perplexity")
    add("--lowercase", action="store_true", help="BLEU ignores case")
    add_tokenizer(parser)
    add("--json", action="store_true")
    add_device(parser)


def run(args: argparse.Namespace) -> None:
    styles = tuple(read_manifest(args.data).get("styles", ()))
    require(styles, f"{args.data} is not a data folder from `fairseq-dual prepare --styles`")

    from sacrebleu.metrics import BLEU

    from fairseq_dual.inference.running import Placement
    from fairseq_dual.style.evaluation import Evaluator, HeldOut
    from fairseq_dual.style.folder import StyleFolder

    data = StyleFolder(args.data, styles)
    test = HeldOut(data, args.split)
    systems = {_COPY: test.inputs} | {name: test.outputs_of(name) for name in args.systems}
    inputs = list(chain.from_iterable(test.inputs.values()))
    tokenizer = args.tokenize or likely_language(data.language, inputs).bleu_tokenizer
    bleu = BLEU(lowercase=args.lowercase, tokenize=tokenizer, force=True)
    evaluate = Evaluator(data, test, bleu, args.lm, Placement.of(args.cpu, args.fp16))
    scores = {name: asdict(evaluate(outputs)) for name, outputs in systems.items()}
    signature = str(bleu.get_signature())
    if args.json:
        print(json.dumps({"systems": scores, "bleu_signature": signature}, indent=2))
    else:
        print(f"{_as_table(scores)}\n\nBLEU: {signature}")


def _as_table(scores: dict[str, dict[str, Any]]) -> str:
    from tabulate import tabulate

    keys = [key for key in _HEADS if scores[_COPY][key] is not None]
    rows = [[name.replace("|", r"\|"), *(own[key] for key in keys)] for name, own in scores.items()]
    return tabulate(rows, ["system", *map(_HEADS.get, keys)], "pipe", floatfmt=".1f")
