"""Where each token and each line of a text was spoken."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats, Ints


class Alignment(NamedTuple):
    """Frames count from 0, and an end is one past the last frame. In a line that was not spoken both are -1."""

    starts: Ints  # of each token, all lines end to end
    ends: Ints
    confidences: Floats  # each token's mean probability in its frames; 0 if it was not spoken
    score: float
    log_additions: int  # C_tcm, over all searches
    full_additions: int  # C_log: what the conventional trellis would take
    slots: Ints | None  # (tokens, 2): where each could start in the last search; None if `proved`
    n_frames: int
    line_offsets: Ints | None  # where each line starts among the tokens, then their number; None for one list

    @property
    def proved(self) -> bool:
        """Whether no path at all scores better. If not, none inside `slots` does."""
        return self.slots is None

    @property
    def _offsets(self) -> Ints:
        return np.array([0, len(self.starts)]) if self.line_offsets is None else self.line_offsets

    def _of_lines(self, frames: Ints, tokens: Ints) -> Ints:
        by_line: Ints = np.append(frames, -1)[np.where(np.diff(self._offsets) > 0, tokens, -1)]
        return by_line

    @property
    def line_starts(self) -> Ints:
        return self._of_lines(self.starts, self._offsets[:-1])

    @property
    def line_ends(self) -> Ints:
        return self._of_lines(self.ends, self._offsets[1:] - 1)

    @property
    def spoken(self) -> Bools:
        """For each line, whether it was found. An empty one never is."""
        return self.line_starts >= 0

    @property
    def line_confidences(self) -> Floats:
        """The mean of each line's tokens' confidences."""
        lengths = np.diff(self._offsets)
        totals = np.bincount(np.repeat(np.arange(len(lengths)), lengths), self.confidences, len(lengths))
        means: Floats = totals / np.maximum(lengths, 1)
        return means
