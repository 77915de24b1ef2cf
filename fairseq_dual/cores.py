"""How much of the machine to take, and keeping it busy."""

import os
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

Task = TypeVar("Task")

# A cluster job may own only a few of its machine's cores.
CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def usable_cores() -> int:
    """For arithmetic, which follows OMP_NUM_THREADS as torch does."""
    wanted = os.environ.get("OMP_NUM_THREADS", "")
    return int(wanted) if wanted.isdecimal() and int(wanted) else CORES


def batched(items: Iterable[Task], size: int) -> Iterator[list[Task]]:
    """`itertools.batched` needs Python 3.12."""
    stream = iter(items)
    return iter(lambda: list(islice(stream, size)), [])


def started_ahead(tasks: Iterable[Task], lead: int) -> Iterator[Task]:
    """Hand each task on once `lead` more have been drawn, which is what starts them."""
    pending: deque[Task] = deque()
    for task in tasks:
        pending.append(task)
        if len(pending) > lead:
            yield pending.popleft()
    yield from pending
