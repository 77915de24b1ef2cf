"""`fairseq-dual translate`"""

import argparse
import json
from collections.abc import Iterator
from itertools import chain, count
from pathlib import Path

from fairseq_dual import load
from fairseq_dual.cli.arguments import (
    add_direction,
    add_encoding,
    add_search,
    input_path,
    positive,
    print_lines,
)
from fairseq_dual.errors import require
from fairseq_dual.inference.translator import Translation
from fairseq_dual.text.documents import Document


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("model", type=Path, metavar="MODEL")
    add("file", type=input_path, nargs="?", metavar="FILE", help="default: standard input")
    add_direction(parser)
    add_encoding(parser)
    add(
        "--glossary", type=Path, metavar="FILE", help="terms and their translations, in two columns"
    )
    add("--json", action="store_true", help="an object for each line, with its confidence")
    add("--nbest", type=positive, metavar="N", help="rows of line number, score and translation")
    add("--rerank", action="store_true", help="rescore with the way back and the language model")
    add("--system", default="fairseq_dual", help="the system's name in an XML submission")
    add("--description", metavar="TEXT", help="and its description (default: the method's)")
    add_search(parser, "default: what export tuned, or 8 with --rerank", lenpen=None)


def run(args: argparse.Namespace) -> None:
    options = {name: getattr(args, name) for name in ("beam", "lenpen", "rerank", "glossary")}
    job = load(args.model, args.cpu, args.fp16, args.engine).job(
        args.source_lang, args.target_lang, **options, nbest=args.nbest or 1, confidence=args.json
    )
    document = Document(args.file, args.encoding)
    blocks = job.stream(document.blocks, document.place)
    if document.xml and not (args.json or args.nbest):
        texts = (translation.text for translation in chain.from_iterable(blocks))
        print(
            document.xml.submission(texts, job.translator.direction, args.system, args.description)
        )
        return
    require(not args.description, "--description is for a submission, which needs XML input")
    numbers = count(1)
    for block in blocks:
        print_lines(row for x in block for row in _rows(next(numbers), x, args))


def _rows(number: int, translation: Translation, args: argparse.Namespace) -> Iterator[str]:
    if args.json:
        record = {
            "line": number,
            "source": translation.source,
            "translation": translation.text,
            "confidence": translation.confidence,
        }
        if args.nbest:
            record["nbest"] = [
                {"translation": x, "score": round(s, 4)} for x, s in translation.nbest
            ]
        if translation.foreign:
            record["foreign"] = translation.foreign
        yield json.dumps(record, ensure_ascii=False)
    elif args.nbest:
        yield from (f"{number}\t{score:.4f}\t{text}" for text, score in translation.nbest)
    else:
        yield translation.text
