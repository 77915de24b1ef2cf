"""Which training rows are mended or dropped, and why. The sides of a pair stay or go together."""

from dataclasses import dataclass, field
from enum import Enum
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from fairseq_dual.corpus.language_check import LanguageCheck, is_copy
from fairseq_dual.text.escaping import escape, tidy
from fairseq_dual.text.forms import Form
from fairseq_dual.text.words import count_words, split_words

_MAX_LETTERS_A_WORD = 40
_PARTS = 16


class Reason(Enum):
    EMPTY = "empty"
    TOO_LONG = "too long"
    RATIO = "length ratio"
    HELD_OUT = "in valid or test"
    DUPLICATE = "duplicate"
    COPY = "copy"
    LANGUAGE = "other language"


SWAPPED = "swapped back"


@dataclass(frozen=True)
class Side:
    """How one language's lines are treated."""

    form: Form
    cuts_words: bool
    check: LanguageCheck | None = None


def in_their_languages(row: list[str], sides: list[Side]) -> list[str] | Reason:
    """The row, with its sides swapped back if that mends it."""
    first, second = sides[0].check, sides[-1].check
    if not (first and second):
        return row
    if len(row) == 1:
        return Reason.LANGUAGE if first.is_foreign(row[0]) else row
    if is_copy(*row):
        return Reason.COPY
    for pair in (row, row[::-1]):
        if not (first.is_foreign(*pair) or second.is_foreign(*pair[::-1])):
            return pair
    return Reason.LANGUAGE


def fingerprint(*lines: str) -> bytes:
    """Eight bytes a row, so that finding duplicates does not hold the corpus in memory."""
    return blake2b("\n".join(map(tidy, lines)).encode(), digest_size=8).digest()


def first_occurrences(fingerprints: bytes | bytearray) -> NDArray[np.bool_]:
    keys = np.frombuffer(fingerprints, dtype=np.uint64)
    first = np.zeros(len(keys), dtype=bool)
    # In parts, as `unique` takes four times the memory of what it is given.
    parts = keys.astype(np.uint8) % _PARTS
    for part in range(_PARTS):
        rows = np.flatnonzero(parts == part)
        first[rows[np.unique(keys[rows], return_index=True)[1]]] = True
    return first


@dataclass(frozen=True)
class Rules:
    max_words: int = 50
    max_ratio: float = 5.0
    held_out: set[bytes] = field(default_factory=set)
    splits_paragraphs: bool = False  # only of monolingual text

    def apply(self, sides: list[str]) -> list[list[str]] | Reason:
        """Each side's words, or the reason to drop the row."""
        if not all(map(str.strip, sides)):
            return Reason.EMPTY
        if any(len(side) > self.max_words * _MAX_LETTERS_A_WORD for side in sides):
            return Reason.TOO_LONG
        words = [split_words(escape(side)) for side in sides]
        lengths = [count_words(side) for side in words]
        if max(lengths) > self.max_words:
            return Reason.TOO_LONG
        # One word more on each side spares short pairs, whose ratios vary most.
        if max(lengths) + 1 > self.max_ratio * (min(lengths) + 1):
            return Reason.RATIO
        if any(fingerprint(side) in self.held_out for side in sides):
            return Reason.HELD_OUT
        return words
