"""Escaped text to the units within which subwords are learnt. Units always rejoin to the text."""

import regex

from fairseq_dual.text.chinese import cut_chinese
from fairseq_dual.text.escaping import SPACE

# Subword search and jieba are quadratic in a unit's length, hence the bounds.
_MARKS = rf"[[\p{{P}}\p{{S}}]--{SPACE}]{{1,64}}"
_RUNS = regex.compile(rf"(?V1){SPACE}?(?:[^\p{{P}}\p{{S}}]{{1,64}}|{_MARKS})")
_WORDS = regex.compile(
    rf"(?V1){SPACE}?(?:\p{{Han}}{{1,256}}|[^\p{{P}}\p{{S}}\p{{Han}}]{{1,64}}|{_MARKS})"
)
_HAN = regex.compile(r"\p{Han}")
_WORD_START = regex.compile(rf"(?:^| ){SPACE}?[^\p{{P}}\p{{S}}]")


def has_han(text: str) -> bool:
    return bool(_HAN.search(text))


def split_runs(text: str) -> list[str]:
    """Runs of letters and runs of punctuation, each with the space before it."""
    return _RUNS.findall(text)


def split_words(text: str) -> list[str]:
    """As `split_runs`, with Han cut into words. jieba would shred other scripts into letters."""
    if not has_han(text):
        return split_runs(text)
    words = []
    for run in _WORDS.findall(text):
        if _HAN.match(run[-1]):
            letters = run.removeprefix(SPACE)
            first, *others = cut_chinese(letters)
            words += [run[: -len(letters)] + first, *others]
        else:
            words.append(run)
    return words


def count_words(words: list[str]) -> int:
    """How many of `split_words`' units are not punctuation."""
    return len(_WORD_START.findall(" ".join(words)))
