"""The Viterbi trellis for any scores and any transition matrix."""

from __future__ import annotations

from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import Bools, Floats, Ints
from tchmm.errors import InputError, LimitError, NoPathError
from tchmm.kernels import viterbi as kernel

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


_best_path = kernel.best_path
_new_tuple = tuple.__new__  # a named tuple's own constructor would take a tenth of a small call


def viterbi(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
) -> BestPath:
    """Find the best state path, and count the log-additions that it took.

    log_emissions: (T, N) scores.
    log_transitions: (N, N), row = from; -inf forbids a transition.
    slots: (N, 2) integers, the first and last frame at which each state may be entered from another.
    log_start, log_end: (N,). A left-to-right model starts in state 0 and ends in state N-1 by default.
        A matrix with backward transitions needs `log_start`, and by default may end anywhere.

    Raises `NoPathError`, naming the cause, if no complete path exists.

    >>> viterbi([[0, -9], [0, -1], [-9, 0]], [[-1, -1], [-np.inf, 0]], slots=[[0, 0], [1, 1]]).path
    array([0, 1, 1])
    """
    try:
        return _new_tuple(BestPath, _best_path(log_emissions, log_transitions, slots, log_start, log_end))
    except NoPathError:
        cause = _why_no_path(np.asarray(log_emissions), np.asarray(log_transitions), slots, log_start, log_end)
        raise NoPathError(f"no complete path: {cause}") from None


def viterbi_batch(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
    *,
    lengths: ArrayLike | None = None,
    paths: bool = True,
) -> BestPaths:
    """`viterbi` for (B, T, N) scores. Each other array is shared, or has a leading axis of B items.

    lengths: (B,) frames in each item; whatever follows them is ignored.
    paths: False scores without keeping back-pointers, and gives `path=None`.
    """
    return BestPaths(*kernel.best_paths(log_emissions, log_transitions, slots, log_start, log_end, lengths, paths))


def scale_slots(fractions: ArrayLike, n_frames: int, alpha: float = 0.0) -> Ints:
    """Turn a left-to-right model's slots, as (N, 2) shares [l, u] of a sequence, into frames for `viterbi`.

    With w = u - l, the slot in use is [l - αw, u + αw], moved where needed so that a path always exists.

    >>> scale_slots([[0, 0], [0.2, 0.4], [0.5, 0.9]], 10).tolist()
    [[0, 0], [2, 4], [5, 9]]
    """
    shares = kernel.real_numbers(fractions, "fractions")
    if shares.ndim != 2 or shares.shape[1] != 2 or not len(shares):
        raise InputError(f"fractions has shape {shares.shape}; it needs (states, 2)")
    if not ((shares >= 0) & (shares <= 1)).all() or (shares[:, 0] > shares[:, 1]).any():
        raise InputError("each row of fractions must be [l, u] with 0 <= l <= u <= 1")
    if checks.whole_number(n_frames, "n_frames") < len(shares):
        raise InputError(f"{n_frames} frames are fewer than the {len(shares)} states")
    if n_frames > limits.TRELLIS_CELLS:
        raise LimitError(f"n_frames is {n_frames:,}; the limit is {limits.TRELLIS_CELLS:,}")
    slots = np.empty(shares.shape, np.intp)
    kernel.scale_slots(shares, n_frames, checks.real_number(alpha, "alpha", checks.NARROWEST_ALPHA), slots)
    return slots


def _why_no_path(
    scores: Floats, transitions: Floats, slots: ArrayLike | None, start: ArrayLike | None, end: ArrayLike | None
) -> str:
    """Lift one kind of obstacle at a time, until a path appears."""
    n_frames, n_states = scores.shape

    def has_path(open_cells: Bools, entry: ArrayLike | None) -> bool:
        flat = np.where(open_cells, np.float32(0), np.float32(-np.inf))[None]
        return bool(viterbi_batch(flat, transitions, entry, start, end, paths=False).score[0] > -np.inf)

    possible = scores > -np.inf
    if has_path(possible, slots):
        return "the scores are so low that their sum overflows"
    if not possible.any(axis=1).all():
        return f"log_emissions is -inf for every state at frame {possible.any(axis=1).argmin()}"
    if slots is not None and has_path(possible, None):
        first, last = np.asarray(slots).T
        for state in np.flatnonzero(np.maximum(first, 1) > np.minimum(last, n_frames - 1)):
            if state:
                return f"the slots rule out every path: state {state}'s slot holds none of frames 1 to {n_frames - 1}"
        return "the slots rule out every path; widen them, or put them in the order of the states"
    if has_path(np.ones_like(possible), None):
        return "every path meets a score of -inf in log_emissions"
    if n_frames < n_states:
        return f"{n_frames} frames are too few to pass from a start to an end through {n_states} states"
    return f"log_transitions leads from no start state to an end state in {n_frames} frames"
