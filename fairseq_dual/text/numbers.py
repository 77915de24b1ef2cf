"""One number in its several spellings: 3 and 三, or 1.5 сая and 150万."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from functools import cache

import regex

from fairseq_dual.text.languages import Language
from fairseq_dual.text.masking import Found, Kind
from fairseq_dual.text.scripts import SPACED_LETTER, WORD_EDGE

# "1,500" is left out: its comma may be either kind.
_PLAIN = regex.compile(r"\d{1,15}(?:\.\d{1,9}|,\d\d?)?")


def with_scales(
    found: Iterable[Found], text: str, source: Language, target: Language
) -> Iterator[Found]:
    """A number takes in a word such as 万 after it, and is converted to the target's words.

    Languages count in different steps, so the digits alone would give a wrong value.
    """
    for start, end, span in found:
        word = source.scales and target.scales and _scale(*source.scales).match(text, end)
        if word and span.kind is Kind.NUMBER and _PLAIN.fullmatch(span.source):
            value = Decimal(span.source.replace(",", ".")) * source.scales[word[1].lower()]
            end = word.end()
            span = span._replace(source=text[start:end], target=_written(value, target))
        yield start, end, span


def is_in_words(number: str, text: str, about: Language) -> bool:
    """Whether the text spells this small number out."""
    words = about.numerals.split()
    if not (number.isdecimal() and len(number) < 3 and int(number) < len(words)):
        return False
    return bool(regex.search(rf"(?V1i){WORD_EDGE}(?:{words[int(number)]}){WORD_EDGE}", text))


@cache
def _scale(*words: str) -> regex.Pattern[str]:
    return regex.compile(rf"(?V1i) ?(\L<words>){WORD_EDGE}", words=words)


def _written(value: Decimal, about: Language) -> str:
    fitting = [word for word, size in about.scales.items() if size <= value]
    if not fitting:
        return f"{value.normalize():f}"
    word = max(fitting, key=about.scales.__getitem__)
    space = " " if regex.match(f"(?V1){SPACED_LETTER}", word) else ""
    return f"{(value / about.scales[word]).normalize():f}{space}{word}"
