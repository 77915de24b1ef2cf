"""Getting a sentence's protected spans through a model: showing them, and finding them again."""

from collections.abc import Iterator
from typing import NamedTuple

import regex

from fairseq_dual.inference.steps.filling import Range, fill, gap_for, overlaps
from fairseq_dual.inference.steps.lexicon import Lexicon
from fairseq_dual.inference.steps.loops import without_loops
from fairseq_dual.inference.steps.reading import Sentence
from fairseq_dual.text.forms import Form
from fairseq_dual.text.masking import MARKERS, SLOT, Found, Kind, Span
from fairseq_dual.text.numbers import is_in_words
from fairseq_dual.text.protection import find_literals, find_verbatim
from fairseq_dual.text.scripts import WORD_EDGE, would_join

Markers = dict[Kind, list[str]]

_SPACED_TAGS = regex.compile(rf"( +)({Kind.TAG.slot}++)")
_MARKER = regex.compile(f"[{MARKERS}]")
_MAY_HOLD_SPAN = regex.compile(r"[\d{%$]")
_STARTS = regex.compile(rf"(?V1){WORD_EDGE}(?!(?<=\d[.,:])\d)")
_ENDS = regex.compile(r"(?V1)(?!(?<=\d)[.,:]?\d)(?!(?<=\p{Latin})[\p{Latin}\d])")


def markers_for(source: Lexicon, target: Lexicon, taught: bool) -> Markers:
    """A model that was taught no markers gets digits, which any model learns to copy."""
    if taught:
        return {kind: list(kind.markers) for kind in Kind}
    # The lowest are too often written in words.
    digits = [x for x in "3547689" if source.knows(x) and target.knows(x)]
    return {Kind.NAME: digits, Kind.NUMBER: digits, Kind.TAG: []}


class Restored(NamedTuple):
    text: str
    faults: int  # loops, spans that the model lost, doubled or made up, and a lack of words


class Attempt:
    """One way to show a sentence: its familiar spans as they are, or markers for all."""

    def __init__(self, sentence: Sentence, markers: Markers, form: Form, plain: bool) -> None:
        self.sentence, self.spans, self.form = sentence, sentence.body.spans, form
        # For each span: None if it is shown as it is, and empty if it is not shown at all.
        self.markers: list[str | None] = []
        taken = {span.source for span in self.spans if plain and span.familiar}
        for span in self.spans:
            free = (marker for marker in markers[span.kind] if marker not in taken)
            self.markers.append(None if plain and span.familiar else next(free, ""))
            taken.add(self.markers[-1] or "")

    @property
    def source(self) -> str:
        """As in training: a tag clings to the word before it, and a hyphen joins a suffix."""
        text = _SPACED_TAGS.sub(r"\2\1", self.sentence.body.text)
        shown = zip(self.spans, self.markers, strict=True)

        def show(slot: regex.Match[str]) -> str:
            span, marker = next(shown)
            if marker is None:
                return span.source
            is_word = span.kind is Kind.NAME or span.source[-1].isalpha()
            has_suffix = is_word and would_join(span.source, text[slot.end() :])
            return f"{marker}-" if marker and has_suffix else marker

        return SLOT.sub(show, text)

    def restore(self, output: str) -> Restored:
        """The model's output with every span in it once, and none of its own making."""
        output, loops = without_loops(output, self.sentence.body.text)
        places, strays = self._locate(output)
        missing = [n for n in range(len(self.spans)) if n not in places]
        if not any(span.kind is Kind.NUMBER for span in strays.values()):
            missing = [n for n in missing if not self._is_in_words(n, output)]
        lost = sum(self.markers[n] != "" for n in missing)
        for n in missing:
            # What the model wrote in its place, if anything, shows where it goes.
            alike = (x for x, stray in strays.items() if stray.kind is self.spans[n].kind)
            taken = [*places.values(), *strays]
            places[n] = next(alike, None) or gap_for(self.sentence, n, output, taken)
            strays.pop(places[n], None)
        # A number may translate a word; a marker or a placeholder can't.
        unwanted = [x for x, stray in strays.items() if not stray.target]
        text = fill(self.sentence, output, places, unwanted, self.form)
        is_wordless = not any(map(str.isalpha, text))
        if not any(map(str.isalnum, text)):  # untranslated is better than lost
            text = self.sentence.as_target
        return Restored(text, loops + lost + len(unwanted) + is_wordless)

    def _locate(self, output: str) -> tuple[dict[int, Range], dict[Range, Span]]:
        """Where each span came out, and what else looks like one."""
        places: dict[int, Range] = {}
        pairs = zip(self.spans, self.markers, strict=True)
        wanted = [span.target if marker is None else marker for span, marker in pairs]
        for n in sorted(range(len(wanted)), key=lambda n: -len(wanted[n])):
            found = _occurrences(wanted[n], output) if wanted[n] else ()
            if place := next((x for x in found if not overlaps(x, places.values())), None):
                places[n] = place
        strays = {
            (start, end): span
            for start, end, span in _spans_in(output)
            if not overlaps((start, end), places.values())
        }
        return places, strays

    def _is_in_words(self, n: int, output: str) -> bool:
        is_shown = self.markers[n] is None
        return is_shown and is_in_words(self.spans[n].target, output, self.form.about)


def _occurrences(text: str, output: str) -> Iterator[Range]:
    """Not as part of a longer word or number."""
    start = -1
    while (start := output.find(text, start + 1)) >= 0:
        end = start + len(text)
        if _STARTS.match(output, start) and _ENDS.match(output, end):
            yield start, end


def _spans_in(output: str) -> Iterator[Found]:
    """Markers and placeholders, with no target, and numbers."""
    for match in _MARKER.finditer(output):
        kind = next(kind for kind in Kind if match[0] in kind.markers)
        yield match.start(), match.end(), Span(kind, match[0], "")
    if _MAY_HOLD_SPAN.search(output):
        rest = _MARKER.sub(" ", output)
        for start, end, span in find_verbatim(rest):
            if span.source[0] in "{%$":
                yield start, end, span._replace(target="")
                rest = rest[:start] + " " * (end - start) + rest[end:]
        yield from (x for x in find_literals(rest) if x[2].kind is Kind.NUMBER)
