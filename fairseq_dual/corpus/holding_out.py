"""A valid set from the training pairs, for those who have none."""

import heapq
import random
from collections.abc import Callable, Iterator

from fairseq_dual.corpus.near_duplicates import near_duplicated
from fairseq_dual.corpus.sources import Row
from fairseq_dual.errors import require

_MOST, _ENOUGH, _LEAST = 1000, 200, 10  # pairs
_CANDIDATES = 4  # for each pair that is wanted
_LEAST_CHARACTERS = 20  # on the longer side; single words would make BLEU a dictionary test


def hold_out(read: Callable[[], Iterator[Row]], is_sound: Callable[[Row], bool]) -> list[Row]:
    """A twentieth of the pairs, or a tenth of few. None is near another pair, on either side."""
    rng = random.Random(0)
    count = sum(1 for _ in read())
    wanted = min(_MOST, max(count // 20, min(_ENOUGH, count // 10)))

    def rank(numbered: tuple[int, Row]) -> tuple[bool, float]:
        return max(len(side[0]) for side in numbered[1]) < _LEAST_CHARACTERS, rng.random()

    drawn = heapq.nsmallest(_CANDIDATES * wanted, enumerate(read()), key=rank)
    candidates = {place: row for place, row in drawn if is_sound(row)}
    for side in (0, 1):
        own = {place: row[side][0] for place, row in candidates.items()}
        for place in near_duplicated(own, (row[side][0] for row in read())):
            del candidates[place]
    require(
        min(wanted, len(candidates)) >= _LEAST,
        f"of {count:,} training pairs, too few are unlike the rest to be held out: give --valid",
    )
    return list(candidates.values())[:wanted]
