"""Pairs and monolingual text to a data folder, in the layout of `fairseq-preprocess`."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from fairseq_dual.corpus import copying
from fairseq_dual.corpus.binary import COPYING
from fairseq_dual.corpus.cleaning import fingerprint
from fairseq_dual.corpus.draft import OPENING, Corpus, Draft, drafting
from fairseq_dual.corpus.files import prefix_of_leg
from fairseq_dual.corpus.part import Part
from fairseq_dual.corpus.report import Report
from fairseq_dual.corpus.sources import Row, read_monolingual, read_pairs
from fairseq_dual.direction import Direction, Loop
from fairseq_dual.text.columns import Langs
from fairseq_dual.text.lines import write_lines


def prepare(corpus: Corpus, out: Path) -> Report:
    with drafting(corpus, out) as draft:
        training = _read(corpus, draft)
        draft.learn_vocabularies(training)
        for pairs in [part for part in training if corpus.copying and part.split == "train"]:
            # In a worker, which has jieba's dictionary loaded.
            if made := draft.pool.submit(_copying_rows, pairs).result():
                draft.read(pairs.name.replace("train", COPYING), pairs.langs, made, None)
        for lang in corpus.langs:
            draft.write((lang,), f"lm.{lang}")
    return draft.report


def _read(corpus: Corpus, draft: Draft) -> list[Part]:
    """Returns the parts for training, which are cleaned. Valid and test lose nothing."""
    sides = draft.sides
    # Everything is opened first, so that a wrong name does not wait for the long work.
    pairs = _open_legs(corpus, "train", corpus.train)
    mono = read_monolingual(corpus.mono, corpus.langs, corpus.encoding)
    tests = {f"test{n or ''}": [prefix] for n, prefix in enumerate(corpus.test)}
    held_out = {
        key: list(rows)
        for split, prefixes in ({"valid": corpus.valid} | tests).items()
        for key, rows in _open_legs(corpus, split, prefixes).items()
    }

    for (name, leg), rows in pairs.items():
        opening = list(islice(rows, OPENING))
        pairs[name, leg] = chain(opening, rows)
        for n, lang in enumerate(leg):
            sides[lang] = sides.get(lang) or corpus.side(lang, lang, [x[n][0] for x in opening])

    lines = (
        sides[lang].form.respell(line)
        for (_, leg), rows in held_out.items()
        for row in rows
        for lang, versions in zip(leg, row, strict=True)
        for line in versions
    )
    rules = replace(corpus.rules, held_out=set(map(fingerprint, lines)))
    training = [draft.read(name, leg, rows, rules) for (name, leg), rows in pairs.items()]
    training += [draft.read(f"mono.{lang}", (lang,), rows, rules) for lang, rows in mono.items()]
    for (name, leg), kept in held_out.items():
        _keep_references(draft.folder / "text", name, leg, kept)
        draft.read(name, leg, kept, None)
    return training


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
