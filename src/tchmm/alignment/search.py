"""Forced alignment of a text with the scores of a CTC model."""

from __future__ import annotations

from contextlib import suppress
from operator import index
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm import kernels, limits
from tchmm.alignment import inputs, rough_times
from tchmm.alignment.result import Alignment
from tchmm.arrays import AnyArray, Ints
from tchmm.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_COLUMNS = limits.CTC_COLUMNS
_align = kernels.ctc.align
_new_tuple = tuple.__new__  # a named tuple's own constructor would take a tenth of a short sentence's time


def align(
    log_probs: ArrayLike,
    tokens: Any,
    blank: int = 0,
    *,
    times: Any = None,
    frame_seconds: float | None = None,
    slack: float = 2.0,
    exact: bool = False,
) -> Alignment:
    """Find the frames in which each token of a text was spoken.

    log_probs: (frames, columns) log probabilities or logits; an array or a PyTorch tensor, perhaps in a batch of one.
    tokens: ids, all of which were spoken; or a list of lines of ids. With lines, speech that the text lacks is passed
        over, and lines that were not spoken are marked.
    blank: the blank's column; -1 is the last.
    times: a rough (start, end) in seconds, or None, for each line. It is sought there, give or take `slack` seconds,
        and elsewhere only if it does not fit. `frame_seconds` must say how long a frame is.
    exact: always prove the result the best of all paths. On long, noisy audio that takes the whole trellis.

    Raises `NoPathError` if one list of tokens is too long for the audio.

    >>> found = align(np.log([[0.1, 0.8, 0.1], [0.2, 0.7, 0.1], [0.8, 0.1, 0.1], [0.1, 0.1, 0.8]]), [1, 2])
    >>> found.starts.tolist(), found.ends.tolist(), found.confidences.round(2).tolist()
    ([0, 3], [2, 4], [0.75, 0.8])
    """
    if type(log_probs) is not np.ndarray or log_probs.ndim != 2:
        log_probs = inputs.as_scores(log_probs)
    if type(blank) is not int or not -_MOST_COLUMNS < blank < _MOST_COLUMNS:
        blank = _as_column(blank)
    offsets = None
    if not (type(tokens) is np.ndarray and tokens.ndim == 1 and tokens.dtype.kind == "i") and not (
        type(tokens) is list and tokens and type(tokens[0]) is int
    ):
        tokens, offsets = inputs.as_tokens(tokens)
    if offsets is None:
        if times is not None:
            raise InputError("times are for lines; pass tokens as a list of lines of ids")
        return _new_tuple(Alignment, _align(log_probs, tokens, blank, None, None, exact) + (len(log_probs), None))  # noqa: RUF005
    if times is None:
        return _align_lines(log_probs, tokens, blank, offsets, None, exact)

    n_frames = len(np.atleast_1d(log_probs))
    bounds = rough_times.in_frames(times, len(offsets) - 1, n_frames, frame_seconds, slack)
    bounds[np.diff(offsets) == 0] = np.nan
    log_additions = 0
    while True:
        windows = rough_times.as_windows(bounds, n_frames)
        found = _align_lines(log_probs, tokens, blank, offsets, windows, exact)
        log_additions += found.log_additions
        doubted = rough_times.misfits(found, windows, rough_times.frame_length(frame_seconds), slack)
        if np.isnan(bounds[doubted]).all():
            return found._replace(log_additions=log_additions)
        bounds[doubted] = np.nan


def _as_column(blank: Any) -> int:
    with suppress(TypeError):
        if abs(column := index(blank)) <= _MOST_COLUMNS:
            return column
    raise InputError(f"blank must be the number of a column, not {blank!r}")


def _align_lines(
    scores: AnyArray, tokens: Ints, blank: int, offsets: Ints, windows: Ints | None, exact: bool
) -> Alignment:
    filled = np.diff(offsets) > 0  # the kernel takes no empty lines
    line_starts = np.append(offsets[:-1][filled], len(tokens))
    windows = windows[filled] if windows is not None and filled.any() else None
    return Alignment(*_align(scores, tokens, blank, line_starts, windows, exact), len(scores), offsets)
