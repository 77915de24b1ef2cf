"""Unaligned files, one for each style, to a data folder with one vocabulary."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory

from fairseq_dual.corpus.binary import concatenate, dataset_prefix
from fairseq_dual.corpus.cleaning import fingerprint
from fairseq_dual.corpus.parallel import CORES
from fairseq_dual.corpus.part import Part
from fairseq_dual.corpus.prepare import OPENING, Corpus, learn_vocabularies
from fairseq_dual.corpus.report import Report
from fairseq_dual.corpus.sources import find
from fairseq_dual.errors import UserError
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.style.names import Styles, directions, spellings
from fairseq_dual.text.documents import Document, align
from fairseq_dual.text.languages import likely_language, require_language
from fairseq_dual.text.lines import write_lines
from fairseq_dual.text.segmenter import dictionary_path
from fairseq_dual.text.vocabulary import read_dictionary


def prepare_styles(corpus: Corpus, lang: str | None, out: Path) -> Report:
    """The corpus's `langs` are the styles, and `lang` is the language of them all."""
    styles, report = corpus.langs, Report()
    prefixes = {"train": corpus.train, "valid": corpus.valid, "test": corpus.test}
    files = {(split, s): _file(p, s) for split, p in prefixes.items() if p for s in styles}
    opening = [x for style in styles for x in islice(Document(files["train", style]), OPENING)]
    lang = lang or likely_language("", opening).code
    segmenters = corpus.segmenters or dict.fromkeys(
        styles, require_language(lang, opening, "segmenter", "--segment").segmenter
    )
    corpus = replace(corpus, segmenters=segmenters, joined=True, copying=False)
    side = corpus.side(styles[0], lang, opening)
    sides = dict.fromkeys(styles, side)
    with (
        new_folder(out) as folder,
        TemporaryDirectory(dir=folder) as scratch,
        ProcessPoolExecutor(CORES) as pool,
    ):
        for split in ("valid", "test"):
            if prefix := prefixes[split]:
                _keep_text(folder / "text", split, prefix, styles)
                files |= {(split, style): folder / f"text/{split}.{style}" for style in styles}
        held_out = (line for path in (folder / "text").iterdir() for line in Document(path))
        rules = replace(
            corpus.rules, held_out=set(map(fingerprint, map(side.form.respell, held_out)))
        )
        parts = []
        for (split, style), path in files.items():
            parts.append(Part(f"{split}.{style}", (style,), Path(scratch), report))
            rows = (([line],) for line in Document(path))
            # Training text is cleaned; valid and test lose nothing.
            parts[-1].read(pool, rows, rules if split == "train" else None, sides)
        training = [part for part in parts if part.split == "train"]
        learn_vocabularies(corpus, pool, folder, training, report)
        write_manifest(folder, **corpus.manifest(sides), styles=styles, language=lang)
        for part in parts:
            part.binarize(pool, folder, part.langs[0], _prefix(folder, part.split, part.langs[0]))
        _write_language_model_data(folder, styles)
        (folder / "report.txt").write_text(f"{report}\n", encoding="utf-8")
    return report


def _file(prefix: str, style: str) -> Path:
    if path := find(f"{prefix}.{style}", ".xml"):
        return path
    raise UserError(f"found no {prefix}.{style}: each style needs a file of its own")


def _prefix(folder: Path, split: str, style: str) -> Path:
    return dataset_prefix(folder, split, style, None, style)


def _keep_text(folder: Path, split: str, prefix: str, styles: Styles) -> None:
    """Plain copies to rewrite and score: test.neg, and references as test.neg-pos.ref0 and on."""
    folder.mkdir(exist_ok=True)
    for direction in directions(styles):
        names = spellings(direction, styles, direction.source)
        starts = tuple(f"{Path(prefix).name}.{name}.ref" for name in names)
        references = sorted(p for p in Path(prefix).parent.iterdir() if p.name.startswith(starts))
        rows = align([Document(path) for path in (_file(prefix, direction.source), *references)])
        columns = zip(*(chain(*row) for row in rows), strict=True)
        write_lines(folder / f"{split}.{direction.source}", next(columns, ()))
        for number, lines in enumerate(columns):
            write_lines(folder / f"{split}.{direction}.ref{number}", lines)


def _write_language_model_data(folder: Path, styles: Styles) -> None:
    """All styles together, so that perplexity judges fluency and not style."""
    (folder / "lm").mkdir()
    dictionary = shutil.copyfile(dictionary_path(folder, styles[0]), folder / "lm/dict.txt")
    for split in ("train", "valid"):
        prefixes = [_prefix(folder, split, style) for style in styles]
        concatenate(prefixes, folder / "lm" / split, len(read_dictionary(dictionary)))
