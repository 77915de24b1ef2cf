"""CUDA graphs: on a GPU, launching a small model's kernels takes longer than running them."""

import logging
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import contextmanager

import torch
from torch import Tensor

from fairseq_dual.compat.cuda import safe_capture

logger = logging.getLogger(__name__)

Work = Callable[[], None]

_failed = False  # then nothing else in this process trusts a graph


class GraphError(Exception):
    pass


def can_capture(x: Tensor) -> bool:
    return x.is_cuda


def are_usable(x: Tensor) -> bool:
    return can_capture(x) and not _failed


@contextmanager
def falling_back() -> Iterator[None]:
    """If a graph fails, the code after the block does the work eagerly."""
    global _failed
    try:
        yield
    except GraphError as error:
        _failed = True
        logger.warning(f"going on without CUDA graphs, and so more slowly: {error}")


def require_alike(replayed: Tensor, eager: Tensor) -> None:
    if not torch.allclose(replayed, eager, rtol=0.02, atol=0.02, equal_nan=True):
        raise GraphError("a replay did not give the eager result")


def bucket(size: int, per_octave: int = 2) -> int:
    """A graph has fixed shapes, so sizes go up to the next of 8, 12, 16, 24, 32, 48 and so on."""
    step = max(4, (1 << (size - 1).bit_length()) // (2 * per_octave))
    return max(8, -(-size // step) * step)


def addresses(tensors: Iterable[Tensor]) -> Hashable:
    """Graphs read weights where they lie: they follow updates, but not moves or casts."""
    return hash(tuple((x.data_ptr(), x.dtype) for x in tensors))


@contextmanager
def rehearsal() -> Iterator[None]:
    """Leaves the random state as it was. An eager rehearsal must come before the first capture,
    as libraries set themselves up on first use, which a graph can't record.
    """
    devices = [torch.cuda.current_device()] if torch.cuda.is_initialized() else []
    with torch.random.fork_rng(devices), _uncached_casts():
        yield


class Pool:
    """Its graphs work in the same memory, so each overwrites what the last one left there."""

    def __init__(self) -> None:
        self.first: torch.cuda.CUDAGraph | None = None  # the memory lasts while any graph does

    def capture(self, work: Work) -> Work:
        """Record the work without doing it, and return what replays it."""
        try:
            with _uncached_casts():
                return self._record(work)
        except torch.OutOfMemoryError:
            raise
        except RuntimeError as error:
            raise GraphError(str(error).partition("\n")[0]) from error

    def _record(self, work: Work) -> Work:
        graph, pool = torch.cuda.CUDAGraph(), self.first.pool() if self.first else None
        # The data loader's threads may call CUDA meanwhile.
        with safe_capture(), torch.cuda.graph(graph, pool, None, "thread_local"):
            work()
        self.first = self.first or graph
        return graph.replay


@contextmanager
def _uncached_casts() -> Iterator[None]:
    """A cast that autocast had cached would lie outside the graph, and never follow its weight."""
    cached = torch.is_autocast_cache_enabled()
    torch.clear_autocast_cache()
    torch.set_autocast_cache_enabled(False)
    try:
        yield
    finally:
        torch.set_autocast_cache_enabled(cached)
