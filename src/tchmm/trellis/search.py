"""Viterbi on scores that arrive bit by bit."""

from __future__ import annotations

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm import kernels, limits
from tchmm.arrays import Ints
from tchmm.errors import InputError, LimitError, NoPathError
from tchmm.trellis.paths import BestPath
from tchmm.trellis.transitions import for_kernel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Search:
    """A search that starts now, and advances by any number of frames at a time. `viterbi` describes the arguments.

    Slots count frames from the search's start. It holds back-pointers only for the frames that `settled` has not yet
    given out, so on a graph whose paths keep merging, or with a beam, its memory stays flat.

    >>> search = Search(np.log([[0.9, 0.1], [0.1, 0.9]]), log_start=[0, 0])
    >>> search.advance([[0, -9], [0, -9], [-9, 0]])
    >>> search.settled().tolist(), search.finish().path.tolist()
    ([0, 0], [1])
    """

    def __init__(
        self,
        log_transitions: ArrayLike | Any,
        slots: ArrayLike | None = None,
        log_start: ArrayLike | None = None,
        log_end: ArrayLike | None = None,
        *,
        columns: ArrayLike | None = None,
        beam: float | None = None,
    ) -> None:
        transitions = for_kernel(log_transitions)
        if not isinstance(transitions, kernels.arrays.SparseArcs):
            transitions = kernels.arrays.real_numbers(transitions, "log_transitions")
        n_columns = max(transitions.shape, default=1)
        if columns is not None:
            read = np.nan_to_num(kernels.arrays.real_numbers(columns, "columns"))
            n_columns = min(int(read.max(initial=0)), limits.ARRAY_VALUES) + 1
        self._search = kernels.streams.OpenSearch(n_columns, transitions, slots, log_start, log_end, columns, beam)
        self._lock = threading.Lock()  # the kernel runs without the GIL
        self._next_try = 0

    @contextmanager
    def _turn(self) -> Iterator[None]:
        with self._lock:
            if self._search.is_full:
                raise LimitError("this search ran out of memory; start another, with a beam, and take what has settled")
            yield

    @property
    def n_frames(self) -> int:
        """Frames taken so far."""
        return self._search.n_frames

    def advance(self, log_emissions: ArrayLike) -> None:
        """Take the next (frames, columns) scores. Refused ones leave the search as it was."""
        with self._turn():
            if not (isinstance(log_emissions, np.ndarray) and log_emissions.shape[:1] == (0,)):
                self._search.advance(log_emissions)

    def settled(self) -> Ints:
        """The best path's next states, as far as no later frame can change them. Each frame is given once."""
        with self._turn():
            if self.n_frames < self._next_try:
                return np.zeros(0, np.int64)
            path = self._search.settle()
            if path is None:
                raise NoPathError(f"no path reaches frame {self.n_frames - 1}; widen the slots or the beam")
            # Paths that have long stayed apart are not followed back at every call, or the time would be quadratic.
            self._next_try = self.n_frames + max(self.n_frames - self._search.n_settled - 256, 0) // 8
            return path

    def finish(self) -> BestPath:
        """The best path that ends now, less what `settled` gave. The search may still advance afterwards."""
        with self._turn():
            if not self.n_frames:
                raise InputError("the search has had no frames; call advance first")
            if (found := self._search.best()) is None:
                raise NoPathError(f"no complete path: none is in an end state at frame {self.n_frames - 1}")
            return BestPath(*found, self._search.log_additions())
