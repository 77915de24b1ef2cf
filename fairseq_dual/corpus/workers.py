"""Streaming work through all cores, in order."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from multiprocessing import parent_process
from threading import Thread
from typing import TypeVar

from tqdm import tqdm

from fairseq_dual.cores import CORES, batched, started_ahead

Item = TypeVar("Item")
Result = TypeVar("Result")

_CHUNK = 2000


def new_pool() -> Executor:
    return ProcessPoolExecutor(CORES, initializer=_end_with_parent)


def _end_with_parent() -> None:
    """The workers of a killed command would wait for work for ever."""

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    Thread(target=watch, daemon=True).start()


def map_chunks(
    pool: Executor, work: Callable[[list[Item]], Result], items: Iterable[Item], label: str
) -> Iterator[Result]:
    """Like `pool.map` over chunks, but reading only a little ahead of the workers."""
    stream = tqdm(items, label, unit=" lines", unit_scale=True, disable=None, leave=False)
    tasks = (pool.submit(work, chunk) for chunk in batched(stream, _CHUNK))
    return (task.result() for task in started_ahead(tasks, 2 * CORES))
