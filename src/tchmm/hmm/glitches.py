"""Values far outside all that any class holds, such as a sensor's -9999, which one Gaussian cannot live with."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints

REACH = 3  # widths of the usual range, to either side of it
MARKER_REACH = 30  # widths of the bulk of the values, beyond which one that recurs exactly marks a gap
MOST_LOST = 0.2  # the share of a sequence that glitches may fill, unless they are all one value
SAMPLE = 24  # sequences of each class that show its range


class Range(NamedTuple):
    """Of each dimension: what is usual for some class, and what is still believable."""

    low: Floats
    high: Floats
    lowest: Floats
    highest: Floats

    def mend(self, sequence: Floats) -> Floats:
        """A copy with each glitch bridged from its neighbours in time; the sequence itself if it has none."""
        wild = (sequence < self.lowest) | (sequence > self.highest)
        if not wild.any():
            return sequence
        mended, times = sequence.copy(), np.arange(len(sequence))
        for dimension in np.flatnonzero(wild.any(axis=0)):
            values, lost = mended[:, dimension], wild[:, dimension]
            if lost.mean() > MOST_LOST and np.ptp(values[lost]):
                continue  # no glitch, but a sequence on another scale
            if lost.all():
                values.clip(self.low[dimension], self.high[dimension], out=values)
            else:
                values[lost] = np.interp(times[lost], times[~lost], values[~lost])
        return mended


def _extremes(examples: Sequence[Floats]) -> Floats:
    """(2, D): the lowest and highest value that a class's sequences commonly reach, so that a spike can be signal."""
    frames = np.concatenate(examples, dtype=np.float64)
    ranked = np.sort(frames, axis=0)
    low, middle, high = ranked[[len(ranked) // 10, len(ranked) // 2, -1 - len(ranked) // 10]]
    # The nearer side gives the width, as markers may fill the other.
    far = np.abs(frames - middle) > MARKER_REACH * 2 * np.minimum(high - middle, middle - low)
    far &= (low < middle) & (middle < high)
    if far.any():
        # With few examples, nothing can show that a spike is signal.
        recurs = (frames == ranked[1]) & (ranked[0] == ranked[1]) | (frames == ranked[-2]) & (ranked[-1] == ranked[-2])
        frames = np.where(far & (recurs | (len(examples) < 3)), middle, frames)
    starts = np.cumsum([0, *map(len, examples[:-1])])
    lows, highs = (np.sort(reach.reduceat(frames, starts), axis=0) for reach in (np.minimum, np.maximum))
    return np.stack([lows[(len(examples) - 1) // 3], highs[-1 - (len(examples) - 1) // 3]])


def usual_range(sequences: Sequence[Floats], labels: Ints) -> Range:
    members = (np.flatnonzero(labels == label) for label in range(labels.max() + 1))
    extremes = np.array([_extremes([sequences[i] for i in own[:: len(own) // SAMPLE + 1].tolist()]) for own in members])
    low, high = extremes[:, 0].min(axis=0), extremes[:, 1].max(axis=0)
    # Where a dimension is usually constant, nothing gives a scale, and any event may be signal.
    reach = np.where(high > low, REACH * (high - low), np.inf)
    return Range(low, high, low - reach, high + reach)
