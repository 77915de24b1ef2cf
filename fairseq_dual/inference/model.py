"""An exported model folder, from raw text to raw text."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import chain
from multiprocessing.pool import ThreadPool
from os import PathLike
from pathlib import Path

from fairseq_dual.cores import started_ahead
from fairseq_dual.direction import Direction
from fairseq_dual.errors import require
from fairseq_dual.folders import read_manifest
from fairseq_dual.inference.engine import Engine
from fairseq_dual.inference.reranking import NBEST
from fairseq_dual.inference.settings import BEAM, Settings
from fairseq_dual.inference.steps.copying import markers_for
from fairseq_dual.inference.steps.foreign import ForeignLines
from fairseq_dual.inference.steps.glossary import Glossary, read_glossary
from fairseq_dual.inference.steps.lexicon import Lexicon
from fairseq_dual.inference.steps.reading import Line, Reader
from fairseq_dual.inference.translator import Request, Translation, Translator
from fairseq_dual.text.documents import Document
from fairseq_dual.text.languages import resolve, writing_of
from fairseq_dual.text.lines import MAX_LINE
from fairseq_dual.text.segmenter import Segmenter

Lines = Iterable[str] | PathLike[str]
Terms = Mapping[str, str] | str | PathLike[str]

_LINES = 2000  # translated at once


def languages_of(folder: Path) -> tuple[str, ...]:
    directions = read_manifest(folder).get("directions")
    require(directions, f"{folder} is not a model folder from `fairseq-dual export`")
    return tuple(sorted({lang for name in directions or () for lang in name.split("-")}))


class Model:
    def __init__(self, folder: Path, engine: Engine) -> None:
        self.folder, self._engine, self._manifest = folder, engine, read_manifest(folder)
        self._lexicons = {lang: Lexicon(Segmenter(folder, lang)) for lang in languages_of(folder)}

    def translate(
        self,
        lines: Lines,
        source: str,
        target: str,
        beam: int | None = None,
        lenpen: float | None = None,
        rerank: bool = False,
        glossary: Terms | None = None,
    ) -> list[str]:
        """One translation for each line, in order."""
        job = self.job(source, target, beam, lenpen, rerank, glossary)
        return [translation.text for translation in job.all_of(lines)]

    def translate_detailed(
        self,
        lines: Lines,
        source: str,
        target: str,
        beam: int | None = None,
        lenpen: float | None = None,
        rerank: bool = False,
        glossary: Terms | None = None,
        nbest: int = 1,
    ) -> list[Translation]:
        """As `translate`, with each line's confidence and its n best."""
        job = self.job(source, target, beam, lenpen, rerank, glossary, nbest, confidence=True)
        return job.all_of(lines)

    def job(
        self,
        source: str,
        target: str,
        beam: int | None = None,
        lenpen: float | None = None,
        rerank: bool = False,
        glossary: Terms | None = None,
        nbest: int = 1,
        confidence: bool = False,
    ) -> "Job":
        """Check all that was asked for, before any text is read."""
        require(nbest > 0 and (beam is None or beam > 0), "the beam and the n best must be above 0")
        require(beam is None or beam >= nbest, f"the {nbest} best need a beam of at least {nbest}")
        require(
            not (rerank and "styles" in self._manifest), "--rerank is for translators, not styles"
        )
        translator = self.translator(source, target, glossary)
        usual = translator.settings.beam if lenpen is None else BEAM
        beam = beam or max(NBEST if rerank else usual, nbest)
        decoding = translator.settings.decoding(beam, lenpen)
        return Job(translator, Request(decoding, rerank, nbest, confidence))

    def translator(self, source: str, target: str, glossary: Terms | None = None) -> Translator:
        direction = Direction(*(resolve(code, self._lexicons) for code in (source, target)))
        # Those under "directions" are torch's.
        records = self._manifest.get(self._engine.name, self._manifest["directions"])
        require(
            str(direction) in records,
            f"{self.folder} translates {' and '.join(records)}, not {direction}",
        )
        reads, writes = (self._lexicons[lang] for lang in direction)
        # Either kind of Chinese characters can be read.
        self._require_writing(source, "/".join(reads.form.scripts) * (not reads.form.characters))
        self._require_writing(target, writes.form.characters or "/".join(writes.form.scripts))
        if isinstance(glossary, str | PathLike):
            glossary = read_glossary(Path(glossary), reads.form, writes.form)
        settings = Settings.from_record(records[str(direction)])
        terms = Glossary(glossary, reads) if glossary else None
        reader = Reader(reads, writes, settings.longest_source - 1, terms)
        markers = markers_for(reads, writes, taught=self._manifest.get("markers", False))
        return Translator(self._engine, direction, settings, reader, markers)

    def _require_writing(self, code: str, writing: str) -> None:
        lang = resolve(code, self._lexicons)
        require(
            code == lang or not writing or (writing_of(code) or "") in writing,
            f"{self.folder} has {lang} in {writing} script, not as {code} asks",
        )


class Job:
    def __init__(self, translator: Translator, request: Request) -> None:
        self.translator, self.request = translator, request

    def all_of(self, lines: Lines) -> list[Translation]:
        if isinstance(lines, str):
            raise TypeError("translate takes a list of strings, or a file as a pathlib.Path")
        if isinstance(lines, PathLike):
            document = Document(Path(lines))
            return list(chain.from_iterable(self.stream(document.blocks, document.place)))
        return list(chain.from_iterable(self.stream([list(lines)], "the input, line")))

    def stream(self, blocks: Iterable[list[str]], place: str) -> Iterator[list[Translation]]:
        """Each block's translations, before the next block is read. Messages say "`place` 3"."""
        form = self.translator.reader.source.form
        foreign = ForeignLines(place, self.translator.direction.source, form)
        with ThreadPool(1) as pool:  # an executor would refuse work once the main thread has ended
            for block in blocks:
                before = foreign.lines
                parts = (
                    pool.apply_async(self._read, (block[start : start + _LINES], before + start))
                    for start in range(0, len(block), _LINES)
                )
                for part in started_ahead(parts, 1):  # the next is read while the engine has this
                    foreign.see(lines := part.get())
                    yield self.translator(lines, self.request)
        foreign.finish()

    def _read(self, texts: list[str], before: int) -> list[Line]:
        for number, text in enumerate(texts, before + 1):
            if not isinstance(text, str):
                raise TypeError(f"line {number} is {text!r}, not a string")
            require(len(text) <= MAX_LINE, f"line {number} is longer than {MAX_LINE:,} characters")
        return list(map(self.translator.reader, texts))
