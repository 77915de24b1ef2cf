"""Text with some spans taken out, and the markers that a model reads in their place."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import Enum
from itertools import islice, pairwise
from typing import NamedTuple

import regex


class Kind(Enum):
    """What a span is to its sentence. Data folders and models depend on each kind's markers."""

    NAME = "♔♕♖♗♘♙"  # stands for a noun
    NUMBER = "⚀⚁⚂⚃⚄⚅"
    TAG = "♚♛♜♝♞♟"  # stands between words, as markup and emoji do

    @property
    def markers(self) -> str:
        return self.value

    @property
    def slot(self) -> str:
        return self.value[0]


MARKERS = "".join(kind.markers for kind in Kind)
SLOT = regex.compile(f"[{''.join(kind.slot for kind in Kind)}]")


class Span(NamedTuple):
    kind: Kind
    source: str
    target: str  # what the translation must hold
    # The model may meet it as it is, and is given a marker only if it then fails to keep it.
    familiar: bool = False


Found = tuple[int, int, Span]  # start, end


@dataclass(frozen=True)
class Masked:
    """The text holds its kind's slot for each span, and no other marker."""

    text: str
    spans: tuple[Span, ...] = ()

    def __str__(self) -> str:
        return self.filled(span.source for span in self.spans)

    @property
    def slots(self) -> list[int]:
        """Where each span stands in the text."""
        return [slot.start() for slot in SLOT.finditer(self.text)]

    def filled(self, fillers: Iterable[str]) -> str:
        each = iter(fillers)
        return SLOT.sub(lambda slot: next(each), self.text) if self.spans else self.text

    def masking(self, found: Iterable[Found]) -> "Masked":
        """With further spans taken out. They come in order, and hold no slot."""
        texts: list[str] = []
        spans: list[Span] = []
        earlier, position = iter(self.spans), 0
        for start, end, span in found:
            texts += [self.text[position:start], span.kind.slot]
            spans += [*islice(earlier, len(SLOT.findall(texts[-2]))), span]
            position = end
        return Masked("".join([*texts, self.text[position:]]), (*spans, *earlier))

    def split(self, positions: Sequence[int]) -> list["Masked"]:
        spans = iter(self.spans)
        texts = (self.text[a:b] for a, b in pairwise([0, *positions, len(self.text)]))
        return [Masked(text, tuple(islice(spans, len(SLOT.findall(text))))) for text in texts]

    def with_text(self, text: str) -> "Masked":
        return Masked(text, self.spans)
