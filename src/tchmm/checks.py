"""Checks of the plain options that users pass."""

import math
from collections.abc import Collection
from numbers import Integral, Real

from tchmm.errors import InputError

NARROWEST_ALPHA = -0.5
LARGEST_SCORE = 1e100  # that the kernels take: no sum of such scores overflows


def whole_number(value: object, name: str, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def real_number(value: object, name: str, least: float = -math.inf, most: float = math.inf) -> float:
    if isinstance(value, bool) or not isinstance(value, Real) or not math.isfinite(value):
        raise InputError(f"{name} must be a finite number, not {value!r}")
    if not least <= float(value) <= most:
        raise InputError(f"{name} must be from {least:g} to {most:g}, not {value!r}")
    return float(value)


def one_of(value: object, name: str, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")
    return value


def is_auto(value: object) -> bool:
    return isinstance(value, str) and value == "auto"


def slot_width(alpha: object) -> float | None:
    """α as the decoder takes it: None, or a number from -0.5 up."""
    return None if alpha is None else real_number(alpha, "alpha", NARROWEST_ALPHA)


def not_grouped(items: object, name: str) -> None:
    """A pandas groupby yields pairs of a key and rows, and those rows may still hold the key or the label."""
    if type(items).__name__.endswith("GroupBy"):
        raise InputError(
            f"{name} cannot be a groupby; make a list with an item for each group, such as "
            "[rows[columns] for _, rows in grouped] for sequences and grouped[label].first() for their labels"
        )
