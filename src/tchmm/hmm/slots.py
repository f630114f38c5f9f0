"""When each state may be entered, learned from alignments: as shares of a sequence, or as steps into a word."""

import numpy as np

from tchmm.arrays import Floats, Ints

SLOT_RULES = ("robust", "range")
REACH = 2.6  # deviations to either side: 99% of a normal distribution
LEAST_REACH = 0.06
LEAST_LOG_REACH = 0.6


def learn_slots(durations: Ints, rule: str) -> Floats:
    """(N, 2) slots [l, u] from the (examples, N) frames that alignments spend in each state.

    "range" takes the earliest and latest entry, as the paper's experiment does. "robust" takes a prediction interval
    around the median, which one bad example cannot open and which is wider the fewer the examples are.
    """
    entries = (durations.cumsum(axis=1) - durations) / durations.sum(axis=1, keepdims=True)
    if rule == "range":
        return np.stack([entries.min(axis=0), entries.max(axis=0)], axis=1)
    n = len(entries)
    # Each side has its own deviation, as entries near either end of a sequence are skewed.
    low, middle, high = np.quantile(entries, [0.16, 0.5, 0.84], axis=0, method="nearest")
    reach = np.maximum(REACH * (1 + 2 / n) * np.stack([middle - low, high - middle]), LEAST_REACH + 0.3 / n)
    slots: Floats = np.clip(np.stack([middle - reach[0], middle + reach[1]], axis=1), 0, 1)
    slots[0] = 0
    return slots


def learn_step_slots(durations: Ints) -> Floats:
    """(N, 2): the steps from a word's entry until each state is left, where nothing tells how long the word will be.

    They are a prediction interval of the logarithm, since a change of pace scales them all.
    """
    low, middle, high = np.quantile(np.log(durations.cumsum(axis=1)), [0.16, 0.5, 0.84], axis=0)
    reach = np.maximum(REACH * np.stack([middle - low, high - middle]), LEAST_LOG_REACH)
    slots: Floats = np.exp(np.stack([middle - reach[0], middle + reach[1]], axis=1))
    return slots
