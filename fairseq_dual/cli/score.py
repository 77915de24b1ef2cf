"""`fairseq-dual score`"""

import argparse
import json
from pathlib import Path
from typing import Any

from fairseq_dual.cli.arguments import add_encoding, add_tokenizer, input_path
from fairseq_dual.errors import require
from fairseq_dual.evaluation.references import refuse_other_language, refuse_table, spelt_alike
from fairseq_dual.evaluation.scores import Scorer
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import require_language

_METRICS = {"bleu": "BLEU", "chrf": "chrF"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("hypotheses", metavar="HYP", help="translations, or - for standard input")
    add("references", type=Path, metavar="REF", nargs="+")
    add("-l", "--lang", required=True, help="their language, which picks the tokenizer")
    add_tokenizer(parser)
    add_encoding(parser)
    add("--source", metavar="SRC", help="the sources: adds BLEU by their length")
    add("--compare", metavar="OTHER", help="another system: adds a significance test")
    add("--json", action="store_true")


def run(args: argparse.Namespace) -> None:
    roles = [role for role in ("hypotheses", "source", "compare") if getattr(args, role)]
    files = _read(
        [*(getattr(args, role) for role in roles), *map(str, args.references)], args.encoding
    )
    theirs = files[len(roles) :]
    references = [lines for _, versions in theirs for lines in versions]
    texts = {}
    for role, (name, versions) in zip(roles, files, strict=False):
        require(len(versions) == 1, f"{name} holds {len(versions)} translations of each sentence")
        lines = versions[0]
        texts[role] = lines if role == "source" else spelt_alike(name, lines, references[0])

    if not (tokenizer := args.tokenize):
        about = require_language(args.lang, references[0], "bleu_tokenizer", "--tokenize")
        tokenizer = about.bleu_tokenizer
        for name, versions in theirs:
            refuse_other_language(name, versions[0], about)
    scorer = Scorer(references, tokenizer)
    result = scorer.corpus(texts["hypotheses"])
    if args.source:
        result["by_length"] = scorer.by_length(texts["hypotheses"], texts["source"])
    if args.compare:
        result["other"] = scorer.compare(texts["hypotheses"], texts["compare"])
    print(json.dumps(result, indent=2) if args.json else _as_text(result))


def _read(paths: list[str], encoding: str | None) -> list[tuple[str, list[list[str]]]]:
    """Each file's name, and the lines of each version that it holds."""
    documents = [Document(input_path(path), encoding) for path in paths]
    rows = list(align(documents))
    require(rows, f"{documents[0].name} is empty")
    files = []
    for document, column in zip(documents, zip(*rows, strict=True), strict=True):
        versions = list(map(list, zip(*column, strict=True)))
        refuse_table(document.name, versions[0])
        files.append((document.name, versions))
    return files


def _as_text(result: dict[str, Any]) -> str:
    def row(label: str, scores: dict[str, Any], key: str, note: str) -> str:
        interval = f"± {scores[key + '_ci']:.2f}" if key + "_ci" in scores else ""
        return f"{label:<19}{scores[key]:6.2f} {interval:<7} {note}"

    signed = _METRICS | {"sentence_bleu": "mean sentence BLEU"}
    lines = [row(label, result, key, result[f"{key}_signature"]) for key, label in signed.items()]
    note = "strict brevity penalty; not the official CCMT scorer"
    lines.append(row("character BLEU5", result, "char_bleu5_sbp", note))
    for bucket in result.get("by_length", []):
        note = f"{bucket['sentences']:,} sentences"
        lines.append(row(f"BLEU, {bucket['words']} words", bucket, "bleu", note))
    if other := result.get("other"):
        for key, label in _METRICS.items():
            note = f"p = {other[key + '_p']:.4f}, by approximate randomization"
            lines.append(row(f"other system's {label}", other, key, note))
    return "\n".join(lines)
