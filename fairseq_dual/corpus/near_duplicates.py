"""Lines that are nearly the same. Held out, they would inflate BLEU."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import accumulate, chain, count
from typing import Any

import numpy as np

from fairseq_dual.cores import batched

_NEAR = 0.6  # of two lines' character trigrams, the share that both have
_RARER = 0.7
_CHUNK = 1000  # lines
_NOT_LETTER = re.compile(r"[\W\d]")


def near_duplicated(candidates: dict[int, str], lines: Iterable[str]) -> set[int]:
    """Which of the candidates, by their places among the lines, are near another of those."""
    places, own = list(candidates), list(map(_trigrams, candidates.values()))
    counts = Counter(chain.from_iterable(own))
    # Counting only a candidate's rarer trigrams is quick, and rules nearly every line out.
    rarer = [sorted(x, key=counts.__getitem__)[: math.ceil(_RARER * len(x))] for x in own]
    needed = np.array([len(r) - (1 - _NEAR) * len(x) for r, x in zip(rarer, own, strict=True)])
    columns = {x: n for n, x in enumerate(set(chain.from_iterable(rarer)))}
    having, found = _matrix(rarer, columns).T.tocsr(), set[int]()
    for start, chunk in zip(count(0, _CHUNK), batched(map(_trigrams, lines), _CHUNK)):
        hits = (_matrix(chunk, columns) @ having).tocoo()
        enough = hits.data >= needed[hits.col] - 1e-6
        for line, n in zip(hits.row[enough].tolist(), hits.col[enough].tolist(), strict=True):
            if (
                places[n] not in found
                and places[n] != start + line
                and _are_near(own[n], chunk[line])
            ):
                found.add(places[n])
    return found


def _matrix(rows: Sequence[Iterable[str]], columns: dict[str, int]) -> Any:
    from scipy.sparse import csr_matrix  # here, as few runs need it

    indices = [[columns[x] for x in row if x in columns] for row in rows]
    flat, ends = list(chain.from_iterable(indices)), [0, *accumulate(map(len, indices))]
    return csr_matrix((np.ones(len(flat), np.int32), flat, ends), (len(rows), len(columns)))


def _are_near(a: set[str], b: set[str]) -> bool:
    return len(a & b) >= _NEAR * len(a | b)


def _trigrams(line: str) -> set[str]:
    letters = f" {_NOT_LETTER.sub('', line.lower())} "
    return {letters[start : start + 3] for start in range(len(letters) - 2)}
