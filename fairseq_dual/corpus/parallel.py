"""Streaming work through all cores, in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from itertools import islice
from typing import TypeVar

from tqdm import tqdm

from fairseq_dual.cores import CORES

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 2000


def map_chunks(
    pool: Executor, work: Callable[[list[Item]], Result], items: Iterable[Item], label: str
) -> Iterator[Result]:
    """Like `pool.map` over chunks, but reading only a little ahead of the workers."""
    pending: deque[Future[Result]] = deque()
    stream = iter(tqdm(items, label, unit=" lines", unit_scale=True, disable=None, leave=False))
    while chunk := list(islice(stream, _CHUNK)):
        pending.append(pool.submit(work, chunk))
        if len(pending) > 2 * CORES:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
