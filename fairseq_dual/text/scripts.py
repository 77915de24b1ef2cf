"""Which writing systems a text is in. Names are Unicode's."""

from collections import Counter
from collections.abc import Iterable
from functools import cache

import regex

_SCRIPTS = (
    "Latin Cyrillic Mongolian Han Hiragana Katakana Hangul Tibetan Arabic Greek Hebrew Armenian "
    "Georgian Devanagari Bengali Tamil Thai Lao Khmer Myanmar Ethiopic"
)
_LETTER = regex.compile("|".join(rf"(?P<{name}>\p{{{name}}})" for name in _SCRIPTS.split()))

UNSPACED = ("Han", "Hiragana", "Katakana")  # no space stands between their words or sentences
# In a pattern: a letter that a space or a mark must part from the next word.
SPACED_LETTER = r"[[\p{L}\p{M}]--[\p{Han}\p{Hiragana}\p{Katakana}]]"
WORD_EDGE = rf"(?!(?<=[{SPACED_LETTER}\d])[{SPACED_LETTER}\d])"
_ONE_WORD = regex.compile(rf"(?V1)[{SPACED_LETTER}\d]{{2}}")


@cache
def script_of(char: str) -> str | None:
    """None for what is not a letter."""
    if not char.isalpha():
        return None
    return str(match.lastgroup) if (match := _LETTER.match(char)) else "Unknown"


def count_scripts(text: str | Counter[str]) -> Counter[str]:
    """Letters by script, of a text or of its characters' counts."""
    counts: Counter[str] = Counter()
    for char, count in Counter(text).items():
        if script := script_of(char):
            counts[script] += count
    return counts


def main_scripts(text: str | Counter[str]) -> tuple[str, ...]:
    """The commonest first. Latin names turn up everywhere, so Latin must dominate to count."""
    counts = count_scripts(text)
    ranked = [name for name, count in counts.most_common() if 20 * count >= counts.total()]
    if "Unknown" in ranked:
        return ()
    if "Latin" in ranked and 4 * counts["Latin"] < 3 * counts.total():
        ranked.remove("Latin")
    return tuple(ranked)


def would_join(left: str, right: str) -> bool:
    """Whether one's last word and the other's first would read as one, with nothing between."""
    return bool(_ONE_WORD.match(left[-1:] + right[:1]))


def letters_of(scripts: Iterable[str]) -> str:
    """A character class for a pattern."""
    return "[" + "".join(rf"\p{{Script_Extensions={name}}}" for name in scripts) + "]"
