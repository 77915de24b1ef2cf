"""Pairs and monolingual text to a data folder, in the layout of `fairseq-preprocess`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from fairseq_dual.corpus import copying
from fairseq_dual.corpus.binary import COPYING
from fairseq_dual.corpus.cleaning import Reason, Side, fingerprint, in_their_languages
from fairseq_dual.corpus.draft import OPENING, Corpus, Draft, drafting
from fairseq_dual.corpus.files import prefix_of_leg
from fairseq_dual.corpus.holding_out import hold_out
from fairseq_dual.corpus.language_check import language_checks
from fairseq_dual.corpus.part import Part
from fairseq_dual.corpus.report import Report
from fairseq_dual.corpus.sources import Row, read_monolingual, read_pairs
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.folders import split_of_test
from fairseq_dual.text.columns import Langs
from fairseq_dual.text.lines import write_lines
from fairseq_dual.text.sentences import sentences_of


def prepare(corpus: Corpus, out: Path) -> Report:
    with drafting(corpus, out) as draft:
        training = _read(corpus, draft)
        if corpus.vocabulary:
            draft.take_vocabularies(corpus.vocabulary)
        else:
            draft.learn_vocabularies(training)
        for pairs in [part for part in training if part.split == "train"]:
            for lang in pairs.langs:
                write_lines(draft.folder / "text" / f"{pairs.name}.{lang}", pairs.texts(lang))
            # In a worker, which has jieba's dictionary loaded.
            if corpus.copying and (made := draft.pool.submit(_copying_rows, pairs).result()):
                draft.read(pairs.name.replace("train", COPYING), pairs.langs, made, None)
        for lang in corpus.langs:
            draft.write((lang,), f"lm.{lang}")
    return draft.report


def _read(corpus: Corpus, draft: Draft) -> list[Part]:
    """Returns the parts for training, which are cleaned. Valid and test lose nothing."""
    # Everything is opened first, so that a wrong name does not wait for the long work.
    pairs = _open_legs(corpus, "train", corpus.train)
    mono = read_monolingual(corpus.mono, corpus.langs, corpus.encoding)
    tests = {split_of_test(n): [prefix] for n, prefix in enumerate(corpus.test)}
    held_out = {
        key: list(rows)
        for split, prefixes in ({"valid": corpus.valid} | tests).items()
        if prefixes
        for key, rows in _open_legs(corpus, split, prefixes).items()
    }

    openings: dict[str, list[str]] = {}
    for (name, leg), rows in pairs.items():
        opening = list(islice(rows, OPENING))
        pairs[name, leg] = chain(opening, rows)
        for n, lang in enumerate(leg):
            openings.setdefault(lang, [row[n][0] for row in opening])
    sides = draft.sides = _sides(corpus, openings)
    if not corpus.valid:
        held_out = dict(_valid_from_train(corpus, key, sides) for key in pairs) | held_out

    lines = [
        (sides[lang].form.respell(line), sides[lang].form.about)
        for (_, leg), rows in held_out.items()
        for row in rows
        for lang, versions in zip(leg, row, strict=True)
        for line in versions
    ]
    rules = replace(corpus.rules, held_out={fingerprint(line) for line, _ in lines})
    training = [draft.read(name, leg, rows, rules) for (name, leg), rows in pairs.items()]
    sentences = {fingerprint(x) for line, about in lines for x in sentences_of(line, about)}
    rules = replace(rules, held_out=rules.held_out | sentences, splits_paragraphs=True)
    training += [draft.read(f"mono.{lang}", (lang,), rows, rules) for lang, rows in mono.items()]
    for (name, leg), kept in held_out.items():
        _keep_references(draft.folder / "text", name, leg, kept)
        draft.read(name, leg, kept, None)
    return training


def _sides(corpus: Corpus, openings: dict[str, list[str]]) -> dict[str, Side]:
    sides = {lang: corpus.side(lang, lang, opening) for lang, opening in openings.items()}
    if not corpus.checks_languages:
        return sides
    checks = language_checks({lang: side.form for lang, side in sides.items()}, openings)
    return {lang: replace(side, check=checks[lang]) for lang, side in sides.items()}


def _valid_from_train(
    corpus: Corpus, part: tuple[str, Langs], sides: dict[str, Side]
) -> tuple[tuple[str, Langs], list[Row]]:
    """Cleaning then drops these pairs from training, as it does all that are in valid."""
    name, leg = part

    def is_sound(row: Row) -> bool:
        lines = [versions[0] for versions in row]
        fits = in_their_languages(lines, [sides[lang] for lang in leg]) is lines
        return fits and not isinstance(corpus.rules.apply(lines), Reason)

    rows = hold_out(lambda: _open_legs(corpus, "train", corpus.train)[part], is_sound)
    return (name.replace("train", "valid"), leg), rows


def _copying_rows(pairs: Part) -> list[Row]:
    return [([a], [b]) for a, b in copying.copying_pairs(pairs.sample(copying.SAMPLE))]


def _open_legs(
    corpus: Corpus, split: str, prefixes: list[str]
) -> dict[tuple[str, Langs], Iterator[Row]]:
    """Pairs by their part's name and languages. That of -s and -t is named for the split alone."""
    first, *others = Loop(corpus.langs).legs

    def rows(leg: Direction) -> Iterator[Row]:
        own = (prefix_of_leg(prefix, leg) if others else prefix for prefix in prefixes)
        return chain(*(read_pairs(prefix, leg, corpus.encoding) for prefix in own))

    return {(split, first): rows(first)} | {(f"{split}.{leg}", leg): rows(leg) for leg in others}


def _keep_references(folder: Path, split: str, langs: Langs, rows: list[Row]) -> None:
    """Plain copies to translate and score: valid.zh, then valid.zh.2 for a second reference."""
    folder.mkdir(exist_ok=True)
    for side, lang in enumerate(langs):
        # Joined sets keep as many references as they all have.
        for number, lines in enumerate(zip(*(row[side] for row in rows), strict=False), 1):
            name = f"{split}.{lang}" + (f".{number}" if number > 1 else "")
            write_lines(folder / name, lines)
