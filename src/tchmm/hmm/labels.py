"""Labels of any hashable type as numbers from 0."""

from collections.abc import Mapping, Set
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.arrays import AnyArray, Ints
from tchmm.errors import InputError

MOST_FRACTIONAL_CLASSES = 20


def is_missing(label: object) -> bool:
    """None, NaN, NaT or pandas's NA, also as part of a tuple."""
    if isinstance(label, tuple):
        return any(map(is_missing, label))
    try:
        return label is None or bool(label != label)
    except TypeError:  # NA is neither true nor false
        return True


def as_label_list(labels: Any, name: str) -> list[Any]:
    """One hashable value for each item, none of them missing."""
    checks.not_grouped(labels, name)
    try:
        if isinstance(labels, str | bytes | Mapping | Set) or getattr(labels, "ndim", 1) != 1:
            raise TypeError
        values: list[Any] = labels.tolist() if hasattr(labels, "tolist") else list(labels)
        distinct = dict.fromkeys(values)
    except TypeError:
        raise InputError(
            f"{name} must be a flat list with one value for each item, such as a string or a number"
        ) from None
    if any(map(is_missing, distinct)):
        index = list(map(is_missing, values)).index(True)
        raise InputError(f"item {index} has {values[index]} among the {name}; give it a value, or leave the item out")
    return values


def refuse_measurements(classes: AnyArray, labels: Ints) -> None:
    """Fractions that hardly recur are the target of a regression."""
    fractional = any(isinstance(label, float) and label % 1 for label in classes.tolist())
    if fractional and (len(classes) > MOST_FRACTIONAL_CLASSES or np.bincount(labels).min() == 1):
        raise InputError(
            f"the labels look continuous: {len(classes)} different numbers for {len(labels)} sequences. "
            "A classifier needs classes: put the numbers into bins, or pass them as strings if each is a class"
        )


def encode_labels(labels: Any, n_items: int, name: str) -> tuple[AnyArray, Ints]:
    """The distinct labels, sorted if they can be, and each item's index among them."""
    values = as_label_list(labels, name)
    distinct = list(dict.fromkeys(values))
    if len(values) != n_items:
        raise InputError(f"there are {len(values)} {name} for {n_items} items")
    try:
        distinct.sort()
    except TypeError:
        distinct.sort(key=repr)
    if isinstance(labels, np.ndarray) and labels.dtype != object:
        classes = np.array(distinct, labels.dtype)
    elif len({type(label) for label in distinct}) == 1 and isinstance(distinct[0], str | int | float | np.generic):
        classes = np.array(distinct)
    else:
        classes = np.fromiter(distinct, object, len(distinct))
    index = {label: number for number, label in enumerate(distinct)}
    return classes, np.array([index[label] for label in values], np.intp)
