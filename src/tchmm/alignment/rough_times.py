"""Rough times of lines, as the windows of frames in which they are sought."""

from typing import Any

import numpy as np

from tchmm import checks
from tchmm.alignment.result import Alignment
from tchmm.arrays import Bools, Floats, Ints
from tchmm.errors import InputError


def frame_length(frame_seconds: object) -> float:
    seconds = checks.real_number(frame_seconds, "frame_seconds (0.02 for wav2vec2 and MMS)")
    if not 0 < seconds <= 10:
        raise InputError(f"frame_seconds is {seconds:g}; it must be a frame's length in seconds, such as 0.02")
    return seconds


def in_frames(times: Any, n_lines: int, n_frames: int, frame_seconds: object, slack: object) -> Floats:
    """(lines, 2): each line's start and end, widened by the slack; NaN where it is not known."""
    try:
        seconds = np.array([(None, None) if pair is None else pair for pair in times], float)
    except (TypeError, ValueError) as error:
        raise InputError("times must be a (start, end) in seconds, or None, for each line") from error
    if seconds.shape != (n_lines, 2):
        raise InputError(
            f"times has shape {seconds.shape}; {n_lines} lines need {(n_lines, 2)}: a start and an end each"
        )
    for line in np.flatnonzero(seconds[:, 0] > seconds[:, 1])[:1]:
        raise InputError(f"line {line} ends before it starts; times needs (start, end), not (start, duration)")
    spare = checks.real_number(slack, "slack", 0)
    widened: Floats = np.add(seconds, [-spare, spare]) / frame_length(frame_seconds)
    starts = widened[np.isfinite(widened[:, 0]), 0]
    if len(starts) and (starts > 100 * n_frames).mean() > 0.5:
        raise InputError("most times lie far past the end of the audio; give them in seconds, not milliseconds")
    return widened


def as_windows(bounds: Floats, n_frames: int) -> Ints:
    """Whole frames that ascend. A bound that is unknown or out of order yields to its neighbours'."""
    first, last = np.floor(bounds[:, 0]), np.ceil(bounds[:, 1])
    first = np.fmax.accumulate(np.where(np.isnan(first), np.nan, np.fmin.accumulate(first[::-1])[::-1]))
    last = np.fmin.accumulate(np.where(np.isnan(last), np.nan, np.fmax.accumulate(last))[::-1])[::-1]
    windows = np.column_stack([np.nan_to_num(first, nan=0), np.nan_to_num(last, nan=n_frames)])
    return windows.clip(0, n_frames - 1).astype(np.int64)


def misfits(found: Alignment, windows: Ints, frame_seconds: float, slack: float) -> Bools:
    """The lines that were not found in their windows, or so near an edge that it may have pushed them there."""
    near = slack / 4 / frame_seconds
    early = (found.line_starts <= windows[:, 0] + near) & (windows[:, 0] > 0)
    late = (found.line_ends > windows[:, 1] - near) & (windows[:, 1] < found.n_frames - 1)
    return ~found.spoken | early | late
