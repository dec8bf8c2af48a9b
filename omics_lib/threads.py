"""Parallel work on arrays, during which NumPy and Arrow release the GIL."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, nullcontext
from os import process_cpu_count

from threadpoolctl import threadpool_limits

_MAX_THREADS = 8  # each holds its own temporary arrays


@contextmanager
def open_thread_pool(*, limit_blas: bool = True) -> Iterator[ThreadPoolExecutor]:
    """Yield a thread for each core. BLAS's own threads would compete with them, and are switched off meanwhile."""
    thread_count = min(process_cpu_count() or 1, _MAX_THREADS)
    blas_limit = threadpool_limits(limits=1, user_api="blas") if limit_blas else nullcontext()  # takes 10 ms
    with blas_limit, ThreadPoolExecutor(thread_count) as pool:
        yield pool


def map_in_threads[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
    """Return the results in order. ``items`` is consumed in the calling thread, so random draws keep their order."""
    with open_thread_pool() as pool:
        return list(pool.map(function, items, buffersize=_MAX_THREADS))
