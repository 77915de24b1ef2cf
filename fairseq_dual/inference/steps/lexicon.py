"""What a model's vocabulary knows of words: which it has, and how it writes them."""

import math
from enum import Enum, auto
from functools import cached_property

import regex

from fairseq_dual.text.escaping import SPACE, STAND_INS
from fairseq_dual.text.scripts import script_of
from fairseq_dual.text.segmenter import Segmenter

_CASED_WORD = regex.compile(r"\p{LC}{1,64}")
_LATIN_WORD = regex.compile(r"(?<![\p{L}\-])\p{Latin}{2,9}(?![\p{L}\-])")
_TELLING = regex.compile(r"\p{Lo}|\p{L}{3}")  # any vocabulary has most pairs of letters
_INVISIBLE = regex.compile(r"[^\S ]|[\p{Cc}\p{Cf}\p{Variation_Selector}]")
_LOWER_CASE_LEAD = 3.0  # nats: a word's capital may only come from its opening sentences


class Case(Enum):
    """What the model was not shown of a sentence's capitals, and its translation gets back."""

    KEPT = auto()
    INITIAL = auto()
    UPPER = auto()


class Lexicon:
    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter, self.form, self.counts = segmenter, segmenter.form, segmenter.counts

    def knows(self, word: str) -> bool:
        """Whether it is one symbol, as the words are that training saw often."""
        return word in self.counts or SPACE + word in self.counts

    def knows_all(self, text: str) -> bool:
        return all(self.knows(unit.lstrip(SPACE)) for unit in self.segmenter.units(text))

    def familiarity(self, text: str) -> float:
        """The share of the text's words that are known."""
        words = filter(_TELLING.match, (unit.lstrip(SPACE) for unit in self.segmenter.units(text)))
        known = [self.knows(word) or word.lower() in self._spellings for word in words]
        return sum(known) / len(known) if known else 1.0

    def respell(self, text: str) -> str:
        """In the model's form, and without blanks and controls that it never saw."""
        text = self.form.respell(text)
        text = _INVISIBLE.sub(lambda match: self._if_known(match[0]), text)
        if "Cyrillic" in self.form.scripts:
            text = _LATIN_WORD.sub(lambda match: self._in_cyrillic_if_known(match[0]), text)
        return text

    def recase(self, text: str) -> tuple[str, Case]:
        """With each word's capitals as training had them."""
        words = _CASED_WORD.findall(text)
        own = [word for word in words if script_of(word[0]) in self.form.scripts]
        is_upper = 4 * sum(map(str.isupper, own)) > 3 * len(own) and len("".join(own)) > 1
        if not self.form.cased:
            has_initial = bool(own) and own[0][0].isupper()
            lowered = _CASED_WORD.sub(lambda x: x[0].lower() if x[0] in own else x[0], text)
            return lowered, Case.UPPER if is_upper else Case.INITIAL if has_initial else Case.KEPT
        is_title = len(own) > 2 and all(word[0].isupper() for word in own)

        def usual(match: regex.Match[str]) -> str:
            word, is_own = match[0], script_of(match[0][0]) in self.form.scripts
            if is_own and (is_upper or (is_title and self.knows(word.lower()))):
                return self._likeliest(word, text[max(0, match.start() - 3) : match.start()])
            if word.isupper() and len(word) > 1 and not self.knows(word):
                return self._spellings.get(word.lower(), word)
            return word

        recased = _CASED_WORD.sub(usual, text)
        return recased, Case.UPPER if is_upper and recased != text else Case.KEPT

    def _likeliest(self, word: str, before: str) -> str:
        opens = len(before) < 3 and not any(map(str.isalpha, before)) and "-" not in before
        space = SPACE if before[-1:] in ("", " ") else ""
        plain = word.capitalize() if opens else word.lower()
        others = [word.capitalize(), word.upper(), self._spellings.get(word.lower(), plain)]
        costs = {x: self._cost(space + x) + _LOWER_CASE_LEAD for x in others if not x.islower()}
        costs[plain] = self._cost(space + plain)
        return min(costs, key=costs.__getitem__)

    def _cost(self, unit: str) -> float:
        """−log P of its symbols, taken one by one."""
        symbols = self.segmenter.encode_unit(unit)
        return sum(math.log(self._total / (self.counts[symbol] + 1)) for symbol in symbols)

    def _if_known(self, char: str) -> str:
        if STAND_INS.get(char, char) in self.counts:
            return char
        return " " if char.isspace() else ""

    def _in_cyrillic_if_known(self, word: str) -> str:
        cyrillic = self.form.in_cyrillic(word)
        is_likelier = self.counts.get(SPACE + cyrillic, 0) > self.counts.get(SPACE + word, 0)
        return cyrillic if is_likelier else word

    @cached_property
    def _total(self) -> int:
        return sum(self.counts.values())

    @cached_property
    def _spellings(self) -> dict[str, str]:
        """The commonest capitals of each known word."""
        words = (x[1:] for x in sorted(self.counts, key=self.counts.__getitem__) if x[0] == SPACE)
        return {word.lower(): word for word in words}
