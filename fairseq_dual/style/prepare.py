"""Unaligned files, one for each style, to a data folder with one vocabulary."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path

from fairseq_dual.corpus.cleaning import fingerprint
from fairseq_dual.corpus.draft import OPENING, Corpus, drafting
from fairseq_dual.corpus.files import find_side
from fairseq_dual.corpus.report import Report
from fairseq_dual.errors import UserError, require
from fairseq_dual.style.names import Styles, directions, spellings
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import likely_language, require_language
from fairseq_dual.text.lines import write_lines


def prepare_styles(corpus: Corpus, lang: str | None, out: Path) -> Report:
    """The corpus's `langs` are the styles, and `lang` is the language of them all."""
    styles = corpus.langs
    prefixes = {"train": corpus.train, "valid": corpus.valid, "test": corpus.test}
    require(len(corpus.valid) == 1 >= len(corpus.test), "styles take one --valid and one --test")
    files = {
        (split, s): [_file(x, s) for x in own]
        for split, own in prefixes.items()
        if own
        for s in styles
    }

    def lines(split: str, style: str) -> Iterator[str]:
        return chain.from_iterable(Document(x, corpus.encoding) for x in files[split, style])

    opening = [x for style in styles for x in islice(lines("train", style), OPENING)]
    lang = lang or likely_language("", opening).code
    segmenters = corpus.segmenters or dict.fromkeys(
        styles, require_language(lang, opening, "segmenter", "--segment").segmenter
    )
    corpus = replace(corpus, segmenters=segmenters, joined=True, copying=False)
    side = corpus.side(styles[0], lang, opening)
    with drafting(corpus, out) as draft:
        draft.sides, texts = dict.fromkeys(styles, side), draft.folder / "text"
        for split in ("valid", "test"):
            for prefix in prefixes[split]:
                _keep_text(texts, split, prefix, styles, corpus.encoding)
                files |= {(split, style): [texts / f"{split}.{style}"] for style in styles}
        held_out = (side.form.respell(line) for path in texts.iterdir() for line in Document(path))
        rules = replace(corpus.rules, held_out=set(map(fingerprint, held_out)))
        for split, style in files:
            # Training text is cleaned; valid and test lose nothing.
            rows = (([line],) for line in lines(split, style))
            draft.read(f"{split}.{style}", (style,), rows, rules if split == "train" else None)
        training = [part for part in draft.parts if part.split == "train"]
        draft.learn_vocabularies(training, styles=styles, language=lang)
        # All styles together, so that perplexity judges fluency and not style.
        draft.write(styles, "lm")
    return draft.report


def _file(prefix: str, style: str) -> Path:
    if path := find_side(prefix, style):
        return path
    raise UserError(f"found no {prefix}.{style}: each style needs a file of its own")


def _keep_text(folder: Path, split: str, prefix: str, styles: Styles, encoding: str | None) -> None:
    """Plain copies to rewrite and score: test.neg, and references as test.neg-pos.ref0 and on."""
    folder.mkdir(exist_ok=True)
    for direction in directions(styles):
        names = spellings(direction, styles, direction.source)
        starts = tuple(f"{Path(prefix).name}.{name}.ref" for name in names)
        references = sorted(p for p in Path(prefix).parent.iterdir() if p.name.startswith(starts))
        paths = _file(prefix, direction.source), *references
        rows = align([Document(path, encoding) for path in paths])
        columns = zip(*(chain(*row) for row in rows), strict=True)
        write_lines(folder / f"{split}.{direction.source}", next(columns, ()))
        for number, lines in enumerate(columns):
            write_lines(folder / f"{split}.{direction}.ref{number}", lines)
