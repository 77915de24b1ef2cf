"""`fairseq-dual prepare`"""

import argparse
from pathlib import Path

from fairseq_dual.cli.arguments import add_corpus, add_direction, positive
from fairseq_dual.corpus.cleaning import Rules
from fairseq_dual.corpus.draft import Corpus
from fairseq_dual.corpus.prepare import prepare
from fairseq_dual.direction import Loop, are_names
from fairseq_dual.errors import UserError, require
from fairseq_dual.folders import read_manifest
from fairseq_dual.style.names import parse_styles
from fairseq_dual.style.prepare import prepare_styles
from fairseq_dual.text.languages import as_name, resolve
from fairseq_dual.text.segmenter import Segmenter
from fairseq_dual.text.subwords import METHODS
from fairseq_dual.text.vocabulary import MAX_SIZE, MIN_SIZE


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_direction(parser, required=False)
    add("--via", metavar="LANG,...", help="further languages, for a loop from -t back to -s")
    add("--styles", metavar="STYLE,...", help="in place of -s and -t: unaligned PREFIX.STYLE files")
    add("-l", "--lang", help="the styles' language (default: by its script)")
    add_corpus(parser)
    add("--out", required=True, type=Path, metavar="DATA")
    add("--segment", metavar="LANG=METHOD,...", help=f"methods: {', '.join(METHODS)}")
    add("--vocab-size", metavar="N", help="N, or LANG=N,... (default: grows with the corpus)")
    add("--max-vocab-size", type=positive, metavar="N", help=f"for that default ({MAX_SIZE})")
    add("--vocabulary", type=Path, metavar="FOLDER", help="take that of this data or model folder")
    add("--joined-dictionary", action="store_true", help="one dictionary for every language")
    add("--no-copying", action="store_true", help="add no pairs that teach the model to copy")
    add("--any-language", action="store_true", help="keep copies, and text in other languages")
    add("--max-words", type=positive, default=Rules.max_words, help="default: %(default)s")
    add("--max-ratio", type=float, default=Rules.max_ratio, help="default: %(default)s")


def run(args: argparse.Namespace) -> None:
    langs = _styles(args) if args.styles else _languages(args)
    segmenters = _by_language("--segment", args.segment, langs)
    if unknown := set(segmenters.values()) - set(METHODS):
        raise UserError(f"--segment: no method {unknown.pop()!r}; choose from {', '.join(METHODS)}")
    sizes = _by_language("--vocab-size", args.vocab_size, langs)
    if args.joined_dictionary and "=" in (args.vocab_size or ""):
        raise UserError("--joined-dictionary has one size: give --vocab-size one number")
    least = MIN_SIZE * (len(langs) if args.joined_dictionary else 1)
    if not all(size.isdecimal() and int(size) >= least for size in sizes.values()):
        raise UserError(f"--vocab-size must be a whole number of at least {least}")
    require((args.max_vocab_size or least) >= least, f"--max-vocab-size must be at least {least}")
    has_markers = _check_vocabulary(args, langs) if args.vocabulary else True
    corpus = Corpus(
        langs,
        args.train,
        args.valid,
        args.test,
        args.mono,
        args.encoding,
        segmenters,
        vocab_sizes={lang: int(size) for lang, size in sizes.items()},
        joined=args.joined_dictionary,
        copying=has_markers and not args.no_copying,
        rules=Rules(args.max_words, args.max_ratio),
        checks_languages=not args.any_language,
        largest_vocabulary=args.max_vocab_size or MAX_SIZE,
        vocabulary=args.vocabulary,
    )
    print(prepare_styles(corpus, args.lang, args.out) if args.styles else prepare(corpus, args.out))


def _check_vocabulary(args: argparse.Namespace, langs: tuple[str, ...]) -> bool:
    """Returns whether it has the markers that copying pairs need."""
    require(
        not (
            args.styles
            or args.segment
            or args.vocab_size
            or args.max_vocab_size
            or args.joined_dictionary
        ),
        "--vocabulary can't go with --styles, or with options for learning a vocabulary",
    )
    for lang in langs:
        known = Segmenter(args.vocabulary, lang).lang
        require(known == lang, f"{args.vocabulary} calls {lang} {known}: give that code")
    return bool(read_manifest(args.vocabulary).get("markers"))


def _languages(args: argparse.Namespace) -> tuple[str, ...]:
    require(args.source_lang and args.target_lang, "give -s and -t, or --styles")
    require(not args.lang, "-l goes with --styles")
    langs = tuple(map(as_name, Loop.of(args.source_lang, args.target_lang, args.via).langs))
    require(are_names(langs), "-s, -t and --via take different codes of letters, digits, - and _")
    return langs


def _styles(args: argparse.Namespace) -> tuple[str, ...]:
    require(
        not (args.source_lang or args.target_lang or args.via or args.mono),
        "--styles can't go with -s, -t, --via or --mono",
    )
    require(args.valid, "--styles needs --valid")
    require(
        "=" not in f"{args.segment}{args.vocab_size}",
        "styles share a dictionary: give --segment and --vocab-size one value each",
    )
    return parse_styles(args.styles)


def _by_language(flag: str, text: str | None, langs: tuple[str, ...]) -> dict[str, str]:
    """Read "mn=a,zh=b", or "a" for every language."""
    if text is None:
        return {}
    if "=" not in text:
        return dict.fromkeys(langs, text)
    items = (item.partition("=") for item in text.split(","))
    values = {resolve(lang, langs): value for lang, _, value in items}
    if unknown := set(values) - set(langs):
        raise UserError(f"{flag}: {unknown.pop()!r} is neither {' nor '.join(langs)}")
    return values
