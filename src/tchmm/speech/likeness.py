"""How far apart two takes are in what is said, and in who says it. No model is needed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.cepstra import cosine_basis, deltas
from tchmm.audio.endpoints import N_BANDS, low_level
from tchmm.audio.spectra import frame_sizes, mel_analyser
from tchmm.trellis.paths import viterbi_batch

N_POINTS = 32  # that each take is brought to, whatever its length
N_CEPSTRA = 6  # higher ones tell more of the voice than of the word
FINE_CEPSTRA = 14  # and up
PITCH_HERTZ = (70, 440)
# A path may hold a point or pass over one, at a small cost.
_WARPS = np.where(sum(np.eye(N_POINTS, k=step) for step in range(3)), 0.05 * np.eye(N_POINTS, k=1) - 0.05, -np.inf)


def band_powers(samples: Floats, rate: int) -> Floats:
    return mel_analyser(rate, N_BANDS).powers(samples)


def _log_cepstra(speech: Floats, depth: float, n_cepstra: int) -> Floats:
    cepstra: Floats = np.log(speech + depth * speech.sum(axis=0).max() + 1e-30).T @ cosine_basis(N_BANDS, n_cepstra)
    return cepstra


def outline(speech: Floats) -> Floats:
    """How the `band_powers` of some speech move, as points of about unit length."""
    cepstra = _log_cepstra(speech, 1e-4, N_CEPSTRA)
    cepstra = np.pad((cepstra - cepstra.mean(axis=0)) * np.arange(1, N_CEPSTRA + 1) ** 0.3, ((1, 1), (0, 0)), "edge")
    smooth = cepstra[:-2] + cepstra[1:-1] + cepstra[2:]
    points = smooth[np.linspace(0, len(smooth) - 1, N_POINTS).round().astype(int)]
    points = np.concatenate([points, 1.5 * deltas(points)], axis=1)
    lengths = (points**2).sum(axis=1, keepdims=True)
    scaled: Floats = points / np.sqrt(lengths + 0.15 * lengths.mean() + 1e-9)
    return scaled.astype(np.float32)


def word_gaps(outlines: Sequence[Floats], pairs: Ints) -> Floats:
    """For each of (n, 2) pairs of outlines, their distance under the best time warp.

    It is about 0.1 for one word in one voice, 0.2 for one word in two voices, and 0.4 for two words.
    """
    first, second = np.array(outlines)[pairs.T]
    lengths = (first**2).sum(axis=2)[:, :, None] + (second**2).sum(axis=2)[:, None]
    closeness = np.minimum(first @ second.transpose(0, 2, 1) - lengths / 2, 0)
    both_ways = np.concatenate([closeness, closeness.transpose(0, 2, 1)])
    gaps: Floats = -viterbi_batch(both_ways, _WARPS, paths=False).score.reshape(2, -1).mean(axis=0) / N_POINTS
    return gaps


class Voice(NamedTuple):
    """What stays the same while one person says different words in one place. All are logarithms."""

    period: float
    timbre: Floats
    background: Floats
    level: float


def _period(samples: Floats, rate: int, frames: Ints) -> float:
    """The median pitch period in `frames`, by the autocorrelation of the lower harmonics."""
    size = rate // 25
    windows = np.pad(samples, (0, size))[frames[:, None] * frame_sizes(rate)[1] + np.arange(size)]
    spectra = np.abs(np.fft.rfft((windows - windows.mean(axis=1, keepdims=True)) * np.hanning(size), 2 * size))
    longest, shortest = (rate // hertz for hertz in PITCH_HERTZ)
    lags = np.fft.irfft(spectra[:, : 1600 * 2 * size // rate], 2 * size)[:, shortest:longest]
    return float(np.median(lags.argmax(axis=1) + shortest))


def voice_of(samples: Floats, rate: int, powers: Floats, span: slice) -> Voice:
    speech = powers[:, span]
    voiced = span.start + np.argsort(-speech[: N_BANDS // 3].sum(axis=0))[: np.clip(speech.shape[1] // 3, 4, 24)]
    peak = float(speech.sum(axis=0).max())
    return Voice(
        np.log(_period(samples, rate, voiced)),
        _log_cepstra(speech, 1e-6, N_BANDS).mean(axis=0)[FINE_CEPSTRA:],
        np.log(low_level(powers) + 1e-12),
        np.log(peak),
    )


def voice_gaps(voices: Sequence[Voice], pairs: Ints) -> Floats:
    """The same for voices, weighted to the scale of `word_gaps`: about 0.45 for one voice, and 0.8 for two."""
    period, timbre, background, level = (
        np.abs(np.subtract(*np.array(part)[pairs.T])) for part in zip(*voices, strict=True)
    )
    gaps: Floats = (
        0.9 * np.minimum(period, 0.4)  # beyond that it may be an error of an octave
        + 0.7 * np.sqrt((timbre**2).mean(axis=1))
        + 0.15 * np.log(np.maximum(np.sqrt((background**2).mean(axis=1)), 1) + 0.3)
        + 0.05 * np.minimum(level, 3)
    )
    return gaps
