"""A data folder in the making: what preparing pairs and preparing styles both do."""

import math
import shutil
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from dataclasses import asdict, dataclass, field
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from tqdm import tqdm

from fairseq_dual.corpus.binary import COPYING, concatenate
from fairseq_dual.corpus.cleaning import Rules, Side
from fairseq_dual.corpus.dropped import DROPPED
from fairseq_dual.corpus.part import Part
from fairseq_dual.corpus.report import Report
from fairseq_dual.corpus.sources import Row
from fairseq_dual.corpus.workers import new_pool
from fairseq_dual.folders import new_folder, write_manifest
from fairseq_dual.text.forms import Form
from fairseq_dual.text.languages import language, require_language
from fairseq_dual.text.masking import MARKERS
from fairseq_dual.text.segmenter import (
    Segmenter,
    copy_segmenters,
    dictionary_path,
    subword_model_path,
)
from fairseq_dual.text.subwords import METHODS
from fairseq_dual.text.vocabulary import (
    MAX_SIZE,
    default_size,
    learn_vocabulary,
    read_dictionary,
    write_dictionary,
)

OPENING = 10_000  # lines of training text that decide a language's form
_SAMPLE_LINES = 1_000_000  # that a language's vocabulary is learnt from
_MAX_DISTINCT_UNITS = 2_000_000


@dataclass(frozen=True)
class Corpus:
    """The prefixes of the raw files, and what to do with them."""

    langs: tuple[str, ...]  # two, or a loop
    train: list[str]
    valid: list[str]
    test: list[str]  # each is a split of its own
    mono: list[str]
    encoding: str | None = None
    segmenters: dict[str, str] = field(default_factory=dict)
    vocab_sizes: dict[str, int] = field(default_factory=dict)
    joined: bool = False
    copying: bool = True
    rules: Rules = field(default_factory=Rules)
    checks_languages: bool = True
    largest_vocabulary: int = MAX_SIZE  # where `vocab_sizes` gives none
    vocabulary: Path | None = None  # a folder whose segmenters are taken over

    def segmenter(self, lang: str) -> str:
        return self.segmenters.get(lang, language(lang).segmenter)

    def side(self, lang: str, code: str, opening: list[str]) -> Side:
        """From the first lines of its training text. A style's `code` is its language's."""
        if self.vocabulary:
            given = Segmenter(self.vocabulary, lang)
            return Side(given.form, given.method.cuts_words)
        if lang not in self.segmenters:
            require_language(code, opening, "segmenter", f"--segment {lang}=METHOD")
        return Side(Form.of(code, Counter(opening)), METHODS[self.segmenter(lang)].cuts_words)


class Draft:
    """Read each part, learn the vocabularies, then write the parts."""

    def __init__(self, corpus: Corpus, folder: Path, scratch: Path, pool: Executor) -> None:
        self.corpus, self.folder, self.scratch, self.pool = corpus, folder, scratch, pool
        self.report = Report()
        self.sides: dict[str, Side] = {}
        self.parts: list[Part] = []

    def read(
        self, name: str, langs: tuple[str, ...], rows: Iterable[Row], rules: Rules | None
    ) -> Part:
        self.parts.append(part := Part(name, langs, self.scratch, self.report))
        with (self.folder / DROPPED).open("a", encoding="utf-8", newline="\n") as dropped:
            part.read(self.pool, rows, rules, self.sides, dropped)
        return part

    def learn_vocabularies(self, parts: list[Part], **entries: object) -> None:
        """`entries` go into the manifest, which the segmenters need from here on."""
        corpus, folder = self.corpus, self.folder
        shares_subwords = corpus.joined and len(set(map(corpus.segmenter, corpus.langs))) == 1
        groups: list[tuple[str, ...]] = (
            [corpus.langs] if shares_subwords else list(zip(corpus.langs))
        )
        reserved, jobs = MARKERS if corpus.copying else "", []
        for group in groups:
            size = corpus.vocab_sizes.get(group[0])
            if size and corpus.joined:
                size //= len(groups)
            jobs.append(self.pool.submit(_learn, corpus, group, parts, size, reserved))
        learnt = [
            job.result() for job in tqdm(jobs, "learning subwords", disable=None, leave=False)
        ]
        union: Counter[str] = sum((symbols for _, symbols in learnt), Counter())
        for group, (model, symbols) in zip(groups, learnt, strict=True):
            for lang in group:
                subword_model_path(folder, lang).write_bytes(model)
                write_dictionary(dictionary_path(folder, lang), union if corpus.joined else symbols)
                size = len(read_dictionary(dictionary_path(folder, lang)))
                self.report.vocabularies[lang] = f"{corpus.segmenter(lang)}, {size:,} symbols"
        segmenters = {lang: corpus.segmenter(lang) for lang in corpus.langs}
        forms = {lang: asdict(self.sides[lang].form) for lang in corpus.langs}
        write_manifest(
            folder, segmenters=segmenters, forms=forms, markers=corpus.copying, **entries
        )

    def take_vocabularies(self, source: Path) -> None:
        write_manifest(self.folder, **copy_segmenters(source, self.folder, self.corpus.langs))
        about = f"the vocabulary of {source.absolute()}"
        self.report.vocabularies = dict.fromkeys(self.corpus.langs, about)

    def write(self, langs: tuple[str, ...], name: str) -> None:
        """These languages' datasets, and the folder `name` that joins them for a language model."""
        splits = defaultdict(list)
        for part in self.parts:
            for lang in filter(langs.__contains__, part.langs):
                split = part.split.replace("mono", "train")
                prefix = part.binarize(self.pool, self.folder, split, lang)
                splits[split.replace(COPYING, "train")].append(prefix)
        (folder := self.folder / name).mkdir()
        dictionary = shutil.copyfile(dictionary_path(self.folder, langs[0]), folder / "dict.txt")
        for split, prefixes in splits.items():
            concatenate(prefixes, folder / split, len(read_dictionary(dictionary)))


@contextmanager
def drafting(corpus: Corpus, out: Path) -> Iterator[Draft]:
    with (
        new_folder(out) as folder,
        TemporaryDirectory(dir=folder) as scratch,
        new_pool() as pool,
    ):
        yield (draft := Draft(corpus, folder, Path(scratch), pool))
        (folder / "report.txt").write_text(f"{draft.report}\n", encoding="utf-8")


def _learn(
    corpus: Corpus, langs: tuple[str, ...], parts: list[Part], size: int | None, reserved: str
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
    size = size or default_size(units, len(reserved), corpus.largest_vocabulary)
    return learn_vocabulary(METHODS[corpus.segmenter(langs[0])], units, size, reserved)
