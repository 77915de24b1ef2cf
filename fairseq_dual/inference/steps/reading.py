"""A line to the sentences that a model should read, and their translations to a line again."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import zip_longest

import regex

from fairseq_dual.inference.steps.glossary import Glossary
from fairseq_dual.inference.steps.lexicon import Case, Lexicon
from fairseq_dual.text.forms import Form
from fairseq_dual.text.identification import other_language, other_script
from fairseq_dual.text.masking import SLOT, Found, Kind, Masked, Span
from fairseq_dual.text.numbers import with_scales
from fairseq_dual.text.protection import find_literals, find_verbatim
from fairseq_dual.text.scripts import letters_of
from fairseq_dual.text.sentences import cut, has_end, split_sentences

_TAG = Kind.TAG.slot
_BULLET = (
    r"(?:[\-–—+·>#]|(?:\d{1,2}[.)])++(?:\d{1,2}(?= \p{Lu}))?|\p{LC}\)|\[[ x]\])\s"
    r"|[•①-⒛]|[(（]\d{1,2}[)）]"
    r"|[\d一二三四五六七八九十]{1,3}、|(?:[\-–—]|\d{1,2}[.)])(?=[\p{L}--\p{ASCII}])"
)
_OPENING = regex.compile(rf"(?V1)\s*+(?:(?:{_BULLET})\s*+){{0,2}}[\s{_TAG}]*+")
_MARKUP = regex.compile(rf"[\s|{_TAG}]*+")
_MATH = regex.compile(r"\p{Sm}")
_CLOSING = regex.compile(rf"(?r)[\s{_TAG}]*+")
_SPACES = regex.compile("  +")
_LETTER = regex.compile(r"\p{L}")
_ENDS = {"Han": {".": "。", "!": "！", "?": "？"}, "Mongolian": {".": "᠃"}}
_LEAST_FAMILIARITY = 0.3  # below it, the language is checked


@dataclass(frozen=True)
class Sentence:
    """Only the body is translated. It is in the model's form, with protected spans taken out."""

    before: str
    body: Masked
    after: str
    case: Case = Case.KEPT
    is_markup: bool = False  # which keeps the blanks around it as they are

    @property
    def has_words(self) -> bool:
        return bool(_LETTER.search(self.body.text))

    @property
    def has_familiar(self) -> bool:
        return any(span.familiar for span in self.body.spans)

    @property
    def as_target(self) -> str:
        """The body with only its spans translated."""
        return self.body.filled(span.target for span in self.body.spans)


@dataclass(frozen=True)
class Line:
    text: str
    sentences: tuple[Sentence, ...] = ()  # none if the line is to be returned as it is
    foreign: str | None = None  # its script or language, if that is not the model's


