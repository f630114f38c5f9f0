"""Labels of any hashable type as numbers from 0."""

from typing import Any

import numpy as np

from tchmm.arrays import AnyArray, Ints
from tchmm.errors import InputError


def encode_labels(labels: Any, n_items: int, name: str) -> tuple[AnyArray, Ints]:
    """The distinct labels, sorted if they can be, and each item's index among them."""
    try:
        if isinstance(labels, str):
            raise TypeError
        values = np.asarray(labels).tolist() if hasattr(labels, "dtype") else list(labels)
        distinct = list(dict.fromkeys(values))
    except TypeError:
        raise InputError(f"{name} must be a flat list of hashable values, one for each item") from None
    if len(values) != n_items:
        raise InputError(f"there are {len(values)} {name} for {n_items} items")
    if any(isinstance(label, float) and label != label for label in distinct):
        raise InputError(f"{name} hold NaN")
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
