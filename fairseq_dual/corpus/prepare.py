"""Raw text to a data folder: read and clean, learn the vocabularies, binarize."""

import math
import shutil
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from dataclasses import asdict, dataclass, field, replace
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from tqdm import tqdm

from fairseq_dual.corpus import copying
from fairseq_dual.corpus.binary import dataset_prefix
from fairseq_dual.corpus.cleaning import Rules, fingerprint
from fairseq_dual.corpus.parallel import CORES
from fairseq_dual.corpus.part import Part, Side
from fairseq_dual.corpus.report import Report
from fairseq_dual.corpus.sources import Langs, Row, prefix_of_leg, read_monolingual, read_pairs
from fairseq_dual.direction import Loop
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.text.forms import Form
from fairseq_dual.text.languages import language, require_language
from fairseq_dual.text.lines import write_lines
from fairseq_dual.text.masking import MARKERS
from fairseq_dual.text.segmenter import dictionary_path, subword_model_path
from fairseq_dual.text.subwords import METHODS
from fairseq_dual.text.vocabulary import (
    default_size,
    learn_vocabulary,
    read_dictionary,
    write_dictionary,
)

OPENING = 10_000  # lines of training text that decide a language's form
_SHARDS = {"mono": "train", "copying": "train1"}  # the splits that parts are stored as
_SAMPLE_LINES = 1_000_000  # that a language's vocabulary is learnt from
_MAX_DISTINCT_UNITS = 2_000_000


@dataclass(frozen=True)
class Corpus:
    """The prefixes of the raw files, and what to do with them."""

    langs: tuple[str, ...]  # two, or a loop
    train: str
    valid: str
    test: str | None = None
    mono: str | None = None
    segmenters: dict[str, str] = field(default_factory=dict)
    vocab_sizes: dict[str, int] = field(default_factory=dict)
    joined: bool = False
    copying: bool = True
    rules: Rules = field(default_factory=Rules)

    def segmenter(self, lang: str) -> str:
        return self.segmenters.get(lang, language(lang).segmenter)

    def side(self, lang: str, code: str, opening: list[str]) -> Side:
        """From the first lines of its training text. A style's `code` is its language's."""
        if lang not in self.segmenters:
            require_language(code, opening, "segmenter", f"--segment {lang}=METHOD")
        return Side(Form.of(code, Counter(opening)), METHODS[self.segmenter(lang)].cuts_words)

    def manifest(self, sides: dict[str, Side]) -> dict[str, Any]:
        return {
            "segmenters": {lang: self.segmenter(lang) for lang in self.langs},
            "forms": {lang: asdict(sides[lang].form) for lang in self.langs},
            "markers": self.copying,
        }


def prepare(corpus: Corpus, out: Path) -> Report:
    report = Report()
    with (
        new_folder(out) as folder,
        TemporaryDirectory(dir=folder) as scratch,
        ProcessPoolExecutor(CORES) as pool,
    ):
        sides, training, held_out = _read(corpus, pool, folder, Path(scratch), report)
        learn_vocabularies(corpus, pool, folder, training, report)
        write_manifest(folder, **corpus.manifest(sides))
        for pairs in [part for part in training if corpus.copying and part.split == "train"]:
            # In a worker, which has jieba's dictionary loaded.
            if made := pool.submit(_copying_rows, pairs).result():
                name = pairs.name.replace("train", "copying")
                training.append(Part(name, pairs.langs, Path(scratch), report))
                training[-1].read(pool, made, None, sides)
        for lang in corpus.langs:
            _binarize(pool, folder, lang, training + held_out)
        (folder / "report.txt").write_text(f"{report}\n", encoding="utf-8")
    return report