class Reader:
    def __init__(
        self, source: Lexicon, target: Lexicon, longest: int, glossary: Glossary | None = None
    ) -> None:
        """`longest` is the most symbols that a sentence may have."""
        self.source, self.target, self.longest, self.glossary = source, target, longest, glossary
        own = letters_of(source.form.scripts) if source.form.scripts else r"\p{L}"
        word = rf"[\p{{L}}--{own}][[\p{{L}}\p{{M}}\d]--{own}]*+"
        self._strange = regex.compile(rf"(?V1){word}(?:[ \-'’\&]{word})*+|[\p{{S}}\p{{Co}}]")

    def __call__(self, text: str) -> Line:
        masked = Masked(text).masking(find_verbatim(text))
        if foreign := self._foreign(masked.text):
            return Line(text, foreign=foreign)
        parts = split_sentences(masked, self.source.form.about)
        sentences = tuple(each for part in parts for each in self._fitted(self._sentence(part)))
        if any(x.has_words or _has_terms(x.body) for x in sentences):
            return Line(text, sentences)
        return Line(text)

    def _foreign(self, text: str) -> str | None:
        form, opening = self.source.form, self.source.respell(text[:1000])
        if script := other_script(opening, form.scripts):
            return script if other_script(text, form.scripts) else None
        if self.source.familiarity(opening) < _LEAST_FAMILIARITY:
            return other_language(opening, form.about)
        return None

    def _sentence(self, part: Masked) -> Sentence:
        if _MARKUP.fullmatch(part.text):
            return Sentence(str(part), Masked(""), "", is_markup=True)
        before, body, after = part.split(_body_of(part.text))
        text = _SPACES.sub(" ", self.source.respell(body.text))
        body = body.with_text(text)
        if self.glossary:
            body = body.masking(self.glossary.find(body.text))
        about = self.source.form.about, self.target.form.about
        body = body.masking(with_scales(find_literals(body.text), body.text, *about))
        text, case = self.source.recase(body.text)
        body = body.with_text(text).masking(self._find_strange(text))
        if not _LETTER.search(body.text) and not _has_terms(body):
            return Sentence(str(part).rstrip(), Masked(""), part.text[len(part.text.rstrip()) :])
        spans = tuple(span._replace(familiar=self._is_familiar(span)) for span in body.spans)
        return Sentence(str(before), Masked(body.text, spans), str(after), case)

    def _find_strange(self, text: str) -> Iterator[Found]:
        """Words of other scripts, signs that the model never saw, and those such as < and ±."""
        for match in self._strange.finditer(text):
            found, is_word = match[0], match[0][0].isalpha()
            if is_word:
                # What only the source's vocabulary has was translated in training.
                is_learnt = self.source.knows_all(found) and not self.target.knows_all(found)
            else:
                is_known = self.source.knows(found) and not _MATH.match(found)
                is_learnt = is_known or bool(SLOT.match(found))
            if not is_learnt:
                kind = Kind.NAME if is_word else Kind.TAG
                yield match.start(), match.end(), Span(kind, found, found)

    def _is_familiar(self, span: Span) -> bool:
        if span.familiar or span.kind is Kind.TAG:
            return span.familiar
        return self.source.knows_all(span.source) and self.target.knows_all(span.target)

    def _fitted(self, sentence: Sentence) -> Iterator[Sentence]:
        """Models drop text from sources longer than any they learnt from, so those are cut."""
        body = sentence.body
        shown = body.filled(x.source if x.familiar else x.kind.slot for x in body.spans)
        excess = max(
            len(self.source.segmenter.encode(shown)) / self.longest,
            *(body.text.count(kind.slot) / len(kind.markers) for kind in Kind),
        )
        if excess <= 1 or len(body.text) < 2:
            yield sentence
            return
        parts = cut(body, max(1, int(len(body.text) / excess)))
        for number, part in enumerate(parts):
            text = part.text.rstrip(" ")
            before = sentence.before * (number == 0)
            after = sentence.after if number == len(parts) - 1 else part.text[len(text) :]
            piece = replace(sentence, before=before, body=part.with_text(text), after=after)
            yield from self._fitted(piece)


def join(line: Line, translations: Iterable[str], form: Form) -> str:
    """One line, from a translation of each sentence's body, as the target language writes it."""
    parts = []
    neighbours = zip_longest(line.sentences, line.sentences[1:])
    for (sentence, following), text in zip(neighbours, translations, strict=True):
        after = sentence.after
        if following and not (sentence.is_markup or following.is_markup):
            text += _missing_end(sentence.body.text, text, form)
            if not after or after[-1].isspace():
                after = after.rstrip() + form.space
        parts += [sentence.before, text.replace("\n", " "), after]
    return "".join(parts) if parts else line.text


def _body_of(text: str) -> list[int]:
    """Where the words begin and end. Tags stay in if they may pair with one among the words."""
    start = _OPENING.match(text).end()  # type: ignore[union-attr]
    end = _CLOSING.match(text, start).start()  # type: ignore[union-attr]
    if _TAG in text[start:end]:
        return [min(start, text.index(_TAG)), len(text.rstrip())]
    return [start, end]


def _has_terms(body: Masked) -> bool:
    return any(span.source != span.target for span in body.spans)


def _missing_end(source: str, translation: str, form: Form) -> str:
    """Without an end mark, a sentence would run into the next."""
    if not (translation and has_end(source)) or has_end(translation):
        return ""
    mark = "?" if regex.search("[?？]", source[-3:]) else "!" if source[-1] in "!！" else "."
    return _ENDS.get(form.scripts[0] if form.scripts else "", {}).get(mark, mark)
