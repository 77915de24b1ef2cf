"""One direction of a model: lines in, through the steps and the engine, and translations out."""

import heapq
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice

from fairseq_dual.cores import batched
from fairseq_dual.direction import Direction
from fairseq_dual.inference.candidates import Candidate, Candidates
from fairseq_dual.inference.confidence import evidence_of
from fairseq_dual.inference.engine import Decoding, Engine, Hypothesis, Tokens
from fairseq_dual.inference.reranking import features_of
from fairseq_dual.inference.settings import Settings
from fairseq_dual.inference.steps.copying import Attempt, Markers
from fairseq_dual.inference.steps.reading import Line, Reader, Sentence, join

_HYPOTHESES = 32_000  # held at once


@dataclass(frozen=True)
class Translation:
    source: str
    text: str
    # An estimate of its chrF: 1 if there was nothing to translate, and 0 for a foreign line.
    confidence: float | None = None
    nbest: tuple[tuple[str, float], ...] = ()  # different texts and their scores, best first
    foreign: str | None = None  # the line's script or language, if the model can't read it


@dataclass(frozen=True)
class Request:
    decoding: Decoding
    rerank: bool = False
    nbest: int = 1
    confidence: bool = False


@dataclass(frozen=True)
class Translator:
    engine: Engine
    direction: Direction
    settings: Settings
    reader: Reader
    markers: Markers

    def __call__(self, lines: list[Line], request: Request) -> list[Translation]:
        found = self.search(lines, request)
        confidences = self._confidences(lines, found) if request.confidence else [None] * len(lines)
        translations = []
        for line, lists, confidence in zip(lines, found, confidences, strict=True):
            nbest = tuple(self._nbest(line, lists, request.nbest))
            translations.append(
                Translation(line.text, nbest[0][0], confidence, nbest, line.foreign)
            )
        return translations

    def search(self, lines: list[Line], request: Request) -> list[list[Candidates]]:
        """For each line, the n best of each of its sentences."""
        sentences = (sentence for line in lines for sentence in line.sentences)
        found: list[Candidates] = []
        for some in batched(sentences, max(1, _HYPOTHESES // request.decoding.beam)):
            lists = self._candidates(some, request)
            if request.rerank:
                features = features_of(self.engine, self.direction, lists)
                lists = list(map(self.settings.rerank.reranked, lists, features))
            found += (_distinct(own)[: request.nbest] for own in lists)
        each = iter(found)
        return [list(islice(each, len(line.sentences))) for line in lines]

    def text(self, line: Line, chosen: list[Candidate]) -> str:
        return join(line, (x.text for x in chosen), self.reader.target.form)

    def _candidates(self, sentences: list[Sentence], request: Request) -> list[Candidates]:
        """What a model copies or translates unaided reads best, so markers come second."""
        lists = self._attempt(sentences, request, plain=True)
        failed = [n for n, own in enumerate(lists) if own[0].faults and sentences[n].has_familiar]
        again = self._attempt([sentences[n] for n in failed], request, plain=False)
        for n, own in zip(failed, again, strict=True):
            if own[0].faults <= lists[n][0].faults:
                lists[n] = own
        return lists

    def _attempt(
        self, sentences: list[Sentence], request: Request, plain: bool
    ) -> list[Candidates]:
        source, target = self.reader.source.segmenter, self.reader.target.segmenter
        attempts = {
            n: Attempt(sentence, self.markers, target.form, plain)
            for n, sentence in enumerate(sentences)
            if sentence.has_words
        }
        limit = self.settings.longest_source - 1
        sources = [source.tokens(source.encode(x.source)[:limit]) for x in attempts.values()]
        found = self._hypotheses(sources, request.decoding)
        lists = [[Candidate(sentence.as_target)] for sentence in sentences]
        for (n, attempt), tokens, hypotheses in zip(attempts.items(), sources, found, strict=True):
            lists[n] = []
            for hypothesis in hypotheses:
                text, faults = attempt.restore(target.text(hypothesis.tokens))
                lists[n].append(
                    Candidate(text, hypothesis.score, faults, tokens, hypothesis.tokens)
                )
                # The rest score less, and are wanted only to be shown or reranked.
                if not (faults or request.rerank or request.nbest > 1):
                    break
            lists[n].sort(key=lambda x: x.rank)
        return lists

    def _hypotheses(self, sources: list[Tokens], decoding: Decoding) -> list[list[Hypothesis]]:
        """A sentence that comes again is searched once."""
        distinct = {tuple(tokens): tokens for tokens in sources}
        lists = self.engine.search(self.direction, list(distinct.values()), decoding)
        found = dict(zip(distinct, lists, strict=True))
        return [found[tuple(tokens)] for tokens in sources]

    def _nbest(self, line: Line, lists: list[Candidates], n: int) -> Iterator[tuple[str, float]]:
        """The best, then those that differ from it in one sentence. Scores add up."""
        best = [own[0] for own in lists]
        total = sum(x.score for x in best)
        yield self.text(line, best), total
        others = (
            (x.faults - own[0].faults, own[0].score - x.score, place, x)
            for place, own in enumerate(lists)
            for x in own[1:]
        )
        for _, loss, place, x in heapq.nsmallest(n - 1, others, key=lambda other: other[:2]):
            yield self.text(line, [*best[:place], x, *best[place + 1 :]]), total - loss

    def _confidences(self, lines: list[Line], found: list[list[Candidates]]) -> list[float]:
        confidences = [float(not line.foreign) for line in lines]
        chosen = translated(found)
        evidence = evidence_of(self.engine, self.direction, list(chosen.values()))
        for n, x in zip(chosen, self.settings.confidence.confidence(evidence), strict=True):
            confidences[n] = round(float(x), 4)
        return confidences


def translated(found: list[list[Candidates]]) -> dict[int, list[Candidate]]:
    """The best candidates of each line that the model had a part in, by the line's place."""
    chosen = ([own[0] for own in lists] for lists in found)
    return {n: line for n, line in enumerate(chosen) if any(x.source for x in line)}


def _distinct(candidates: Candidates) -> Candidates:
    """Several segmentations may spell one text."""
    first: dict[str, Candidate] = {}
    for candidate in candidates:
        first.setdefault(candidate.text, candidate)
    return list(first.values())
