"""Framing and filter banks: 25 ms Hamming windows, 10 ms apart."""

from functools import lru_cache

import numpy as np

from tchmm.arrays import Floats
from tchmm.kernels import spectra as kernel

HOP_SECONDS = 0.010
WINDOW_SECONDS = 0.025
PRE_EMPHASIS = 0.97
LOWEST_HERTZ = 60.0


def frame_sizes(rate: int) -> tuple[int, int]:
    """Samples in a window, and between windows."""
    return round(WINDOW_SECONDS * rate), round(HOP_SECONDS * rate)


def bin_hertz(rate: int) -> Floats:
    return np.linspace(0, rate / 2, (1 << (frame_sizes(rate)[0] - 1).bit_length()) // 2 + 1)


@lru_cache(maxsize=16)
def mel_edges(rate: int, n_bands: int) -> Floats:
    """(n_bands + 2,) frequencies; band b rises from edge b to edge b + 1 and falls to edge b + 2."""
    edges: Floats = np.geomspace(LOWEST_HERTZ + 700, rate / 2 + 700, n_bands + 2) - 700
    return edges


def mel_filters(rate: int, n_bands: int) -> Floats:
    edges, hertz = mel_edges(rate, n_bands)[:, None], bin_hertz(rate)
    rising, falling = (hertz - edges[:-2]) / (edges[1:-1] - edges[:-2]), (edges[2:] - hertz) / (edges[2:] - edges[1:-1])
    filters: Floats = np.maximum(np.minimum(rising, falling), 0)
    return filters


def _analyser(rate: int, filters: Floats, pre_emphasis: float) -> kernel.Analyser:
    length, hop = frame_sizes(rate)
    return kernel.Analyser(np.hamming(length).astype(np.float32), hop, pre_emphasis, filters.astype(np.float32))


@lru_cache(maxsize=16)
def mel_analyser(rate: int, n_bands: int, pre_emphasis: float = PRE_EMPHASIS) -> kernel.Analyser:
    """Its `powers(samples)` gives (n_bands, frames)."""
    return _analyser(rate, mel_filters(rate, n_bands), pre_emphasis)


def emphasis_gain(hertz: Floats, rate: int) -> Floats:
    gain: Floats = 1 + PRE_EMPHASIS**2 - 2 * PRE_EMPHASIS * np.cos(2 * np.pi * hertz / rate)
    return gain


@lru_cache(maxsize=16)
def upsampled_analyser(rate: int, higher_rate: int, n_bands: int) -> kernel.Analyser:
    """What `mel_analyser` would give at a rate that is higher by a power of two, without the resampling."""
    hertz, filters = bin_hertz(rate), mel_filters(higher_rate, n_bands)
    # The bands above the audio's own hear only what leaks there from the window's two edges.
    window, above = np.hamming(frame_sizes(higher_rate)[0]), bin_hertz(higher_rate)[len(hertz) :, None]
    leaks = sum(np.sin(np.pi * (above + side * hertz) / higher_rate) ** -2.0 for side in (-1, 1))
    leaks *= window[0] ** 2 / (4 * (filters.shape[1] - 1) * (window**2).sum())
    own = filters[:, : len(hertz)] + filters[:, len(hertz) :] @ leaks
    return _analyser(rate, own * emphasis_gain(hertz, higher_rate) / emphasis_gain(hertz, rate), PRE_EMPHASIS)


@lru_cache(maxsize=16)
def autocorrelation_analyser(rate: int, order: int) -> kernel.Analyser:
    """Its `powers(samples)` gives lags 0 to `order`: they are the power spectrum's cosine transform."""
    cosines = np.cos(2 * np.pi * np.arange(order + 1)[:, None] * bin_hertz(rate) / rate)
    cosines[:, [0, -1]] /= 2
    return _analyser(rate, cosines, PRE_EMPHASIS)
