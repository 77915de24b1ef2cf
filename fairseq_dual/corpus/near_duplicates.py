"""Lines that are nearly the same. Held out, they would inflate BLEU."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from itertools import chain

_NEAR = 0.6  # of two lines' character trigrams, the share that both have
_NOT_LETTER = re.compile(r"[\W\d]")


def near_duplicated(candidates: dict[int, str], lines: Iterable[str]) -> set[int]:
    """Which of the candidates, by their places among the lines, are near another of those."""
    own = {place: _trigrams(line) for place, line in candidates.items()}
    counts = Counter(chain.from_iterable(own.values()))
    # A near line lacks under two fifths of a candidate's trigrams, so it has one of its rarest.
    having = defaultdict(list)
    for place, trigrams in own.items():
        rarest = sorted(trigrams, key=counts.__getitem__)[: int((1 - _NEAR) * len(trigrams)) + 1]
        for trigram in rarest:
            having[trigram].append(place)
    found: set[int] = set()
    for number, theirs in enumerate(map(_trigrams, lines)):
        suspects = {place for x in having.keys() & theirs for place in having[x]}
        for place in suspects - found - {number}:
            shared = len(own[place] & theirs)
            if shared >= _NEAR * (len(own[place]) + len(theirs) - shared):
                found.add(place)
    return found


def _trigrams(line: str) -> set[str]:
    letters = f" {_NOT_LETTER.sub('', line.lower())} "
    return {letters[start : start + 3] for start in range(len(letters) - 2)}
