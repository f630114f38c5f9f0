"""Threads for work that releases the GIL, and a common shape for progress reports."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from numbers import Integral
from typing import Any, TypeAlias, TypeVar

from tchmm.errors import InputError

Item = TypeVar("Item")
Value = TypeVar("Value")

Progress: TypeAlias = Callable[[str, int, int], None]
"""Called with a stage's name, the steps done and the steps in all."""


def no_progress(stage: str, done: int, total: int) -> None:
    """The default `Progress`."""


def count_threads(n_jobs: int | None) -> int:
    """Read `n_jobs` as scikit-learn does: None is 1, -1 is every core, -2 all but one."""
    if n_jobs is None:
        return 1
    if not isinstance(n_jobs, Integral) or not n_jobs:
        raise InputError(f"n_jobs must be a whole number other than 0, not {n_jobs!r}")
    return n_jobs if n_jobs > 0 else max((os.cpu_count() or 1) + 1 + n_jobs, 1)


def pieces(items: Sequence[Item], size: int) -> Iterator[Sequence[Item]]:
    return (items[start : start + size] for start in range(0, len(items), size))


def map_threads(function: Callable[[Item], Value], items: Sequence[Item], n_jobs: int | None) -> list[Value]:
    """Results in order. Work not yet begun is dropped on an error or Ctrl-C, and no thread outlives the call."""
    n_threads = min(count_threads(n_jobs), len(items))
    if n_threads <= 1:
        return [function(item) for item in items]
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(n_threads) as pool:
        return list(pool.map(function, items))


_blas_lock = threading.Lock()
_blas_limits: list[Any] = []  # one for each call in progress; only the first knows the user's own setting


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """Training's matrix products are small: one BLAS thread each is faster, and its sums keep one order."""
    from threadpoolctl import threadpool_limits

    with _blas_lock:
        _blas_limits.append(None if _blas_limits else threadpool_limits(1, user_api="blas"))
    try:
        yield
    finally:
        with _blas_lock:
            if limit := _blas_limits.pop():
                limit.restore_original_limits()
