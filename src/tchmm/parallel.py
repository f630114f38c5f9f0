"""Threads for work that releases the GIL, and a common shape for progress reports."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from numbers import Integral
from pathlib import Path
from typing import Any

from tchmm.errors import InputError

type Progress = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 is every core that may be used, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or not n_jobs:
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    return n_jobs if n_jobs > 0 else max(_usable_cores() + 1 + n_jobs, 1)


def _usable_cores() -> int:
    """Within the process's affinity and its container's quota, as `joblib.cpu_count` would say after a slow import."""
    n_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    with suppress(OSError, ValueError):  # no quota
        quota, period = map(int, Path("/sys/fs/cgroup/cpu.max").read_text().split())
        return min(n_cores, -(-quota // period))
    return n_cores


def pieces[Item](items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def map_threads[Item, Value](
    function: Callable[[Item], Value], items: Sequence[Item], n_jobs: int | None
) -> list[Value]:
    """Results in order. Work not yet begun is dropped on an error or Ctrl-C, and no thread outlives the call."""
    n_threads = min(count_threads(n_jobs), len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


@contextmanager
def helping_hand[Value](n_jobs: int | None) -> Iterator[Callable[[Callable[[], Value]], Callable[[], Value]]]:
    """A function that begins a task, on a second thread if there may be one. It returns one that gives the result."""
    if count_threads(n_jobs) == 1:
        yield lambda task: task
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(1) as pool:
        yield lambda task: pool.submit(task).result


class _BlasLimit:
    """Holds BLAS to one thread from the first caller's entry to the last one's exit.

    threadpoolctl lets only the thread that set a process-wide limit lift it, and callers leave in any order,
    so the limit is set and lifted on a thread of its own.
    """

    def __init__(self) -> None:
        self._lock, self._n_callers, self._undo = threading.Lock(), 0, ExitStack()

    def enter(self) -> Any:
        from concurrent.futures import ThreadPoolExecutor

        from threadpoolctl import ThreadpoolController

        with self._lock:
            if not self._n_callers:
                self._libraries = ThreadpoolController().select(user_api="blas")
                keeper = self._undo.enter_context(ThreadPoolExecutor(1))
                limit = keeper.submit(self._libraries.limit, limits=1).result()
                self._undo.callback(keeper.submit, limit.restore_original_limits)
            self._n_callers += 1
            return self._libraries

    def leave(self) -> None:
        with self._lock:
            self._n_callers -= 1
            if not self._n_callers:
                self._undo.close()


_blas_limit = _BlasLimit()


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Training's matrix products are small: one BLAS thread each is faster, and its sums keep one order."""
    libraries = _blas_limit.enter()
    try:
        with libraries.limit(limits=1):  # some libraries keep a limit for each thread
            yield
    finally:
        _blas_limit.leave()
