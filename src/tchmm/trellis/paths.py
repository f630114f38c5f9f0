"""The best path through any graph, on any scores."""

from __future__ import annotations

from math import inf
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tchmm import checks, kernels, limits
from tchmm.arrays import Floats, Ints
from tchmm.errors import InputError, LimitError
from tchmm.trellis.obstacles import no_path
from tchmm.trellis.transitions import for_kernel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class BestPath(NamedTuple):
    score: float
    path: Ints  # (T,) states
    log_additions: int


class BestPaths(NamedTuple):
    score: Floats  # (B,), -inf for an item with no path
    path: Ints | None  # (B, T); -1 past an item's length, and throughout an item with no path
    log_additions: Ints  # (B,)


_best_path = kernels.viterbi.viterbi
_new_tuple = tuple.__new__  # a named tuple's own constructor would take a tenth of a small call


def viterbi(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike | Any,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
    *,
    columns: ArrayLike | None = None,
    beam: float | None = None,
) -> BestPath:
    """Find the best state path, and count the log-additions that it took.

    log_emissions: (T, N) scores.
    log_transitions: (N, N), row = from; -inf forbids a transition. In a `scipy.sparse` array each stored entry is
        a transition (a stored 0 is log 1), and the rest are forbidden.
    slots: (N, 2) integers, the first and last frame at which each state may be entered from another.
    log_start, log_end: (N,). A left-to-right model starts in state 0 and ends in state N-1 by default.
        A matrix with backward transitions needs `log_start`, and by default may end anywhere.
    columns: (N,) integers, the column that each state reads; `log_emissions` may then have any number of them.
    beam: drop the cells that are more than this below their frame's best. None is exact.

    Raises `NoPathError`, naming the cause, if no complete path exists.

    >>> viterbi([[0, -9], [0, -1], [-9, 0]], [[-1, -1], [-np.inf, 0]], slots=[[0, 0], [1, 1]]).path
    array([0, 1, 1])
    """
    if type(log_transitions) is not np.ndarray:
        log_transitions = for_kernel(log_transitions)
    found = _best_path(log_emissions, log_transitions, slots, log_start, log_end, columns, beam)
    if found[0] == -inf:
        raise no_path(log_emissions, log_transitions, slots, log_start, log_end, columns, beam)
    return _new_tuple(BestPath, found)


def viterbi_batch(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike | Any,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
    *,
    columns: ArrayLike | None = None,
    beam: float | None = None,
    lengths: ArrayLike | None = None,
    paths: bool = True,
) -> BestPaths:
    """`viterbi` for (B, T, N) scores. Each other dense array is shared, or has a leading axis of B items.

    lengths: (B,) frames in each item; whatever follows them is ignored.
    paths: False scores without keeping back-pointers, and gives `path=None`.
    """
    model = for_kernel(log_transitions), slots, log_start, log_end, columns, beam
    return BestPaths(*kernels.batches.best_paths(log_emissions, *model, lengths, paths))


def scale_slots(fractions: ArrayLike, n_frames: int, alpha: float = 0.0) -> Ints:
    """Turn a left-to-right model's slots, as (N, 2) shares [l, u] of a sequence, into frames for `viterbi`.

    With w = u - l, the slot in use is [l - αw, u + αw], moved where needed so that a path always exists.

    >>> scale_slots([[0, 0], [0.2, 0.4], [0.5, 0.9]], 10).tolist()
    [[0, 0], [2, 4], [5, 9]]
    """
    shares = kernels.arrays.real_numbers(fractions, "fractions")
    if shares.ndim != 2 or shares.shape[1] != 2 or not len(shares):
        raise InputError(f"fractions has shape {shares.shape}; it needs (states, 2)")
    if not ((shares >= 0) & (shares <= 1)).all() or (shares[:, 0] > shares[:, 1]).any():
        raise InputError("each row of fractions must be [l, u] with 0 <= l <= u <= 1")
    if checks.whole_number(n_frames, "n_frames") < len(shares):
        raise InputError(f"{n_frames} frames are fewer than the {len(shares)} states")
    if n_frames > limits.ARRAY_VALUES:
        raise LimitError(f"n_frames is {n_frames:,}; the limit is {limits.ARRAY_VALUES:,}")
    return kernels.slots.scale_slots(shares, n_frames, checks.real_number(alpha, "alpha", checks.NARROWEST_ALPHA))
