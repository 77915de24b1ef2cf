"""One text can be typed in several ways. A model learns one of them: its language's form."""

import unicodedata
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any

import regex

from fairseq_dual.text.languages import Language, language
from fairseq_dual.text.scripts import UNSPACED, main_scripts

SUFFIX_MARKS = {"NNBSP": "\u202f", "MVS": "\u180e"}
_MONGOLIAN = r"[\u1820-\u18aa]"
# An MVS before a last a or e parts a vowel from its word, and marks no suffix.
_SUFFIX_MARK = regex.compile(
    rf"\u202f(?={_MONGOLIAN})|\u180e(?={_MONGOLIAN})(?![ᠠᠡ]\p{{Mn}}*+(?!{_MONGOLIAN}))"
)

_TO_CYRILLIC = dict(zip("aceopxyëABCEHKMOPTXYË", "асеорхуёАВСЕНКМОРТХУЁ", strict=True))
_TO_LATIN = str.maketrans({cyrillic: latin for latin, cyrillic in _TO_CYRILLIC.items()})
_LATIN, _CYRILLIC = regex.compile(r"\p{Latin}"), regex.compile(r"\p{Cyrillic}")


@dataclass(frozen=True)
class Form:
    language: str
    scripts: tuple[str, ...]  # the commonest first
    cased: bool  # or all in lower case
    characters: str | None = None  # of Chinese: "Simplified" or "Traditional"
    suffix_mark: str | None = None  # of Traditional Mongolian: "NNBSP" or "MVS"

    @classmethod
    def of(cls, code: str, texts: Mapping[str, int]) -> "Form":
        """The form that prevails in lines or symbols, each with its count."""
        chars: Counter[str] = Counter()
        for text, count in texts.items():
            chars.update(text if count == 1 else {c: count * text.count(c) for c in text})
        about, scripts = language(code), main_scripts(chars)
        upper, lower = (
            sum(n for char, n in chars.items() if case(char)) for case in (str.isupper, str.islower)
        )
        return cls(
            about.code,
            scripts,
            cased=500 * upper >= lower,
            characters=_characters(chars) if about.code == "zh" else None,
            suffix_mark=usual_suffix_mark(texts) if "Mongolian" in scripts else None,
        )

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "Form":
        return replace(cls(**record), scripts=tuple(record["scripts"]))

    @cached_property
    def about(self) -> Language:
        return language(self.language)

    @property
    def space(self) -> str:
        """What stands between words and sentences."""
        return "" if self.scripts and self.scripts[0] in UNSPACED else " "

    def respell(self, text: str) -> str:
        """The same text in this form. Capitals stay, as only a vocabulary can judge them."""
        if "Cyrillic" in self.scripts and self._look_alike.search(text):
            text = self._word.sub(lambda word: self._in_one_script(word[0]), text)
        text = unicodedata.normalize("NFC", text)
        if self.suffix_mark:
            text = with_suffix_mark(text, self.suffix_mark)
        if self.characters == "Simplified":
            return _converter("t2s").convert(text)
        # Traditional text holds characters such as 后 and 里, which converting would change.
        if self.characters == "Traditional" and any(map(_is_simplified, text)):
            return _converter("s2tw").convert(text)
        return text

    def in_cyrillic(self, word: str) -> str:
        return word.translate(self._to_cyrillic)

    def _in_one_script(self, word: str) -> str:
        if not _CYRILLIC.search(word):
            return word
        cyrillic, latin = self.in_cyrillic(word), word.translate(_TO_LATIN)
        if not _LATIN.search(cyrillic):
            return cyrillic
        return word if _CYRILLIC.search(latin) else latin

    @cached_property
    def _to_cyrillic(self) -> dict[int, str]:
        return str.maketrans(_TO_CYRILLIC | dict(self.about.look_alikes))

    @cached_property
    def _look_alike(self) -> regex.Pattern[str]:
        return regex.compile(rf"[\p{{Latin}}{''.join(self.about.look_alikes)}]")

    _word = regex.compile(r"[\p{L}\p{M}]+")


def usual_suffix_mark(texts: Mapping[str, int]) -> str:
    marks: Counter[str] = Counter()
    for text, count in texts.items():
        for mark in _SUFFIX_MARK.findall(text):
            marks[mark] += count
    return max(SUFFIX_MARKS, key=lambda name: marks[SUFFIX_MARKS[name]])


def with_suffix_mark(text: str, name: str) -> str:
    return _SUFFIX_MARK.sub(SUFFIX_MARKS[name], text)


def _characters(chars: Counter[str]) -> str:
    simplified = sum(n for char, n in chars.items() if _is_simplified(char))
    traditional = sum(n for char, n in chars.items() if _only_in(char, "big5", "gb2312"))
    return "Traditional" if traditional > simplified else "Simplified"


def _is_simplified(char: str) -> bool:
    return _only_in(char, "gb2312", "big5")


@cache
def _only_in(char: str, charset: str, other: str) -> bool:
    is_han = "一" <= char <= "鿿"
    return is_han and bool(char.encode(charset, "ignore")) and not char.encode(other, "ignore")


@cache
def _converter(name: str) -> Any:
    from opencc import OpenCC

    return OpenCC(name)
