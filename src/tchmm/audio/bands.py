"""The mel bands that the encoder hears, and shapes to vary them with."""

from functools import cached_property

import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.endpoints import low_level
from tchmm.audio.spectra import emphasis_gain, mel_edges, upsampled_analyser

N_WARPS = 21


def from_db(decibels: Floats | float) -> Floats:
    gain: Floats = np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 10))
    return gain


class Bands:
    def __init__(self, rate: int, full_rate: int, count: int) -> None:
        """Audio at `rate`, in the bands of audio at `full_rate`."""
        self.rate, self.count = rate, count
        self._analyser = upsampled_analyser(rate, full_rate, count)
        self.hertz = mel_edges(full_rate, count)[1:-1]
        self.to_power: Floats = 1 / emphasis_gain(self.hertz, full_rate).astype(np.float32)  # sums them to the wave's

    def powers(self, samples: Floats) -> Floats:
        return self._analyser.powers(samples)

    def narrowed(self, powers: Floats) -> Floats:
        """Powers of audio at the full rate, as at this one: the bands above it hear only what leaks from the others."""
        lost = self.hertz > self.rate / 2
        leaks = self._flat[lost] / self._flat[~lost].sum()
        heard: Floats = np.concatenate([powers[~lost], leaks[:, None] * powers[~lost].sum(axis=0)])
        return heard

    @cached_property
    def _flat(self) -> Floats:
        mean: Floats = self.powers(np.random.default_rng(0).standard_normal(self.rate, np.float32)).mean(axis=1)
        return mean

    def at_unit_power(self, powers: Floats, where: slice = slice(None)) -> Floats:
        scaled: Floats = powers / np.float32((self.to_power @ powers[:, where]).mean(dtype=np.float64) + 1e-30)
        return scaled

    def stands_out(self, powers: Floats, span: slice) -> bool:
        """Whether some part of the spectrum swells in the span, as it does in speech and not in steady noise."""
        groups = np.add.reduceat(powers, np.arange(0, self.count, 7)).cumsum(axis=1, dtype=np.float64)
        smooth = groups[:, 4:] - groups[:, :-4]
        heard = smooth[:, smooth.all(axis=0)]
        if span.stop - span.start >= 0.8 * powers.shape[1] and powers.shape[1] < 50:
            return True  # trimmed so tightly that there is nothing to compare with
        return bool(heard.size and (heard.max(axis=1) > 10 * low_level(heard)).any())

    @cached_property
    def _ripples(self) -> Floats:
        order = np.arange(1, 13)
        ripples: Floats = np.cos(np.pi * order * (np.arange(self.count)[:, None] + 0.5) / self.count) / order**0.7
        return ripples.astype(np.float32)

    def curves(self, rng: np.random.Generator, n: int = 1, detail: int = 6) -> Floats:
        """(bands, n) smooth random curves, about 1 in size."""
        curves: Floats = self._ripples[:, :detail] @ rng.standard_normal((detail, n), np.float32)
        return curves

    def warps(self, most: float) -> Floats:
        """(N_WARPS, bands, bands) matrices that scale frequency by up to e^±most, as another vocal tract would."""
        place = np.log(self.hertz + 100)
        sources = [np.log(self.hertz * np.exp(amount) + 100) for amount in np.linspace(-most, most, N_WARPS)]
        matrices = [[np.interp(source, place, band) for band in np.eye(self.count)] for source in sources]
        return np.array(matrices, np.float32).transpose(0, 2, 1).copy()
