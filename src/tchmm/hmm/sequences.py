"""Users' sequences as a list of (T, D) arrays, refusing the layouts that could be misread."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NamedTuple, cast

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import Floats
from tchmm.errors import InputError, LimitError
from tchmm.kernels import arrays as kernel

PADDINGS = ("auto", "zeros", "nan", "none")
_READY = (np.dtype(np.float32), np.dtype(np.float64))


def as_sequences(
    data: Any, time_axis: int | str = "auto", n_dimensions: int | None = None, columns: list[Any] | None = None
) -> list[Floats]:
    """Check shapes and types. `n_dimensions` and `columns` are those of the training data."""
    if time_axis not in ("auto", 1, 2):
        raise InputError(f'time_axis must be "auto", 1 or 2, not {time_axis!r}')
    if type(data) is not list:
        _check_container(data)
    sequences = [
        item
        if type(item) is np.ndarray and item.ndim == 2 and item.dtype in _READY
        else _as_matrix(item, i, time_axis, columns)
        for i, item in enumerate(data)
    ]
    if time_axis == 2:
        sequences = [sequence.T for sequence in sequences]
    wanted = n_dimensions or (sequences[0].shape[1] if sequences else 0)
    for index, sequence in enumerate(sequences):
        if sequence.shape[1] != wanted or not sequence.size:
            hint = "; if time runs along its last axis, set time_axis=2" if time_axis == "auto" else ""
            raise InputError(
                f"sequence {index} has shape {sequence.shape}; it needs (frames, {wanted or 'dimensions'}) "
                f"with at least one frame{hint}"
            )
        if sequence.size > limits.ARRAY_VALUES:
            raise LimitError(f"sequence {index} holds {sequence.size:,} values; the limit is {limits.ARRAY_VALUES:,}")
    return sequences


def _check_container(data: Any) -> None:
    checks.not_grouped(data, "sequences")
    if isinstance(data, str | bytes | Mapping) or not isinstance(data, Iterable) or getattr(data, "ndim", 1) == 0:
        raise InputError("sequences must be a list of (frames, dimensions) arrays, or a 3-D array")
    if getattr(data, "ndim", 1) == 2:
        raise InputError(
            f"sequences is a 2-D array of shape {np.shape(cast(Any, data))}, which could be one sequence or many: "
            "pass [X] for one sequence, or X[:, :, None] for many with one dimension"
        )
    if isinstance(data, np.ndarray) and data.size > limits.ARRAY_VALUES:
        raise LimitError(f"sequences holds {data.size:,} values; the limit is {limits.ARRAY_VALUES:,}")


def _as_matrix(item: Any, index: int, time_axis: int | str, columns: list[Any] | None) -> Floats:
    if columns is not None and (own := list(getattr(item, "columns", columns))) != columns:
        if set(own) == set(columns) and len(own) == len(columns) == len(set(own)):
            item = item[columns]
        elif all(any(isinstance(name, str) for name in names) for names in (own, columns)):
            raise InputError(f"sequence {index} has the columns {own}; it needs {columns}, in any order")
    array = kernel.real_numbers(item, f"sequence {index}")
    if array.ndim not in (1, 2):
        raise InputError(f"sequence {index} has shape {array.shape}; it needs (frames, dimensions)")
    return array if array.ndim == 2 else array[None] if time_axis == 2 else array[:, None]


def check_values(sequences: list[Floats]) -> None:
    for index, sequence in enumerate(sequences):
        if not -1e30 < sequence.min() <= sequence.max() < 1e30:
            if np.isnan(sequence[[0, -1]]).all(axis=1).any():
                raise InputError(
                    f"sequence {index} starts or ends with frames of NaN, so the batch looks padded. "
                    'Pass a list of unpadded sequences, or set padding="nan" to strip them'
                )
            raise InputError(f"sequence {index} holds NaN, infinity or a value far too large")


def _check_orientation(sequences: list[Floats]) -> None:
    """Refuse sequences of one shape whose last axis looks like time, by its length or by its smoothness."""
    n_middle, n_last = sequences[0].shape
    if n_last < max(n_middle, 2) or any(len(sequence) != n_middle for sequence in sequences):
        return
    sample = np.array(sequences[:: len(sequences) // 64 + 1], np.float64)
    if n_middle > 3:
        middle, last = (np.abs(np.diff(sample, axis=axis)).mean() for axis in (1, 2))
        if middle <= 0.7 * last or (last >= 0.7 * middle and n_last < 3 * n_middle):
            return
    elif n_last == n_middle:
        return
    raise InputError(
        f"each sequence has shape {(n_middle, n_last)}, which looks like (dimensions, frames), as aeon, sktime and "
        "librosa have it. If so, transpose them or set time_axis=2; if it is (frames, dimensions), set time_axis=1"
    )


def _zero_ends(sequence: Floats) -> tuple[int, int, int]:
    """How many all-zero frames lead, trail, and lie between."""
    filled = np.flatnonzero(sequence.any(axis=1))
    if not len(filled):
        return 0, 0, len(sequence)
    return int(filled[0]), int(len(sequence) - 1 - filled[-1]), int(filled[-1] - filled[0] + 1 - len(filled))


def _zeros_are_data(sequences: list[Floats]) -> bool:
    """Whether all-zero frames are a normal part of these sequences, so that they say nothing about padding."""
    leading, trailing, between = np.sum([_zero_ends(sequence) for sequence in sequences], axis=0)
    ragged = len({len(sequence) for sequence in sequences}) > 1
    return bool(between > 0.1 * (leading + trailing) or (ragged and leading + trailing > len(sequences)))


def without_padding(sequences: list[Floats], padding: str) -> list[Floats]:
    """Strip frames of "zeros" or "nan" from both ends, keep all ("none"), or refuse what looks padded ("auto")."""
    if checks.one_of(padding, "padding", PADDINGS) == "nan":
        filled = [np.flatnonzero(~np.isnan(sequence).all(axis=1)) for sequence in sequences]
        return [item[own[0] : own[-1] + 1] if len(own) else item for item, own in zip(sequences, filled, strict=True)]
    if padding == "zeros":
        ends = [_zero_ends(sequence) for sequence in sequences]
        return [
            item[leading : len(item) - trailing] for item, (leading, trailing, _) in zip(sequences, ends, strict=True)
        ]
    if padding == "auto" and len(set(map(len, sequences))) == 1:
        for index, sequence in enumerate(sequences):
            if sequence[-1, 0] == 0 or sequence[0, 0] == 0:
                leading, trailing, _ = _zero_ends(sequence)
                if leading > 1 or trailing > (sequence.shape[1] < 3):
                    raise InputError(
                        f"sequence {index} starts or ends with frames of zeros, so the batch looks padded. Pass a list "
                        'of unpadded sequences, or set padding="zeros" to strip them, or padding="none" to keep them'
                    )
    return sequences


def columns_of(items: Iterable[Any]) -> list[Any] | None:
    """Those of the first DataFrame among `items`."""
    return next((list(item.columns) for item in items if hasattr(item, "columns")), None)


class TrainingSet(NamedTuple):
    sequences: list[Floats]
    columns: list[Any] | None  # the dimensions' names, if the sequences came as DataFrames
    padding: str  # how to read later sequences


def training_set(data: Any, time_axis: int | str = "auto", padding: str = "auto") -> TrainingSet:
    """`as_sequences`, with the checks of layout that only a whole set allows."""
    _check_container(data)
    items = list(data) if isinstance(data, Iterator) else data
    columns = None if time_axis == 2 else columns_of(items)
    if not (sequences := as_sequences(items, time_axis, None, columns)):
        raise InputError("there are no sequences to train on")
    if padding == "nan":
        sequences = without_padding(sequences, padding)
    check_values(sequences)
    if time_axis == "auto" and not any(isinstance(name, str) for name in columns or ()):
        _check_orientation(sequences)
    padding = "none" if padding == "auto" and _zeros_are_data(sequences) else padding
    return TrainingSet(without_padding(sequences, padding), columns, padding)
