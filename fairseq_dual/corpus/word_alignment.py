"""How well the words of a pair account for each other, by IBM Model 1 on the other pairs."""

from collections import defaultdict
from itertools import count

import numpy as np
import regex
from numpy.typing import NDArray

from fairseq_dual.text.scripts import SPACED_LETTER

Pair = tuple[str, str]
Scores = NDArray[np.float64]

_WORD = regex.compile(rf"(?V1){SPACED_LETTER}+|\d+|\S")
_STEM = 4  # letters; in a small corpus, whole inflected words are too rare to learn from
_MOST_WORDS = 100
_ITERATIONS = 5
_PRIOR = 2.0  # occurrences by which a word's translations are drawn toward any word
_UNEXPLAINED = 0.05  # the share of words that have no source


def stems(line: str) -> list[str]:
    return [word[:_STEM] for word in _WORD.findall(line.lower())[:_MOST_WORDS]]


def word_evidence(pairs: list[Pair], others: list[Pair]) -> Scores:
    """For the pairs, then the others: the log-odds against chance, summed over both directions.

    The model learns from the pairs alone, and each is judged without what it taught.
    """
    numbers: dict[str, int] = defaultdict(count(1).__next__)  # 0 is the empty word
    first, second = (
        [[numbers[x] for x in stems(pair[side])] or [0] for pair in pairs + others]
        for side in (0, 1)
    )
    return _one_way(first, second, len(pairs)) + _one_way(second, first, len(pairs))


def _one_way(sources: list[list[int]], targets: list[list[int]], learnt: int) -> Scores:
    # A link joins a target word to a word of its source. These arrays have a value for each link.
    both = list(zip(sources, targets, strict=True))
    source = np.concatenate([np.tile([0, *s], len(t)) for s, t in both])
    words = np.concatenate(targets)
    pair_of_word = np.repeat(np.arange(len(both)), list(map(len, targets)))
    choices = np.array([len(s) + 1 for s in sources])[pair_of_word]
    place = np.repeat(np.arange(len(words)), choices)
    pair, kind = pair_of_word[place], _numbered(source, words[place])

    probability = np.ones(len(source))
    for _ in range(_ITERATIONS):
        share = probability / _totals(place, probability) * (pair < learnt)
        joint, marginal = _totals(kind, share), _totals(source, share)
        probability = (joint + 1e-9) / (marginal + 1e-6)

    chance = (np.bincount(words) / len(words))[words]
    joint -= _totals(_numbered(kind, pair), share)
    marginal -= _totals(_numbered(source, pair), share)
    probability = (joint + _PRIOR * chance[place]) / (marginal + _PRIOR)
    odds = np.bincount(place, probability) / choices / chance
    return np.bincount(pair_of_word, np.log(_UNEXPLAINED + (1 - _UNEXPLAINED) * odds))


def _numbered(a: NDArray[np.int64], b: NDArray[np.int64]) -> NDArray[np.int64]:
    """The same number wherever both are the same."""
    return np.unique(a * (b.max() + 1) + b, return_inverse=True)[1]


def _totals(groups: NDArray[np.int64], values: Scores) -> Scores:
    """For each value, the sum of its group."""
    return np.bincount(groups, values)[groups]