def _read(
    corpus: Corpus, pool: Executor, folder: Path, scratch: Path, report: Report
) -> tuple[dict[str, Side], list[Part], list[Part]]:
    """The parts for training, which are cleaned, and valid and test, which lose nothing."""
    sides: dict[str, Side] = {}

    def read(name: str, langs: tuple[str, ...], rows: Iterable[Row], rules: Rules | None) -> Part:
        part = Part(name, langs, scratch, report)
        part.read(pool, rows, rules, sides)
        return part

    # Everything is opened first, so that a wrong name does not wait for the long work.
    pairs = _open_legs(corpus, "train", corpus.train)
    mono = read_monolingual(corpus.mono, corpus.langs) if corpus.mono else {}
    held_out = {
        key: list(rows)
        for split, prefix in {"valid": corpus.valid, "test": corpus.test}.items()
        if prefix
        for key, rows in _open_legs(corpus, split, prefix).items()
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
    training = [read(name, leg, rows, rules) for (name, leg), rows in pairs.items()]
    training += [read(f"mono.{lang}", (lang,), rows, rules) for lang, rows in mono.items()]
    for (name, leg), kept in held_out.items():
        _keep_references(folder / "text", name, leg, kept)
    return sides, training, [read(*key, rows, None) for key, rows in held_out.items()]


def _copying_rows(pairs: Part) -> list[Row]:
    return [([a], [b]) for a, b in copying.copying_pairs(pairs.sample(copying.SAMPLE))]


def _open_legs(corpus: Corpus, split: str, prefix: str) -> dict[tuple[str, Langs], Iterator[Row]]:
    """Pairs by their part's name and languages. That of -s and -t is named for the split alone."""
    first, *others = Loop(corpus.langs).legs
    own = prefix_of_leg(prefix, first) if others else prefix
    return {(split, first): read_pairs(own, first)} | {
        (f"{split}.{leg}", leg): read_pairs(prefix_of_leg(prefix, leg), leg) for leg in others
    }


def _keep_references(folder: Path, split: str, langs: Langs, rows: list[Row]) -> None:
    """Plain copies to translate and score: valid.zh, then valid.zh.2 for a second reference."""
    folder.mkdir(exist_ok=True)
    for side, lang in enumerate(langs):
        for number, lines in enumerate(zip(*(row[side] for row in rows), strict=True), 1):
            name = f"{split}.{lang}" + (f".{number}" if number > 1 else "")
            write_lines(folder / name, lines)


def learn_vocabularies(
    corpus: Corpus, pool: Executor, folder: Path, parts: list[Part], report: Report
) -> None:
    shares_subwords = corpus.joined and len(set(map(corpus.segmenter, corpus.langs))) == 1
    groups: list[tuple[str, ...]] = [corpus.langs] if shares_subwords else list(zip(corpus.langs))
    reserved, jobs = MARKERS if corpus.copying else "", []
    for group in groups:
        size = corpus.vocab_sizes.get(group[0])
        if size and corpus.joined:
            size //= len(groups)
        jobs.append(pool.submit(_learn, corpus.segmenter(group[0]), group, parts, size, reserved))
    learnt = [job.result() for job in tqdm(jobs, "learning subwords", disable=None, leave=False)]
    union: Counter[str] = sum((symbols for _, symbols in learnt), Counter())
    for group, (model, symbols) in zip(groups, learnt, strict=True):
        for lang in group:
            subword_model_path(folder, lang).write_bytes(model)
            write_dictionary(dictionary_path(folder, lang), union if corpus.joined else symbols)
            size = len(read_dictionary(dictionary_path(folder, lang)))
            report.vocabularies[lang] = f"{corpus.segmenter(lang)}, {size:,} symbols"


def _learn(
    method: str, langs: tuple[str, ...], parts: list[Part], size: int | None, reserved: str
) -> tuple[bytes, Counter[str]]:
    units: Counter[str] = Counter()
    for lang in langs:
        own = [part for part in parts if lang in part.langs]
        stride = math.ceil(sum(part.kept.sum() for part in own) / _SAMPLE_LINES)
        for part in own:
            for line in islice(part.lines(lang), 0, None, stride):
                units.update(line.decode().split())
                # Uncut Chinese has a new unit in nearly every clause.
                if len(units) > _MAX_DISTINCT_UNITS:
                    units = Counter(dict(units.most_common(_MAX_DISTINCT_UNITS // 2)))
    return learn_vocabulary(METHODS[method], units, size or default_size(units.total()), reserved)


def _binarize(pool: Executor, folder: Path, lang: str, parts: list[Part]) -> None:
    """Write one language's datasets, and a folder of them for `--task language_modeling`."""
    lm_folder = folder / f"lm.{lang}"
    lm_folder.mkdir()
    shutil.copyfile(dictionary_path(folder, lang), lm_folder / "dict.txt")
    shards: Counter[str] = Counter()
    for part in (part for part in parts if lang in part.langs):
        target = part.langs[1] if len(part.langs) > 1 else None
        shard = _SHARDS.get(part.split, part.split)
        prefix = dataset_prefix(folder, shard, part.langs[0], target, lang)
        part.binarize(pool, folder, lang, prefix)
        split = shard.removesuffix("1")
        # fairseq reads train1 as a second shard of train, but refuses a valid1 that goes unused.
        if split == "train" or not shards[split]:
            for suffix in (".bin", ".idx"):
                name = f"{split}{shards[split] or ''}{suffix}"
                shutil.copyfile(f"{prefix}{suffix}", lm_folder / name)
        shards[split] += 1
