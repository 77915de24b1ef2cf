"""Arguments and output that several commands share."""

import argparse
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from fairseq_dual.inference.choice import ENGINES


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def input_path(text: str) -> Path | None:
    """None stands for standard input."""
    return None if text == "-" else Path(text)


def add_direction(parser: argparse.ArgumentParser, required: bool = True) -> None:
    parser.add_argument("-s", "--source-lang", required=required, metavar="LANG")
    parser.add_argument("-t", "--target-lang", required=required, metavar="LANG")


def add_corpus(parser: argparse.ArgumentParser) -> None:
    add = partial(parser.add_argument, action="extend", nargs="+", default=[], metavar="PREFIX")
    add("--train", required=True, help="PREFIX.LANG twice, or a TSV, CSV, JSONL or TMX file")
    add("--valid", help="default: pairs held out from --train")
    add("--test", help="several become test, test1 and so on")
    add("--mono", help="unaligned text: PREFIX.LANG in one language or both, or a file")
    add_encoding(parser)


def add_encoding(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--encoding",
        type=_encoding,
        metavar="NAME",
        help="of text that is not UTF-8 or UTF-16, such as cp1251 (default: GB18030, if it fits)",
    )


def _encoding(name: str) -> str:
    try:
        "".encode(name)
    except (LookupError, ValueError):
        raise argparse.ArgumentTypeError(f"{name!r} is no text encoding") from None
    return name


def add_search(parser: argparse.ArgumentParser, beam_help: str, lenpen: float | None) -> None:
    parser.add_argument("--beam", type=positive, help=beam_help)
    parser.add_argument(
        "--lenpen",
        type=float,
        default=lenpen,
        help=f"length penalty (default: {lenpen or 'what export tuned'})",
    )
    add_engine(parser)


def add_engine(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--engine", choices=ENGINES, help="default: ctranslate2 on a CPU, where it takes the model"
    )
    add_device(parser)


def add_device(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cpu", action="store_true", help="use the CPU even if there is a GPU")
    parser.add_argument("--fp16", action="store_true", help="use half precision on a GPU")


def add_tokenizer(parser: argparse.ArgumentParser) -> None:
    choices = ["13a", "intl", "zh", "char", "none"]
    parser.add_argument("--tokenize", choices=choices, help="BLEU's, in place of the language's")


def print_lines(lines: Iterable[str]) -> None:
    sys.stdout.writelines(f"{line}\n" for line in lines)
    sys.stdout.flush()
