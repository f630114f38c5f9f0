"""Resampling of audio that arrives in chunks."""

import numpy as np
import soxr

from tchmm.arrays import Floats


class Resampler:
    """Its output does not depend on how the input is cut."""

    def __init__(self, rate_in: int, rate_out: int, n_channels: int | None = None) -> None:
        """It takes (samples, `n_channels`), or by default (samples,)."""
        self._nothing = np.zeros(0 if n_channels is None else (0, n_channels), np.float32)
        self._stream = soxr.ResampleStream(rate_in, rate_out, n_channels or 1, "float32")

    def feed(self, samples: Floats) -> Floats:
        resampled: Floats = self._stream.resample_chunk(samples)
        return resampled

    def flush(self) -> Floats:
        """What the filter still holds. Feeding may go on."""
        rest: Floats = self._stream.resample_chunk(self._nothing, last=True)
        self._stream.clear()
        return rest
