"""`fairseq-dual score`"""

import argparse
import json
from pathlib import Path
from typing import Any

from fairseq_dual.cli.arguments import add_tokenizer
from fairseq_dual.errors import require
from fairseq_dual.evaluation.scores import Scorer
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import language


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("hypotheses", type=Path, metavar="HYP", help="translations, or - for standard input")
    add("references", type=Path, metavar="REF", nargs="+")
    add("-l", "--lang", required=True, help="their language, which picks the tokenizer")
    add_tokenizer(parser)
    add("--source", type=Path, metavar="SRC", help="the sources: adds BLEU by their length")
    add("--compare", type=Path, metavar="OTHER", help="another system: adds a bootstrap test")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    single = {name: getattr(args, name) for name in ("hypotheses", "source", "compare")}
    single = {name: path for name, path in single.items() if path}
    documents = [
        Document(None if str(p) == "-" else p) for p in [*single.values(), *args.references]
    ]
    rows = list(align(documents))
    require(rows, f"{documents[0].name} is empty")
    versions = [list(map(list, zip(*column, strict=True))) for column in zip(*rows, strict=True)]
    texts = {}
    for name, document, own in zip(single, documents, versions, strict=False):
        require(len(own) == 1, f"{document.name} holds {len(own)} translations of each sentence")
        texts[name] = own[0]
    references = [version for own in versions[len(single) :] for version in own]

    scorer = Scorer(references, args.tokenize or language(args.lang).bleu_tokenizer)
    result = scorer.corpus(texts["hypotheses"])
    if args.source:
        result["by_length"] = scorer.by_length(texts["hypotheses"], texts["source"])
    if args.compare:
        result["other"] = scorer.compare(texts["hypotheses"], texts["compare"])
    print(json.dumps(result, indent=2) if args.json else _as_text(result))


def _as_text(result: dict[str, Any]) -> str:
    names = {"bleu": "BLEU", "chrf": "chrF", "sentence_bleu": "mean sentence BLEU"}
    lines = [f"{n:<19}{result[key]:6.2f}  {result[key + '_signature']}" for key, n in names.items()]
    lines.append(
        f"{'character BLEU5':<19}{result['char_bleu5_sbp']:6.2f}  "
        "strict brevity penalty; not the official CCMT scorer"
    )
    for row in result.get("by_length", []):
        name = f"BLEU, {row['words']} words"
        lines.append(f"{name:<19}{row['bleu']:6.2f}  {row['sentences']:,} sentences")
    other = result.get("other", {})
    for key in (key for key in names if key in other):
        name = f"other system's {names[key]}"
        lines.append(f"{name:<19}{other[key]:6.2f}  paired bootstrap p = {other[key + '_p']:.3f}")
    return "\n".join(lines)
