"""`fairseq-dual filter`"""

import argparse
from functools import partial
from pathlib import Path

from fairseq_dual import load
from fairseq_dual.cli.arguments import add_direction, add_encoding, add_engine
from fairseq_dual.corpus.sources import read_pairs
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest
from fairseq_dual.inference.filtering import filter_pairs
from fairseq_dual.text.languages import as_name


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("pairs", metavar="PREFIX", help="in any form that `prepare` reads")
    add_direction(parser)
    add("--out", required=True, type=Path, metavar="PREFIX", help="of the pairs that are kept")
    add("--min-score", type=float, metavar="S", help="keep by the model's score alone")
    add_encoding(parser)
    add_engine(parser)


def run(args: argparse.Namespace) -> None:
    require("styles" not in read_manifest(args.model), "filter is for translators, not styles")
    require(0 <= (args.min_score or 0) <= 1, "--min-score must be from 0 to 1")
    model = load(args.model, args.cpu, args.fp16, args.engine)
    translator = model.translator(args.source_lang, args.target_lang)
    langs = as_name(args.source_lang), as_name(args.target_lang)
    read = partial(read_pairs, args.pairs, langs, args.encoding)
    kept, dropped = filter_pairs(translator, read, langs, args.out, args.min_score)
    print(f"kept {kept:,} pairs, and dropped {dropped:,}")
