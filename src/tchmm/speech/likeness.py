"""How far apart two takes are in what is said, and in who says it."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from tchmm.arrays import Floats, Ints
from tchmm.audio.cepstra import cosine_basis
from tchmm.audio.endpoints import N_BANDS, low_level
from tchmm.audio.sound import Audio
from tchmm.audio.spectra import frame_sizes, mel_analyser
from tchmm.speech.encoder import WIDTH, pretrained
from tchmm.speech.engine import WIDE_RATE
from tchmm.trellis.paths import viterbi_batch

N_POINTS = 32  # that each take is brought to, whatever its length
FINE_CEPSTRA = 14  # and up: they tell more of the voice than of the word
PITCH_HERTZ = (70, 440)
# A path may hold a point or pass over one, at a small cost.
_WARPS = np.where(sum(np.eye(N_POINTS, k=step) for step in range(3)), 0.05 * np.eye(N_POINTS, k=1) - 0.05, -np.inf)
_LATE_START = -0.1 * np.arange(N_POINTS)


def outline(samples: Floats, rate: int) -> Floats:
    """What is said in some speech: the encoder's features from its first to its last sound, as unit vectors."""
    encoder = pretrained()
    (steps,) = encoder.of_samples([np.pad(Audio(samples, rate).at(WIDE_RATE), (0, WIDE_RATE // 20))])
    first, stop = encoder.spoken_span(steps, least_odds=-0.5)  # a phrase's own pauses cost little
    points = (steps - encoder.usual_speech)[np.linspace(first, max(stop - 1, 0), N_POINTS).round().astype(int), :WIDTH]
    scaled: Floats = points / np.linalg.norm(points, axis=1, keepdims=True)
    return scaled


def word_gaps(outlines: Sequence[Floats], pairs: Ints) -> Floats:
    """(2, n) for (n, 2) pairs of outlines: their distance under the best time warp, and that in its worst third.

    The first is about 0.25 for one word in one voice, 0.4 for one word in two voices, and 0.75 for two words.
    """
    first, second = np.array(outlines)[pairs.T]
    closeness = np.minimum(first @ second.transpose(0, 2, 1) - 1, 0)
    both_ways = np.concatenate([closeness, closeness.transpose(0, 2, 1)])
    paths = viterbi_batch(both_ways, _WARPS, None, _LATE_START, _LATE_START[::-1]).path
    assert paths is not None
    along = -np.take_along_axis(both_ways, paths[:, :, None], 2)[:, :, 0]
    thirds = sliding_window_view(along, N_POINTS // 3, axis=1).mean(axis=2)
    gaps: Floats = np.reshape([along.mean(axis=1), thirds.max(axis=1)], (2, 2, -1)).mean(axis=1)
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


def voice_of(samples: Floats, rate: int, span: slice) -> Voice:
    powers = mel_analyser(rate, N_BANDS).powers(samples)
    speech = powers[:, span]
    voiced = span.start + np.argsort(-speech[: N_BANDS // 3].sum(axis=0))[: np.clip(speech.shape[1] // 3, 4, 24)]
    peak = float(speech.sum(axis=0).max())
    return Voice(
        np.log(_period(samples, rate, voiced)),
        (np.log(speech + 1e-6 * peak + 1e-30).mean(axis=1) @ cosine_basis(N_BANDS, N_BANDS))[FINE_CEPSTRA:],
        np.log(low_level(powers) + 1e-12),
        np.log(peak),
    )


def voice_gaps(voices: Sequence[Voice], pairs: Ints) -> Floats:
    """For each pair of voices, their distance: about 0.45 for one voice, and 0.8 for two."""
    parts: list[Floats] = [np.array(part) for part in zip(*voices, strict=True)]
    period, timbre, background, level = (abs(part[pairs[:, 0]] - part[pairs[:, 1]]) for part in parts)
    gaps: Floats = (
        0.9 * np.minimum(period, 0.4)  # beyond that it may be an error of an octave
        + 0.7 * np.sqrt((timbre**2).mean(axis=1))
        + 0.15 * np.log(np.maximum(np.sqrt((background**2).mean(axis=1)), 1) + 0.3)
        + 0.05 * np.minimum(level, 3)
    )
    return gaps
