"""One number in its several spellings: 3 and 三, or 1.5 сая and 150万."""

import math
from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache

import regex

from fairseq_dual.text.languages import Language
from fairseq_dual.text.masking import Found, Kind
from fairseq_dual.text.scripts import SPACED_LETTER, WORD_EDGE

_GROUPED = r"(?!0)\d{1,3}(?:[, \xa0\u202f]\d{3}){1,4}(?!\d)(?:\.\d{1,9})?"
_DIGITS = rf"(?:{_GROUPED}|\d{{1,15}}(?:[.,]\d{{1,9}})?)"
_LEAST_WRITTEN = 1000  # smaller amounts are written in digits alone


def with_scales(
    found: Iterable[Found], text: str, source: Language, target: Language
) -> Iterator[Found]:
    """A number takes in words such as 万 after it, and is converted to the target's words.

    Languages count in different steps, so the digits alone would give a wrong value.
    """
    pattern = _amount(source.suffixes, source.over, source.not_scale, *source.scales)
    done = 0
    for start, end, span in found:
        if start < done:
            continue
        is_convertible = span.kind is Kind.NUMBER and source.scales and target.scales
        if is_convertible and (amount := pattern.match(text, start)):
            end = done = amount.end()
            written = "-".join(_written(value, target) for value in _values(amount, source))
            span = span._replace(
                source=amount[0], target=amount["sign"] + written + "+" * bool(amount["over"])
            )
        yield start, end, span


def is_in_words(number: str, text: str, about: Language) -> bool:
    """Whether the text spells this small number out."""
    words = about.numerals.split()
    if not (number.isdecimal() and len(number) < 3 and int(number) < len(words)):
        return False
    return bool(regex.search(rf"(?V1){WORD_EDGE}(?i:{words[int(number)]}){WORD_EDGE}", text))


@cache
def _amount(suffixes: str, over: str, not_scale: str, *words: str) -> regex.Pattern[str]:
    """Such as $5 сая, 3-5万, 100多万, 2 сая 500 мянга and 1万5."""
    # Only the words ignore case: folding every class would take a tenth of a second.
    scale = rf"(?: ?(?!{not_scale})(?i:\L<words>)(?=(?i:{suffixes}){WORD_EDGE})){{1,2}}"
    part = rf"(?P<digits>{_DIGITS})(?P<over>{over})?(?P<scale>{scale})"
    return regex.compile(
        rf"(?V1)(?P<sign>[\-+−]?\p{{Sc}}?)(?:(?P<least>{_DIGITS})[\-–])?"
        rf"{part}(?: ?{part}){{0,3}}(?P<rest>(?<=\p{{Han}})\d{{1,4}}(?![\d.,]))?",
        words=words,
    )


def _values(amount: regex.Match[str], about: Language) -> list[Decimal]:
    """One, or the two ends of a range."""
    sizes = [
        math.prod(about.scales[x] for x in regex.findall(r"\L<x>", words.lower(), x=about.scales))
        for words in amount.captures("scale")
    ]
    parts = zip(amount.captures("digits"), sizes, strict=True)
    value = sum((_value(digits) * size for digits, size in parts), Decimal())
    if rest := amount["rest"]:
        # A single digit counts in the next lower place: 1万5 is 15,000.
        value += int(rest) * (sizes[-1] // 10 if len(rest) == 1 else 1)
    least = [_value(amount["least"]) * sizes[0]] if amount["least"] else []
    return [*least, value]


def _value(digits: str) -> Decimal:
    return Decimal(regex.sub(r"[,\s]", "" if regex.fullmatch(_GROUPED, digits) else ".", digits))


def _written(value: Decimal, about: Language) -> str:
    fitting = [word for word, size in about.scales.items() if _LEAST_WRITTEN <= size <= value]
    if not fitting:
        return f"{value.normalize():f}"
    word = max(fitting, key=about.scales.__getitem__)
    space = " " if regex.match(f"(?V1){SPACED_LETTER}", word) else ""
    return f"{(value / about.scales[word]).normalize():f}{space}{word}"
