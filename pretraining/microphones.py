"""What lies between the air and the features: clipping, narrow bands, codecs, colour, gain control and gates."""

import io

import numpy as np
import soundfile
import soxr
from scipy import signal

from pretraining.features import N_BANDS
from pretraining.shelf import RATE
from tchmm.audio import spectra
from tchmm.kernels import spectra as kernel

WINDOW = 400
PACE, WARP, BEND = 0.25, 0.17, 0.04  # as logarithms: of speed, of all frequencies, and of each formant apart
CODECS = (("WAV", "GSM610"), ("WAV", "ULAW"), ("WAV", "IMA_ADPCM"), ("MP3", "MPEG_LAYER_III"))
_HERTZ = spectra.mel_edges(RATE, N_BANDS)[1:-1]
_ORDERS = np.arange(1, 13)
_RIPPLES = np.cos(np.pi * _ORDERS * (np.arange(N_BANDS)[:, None] + 0.5) / N_BANDS) / _ORDERS**0.8


def _gain(decibels: np.ndarray | float) -> np.ndarray:
    return np.exp(np.asarray(decibels, np.float32) * np.float32(np.log(10) / 10))


def other_voice(rng: np.random.Generator) -> tuple[int, kernel.Analyser]:
    """A hop and an analyser that hear a voice at another pace and from another vocal tract."""
    hop, edges = round(RATE / 100 * np.exp(rng.uniform(-PACE, PACE))), spectra.mel_edges(RATE, N_BANDS)
    shifts = rng.uniform(-WARP, WARP) + rng.normal(0, BEND, 5)
    edges = edges * np.exp(np.interp(edges, [100, 500, 1500, 2800, 5000, RATE / 2], [*shifts, min(shifts[-1], 0)]))
    filters = np.array([np.interp(spectra.bin_hertz(RATE), edges[b : b + 3], [0, 1, 0]) for b in range(N_BANDS)])
    window = np.hamming(WINDOW).astype(np.float32)
    return hop, kernel.Analyser(window, hop, spectra.PRE_EMPHASIS, filters.astype(np.float32))


def _coded(samples: np.ndarray, rate: int, rng: np.random.Generator) -> np.ndarray:
    container, codec = CODECS[rng.choice(len(CODECS), p=[0.35, 0.3, 0.25, 0.1])]
    file = io.BytesIO()
    soundfile.write(file, samples * (0.5 / (np.abs(samples).max() + 1e-9)), rate, codec, format=container)
    file.seek(0)
    return soundfile.read(file, frames=len(samples), dtype="float32", fill_value=0)[0]


def transmit(samples: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    length, rate = len(samples), RATE
    if rng.random() < 0.17:
        limit = np.abs(samples).max() * np.float32(25 ** -rng.random())
        samples = np.clip(samples, -limit, limit)
    if rng.random() < 0.2:
        rate = int(rng.choice([8000, 8000, 8000, 11_025]))
        samples = soxr.resample(samples, RATE, rate)
    if rng.random() < (0.03 if rate == RATE else 0.25):
        samples = _coded(samples, rate, rng)
    if rate != RATE:
        samples = np.resize(soxr.resample(samples, rate, RATE), length)
    if rng.random() < 0.08:  # too quiet for its 16 bits
        samples = np.round(samples * np.float32(rng.uniform(30, 600) / (np.abs(samples).max() + 1e-9)))
    return samples


def _controlled(powers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Automatic gain: down at once for a loud sound, and slowly up again."""
    level = 10 * np.log10(powers @ (1 / (_HERTZ + 100) ** 2) + 1e-20)
    release = np.arange(len(level)) * 0.08 * 25 ** rng.random()
    followed = np.maximum.accumulate(level + release) - release
    wanted = np.minimum(level.max() - followed, rng.uniform(10, 35))
    keep = rng.uniform(0, 0.85)
    return powers * _gain(signal.lfilter([1 - keep], [1, -keep], wanted - wanted[0]))[:, None]


def colour(powers: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The same for (frames, bands) powers."""
    curve = _RIPPLES @ rng.normal(0, rng.uniform(0, 4.5), len(_ORDERS))
    if rng.random() < 0.25:
        curve -= 10 * np.log10(1 + (rng.uniform(80, 450) / _HERTZ) ** 6)
    if rng.random() < 0.15:
        curve -= 10 * np.log10(1 + (_HERTZ / rng.uniform(2800, 7500)) ** rng.uniform(4, 24))
    if rng.random() < 0.2:
        first = rng.integers(N_BANDS)
        curve[first : first + rng.integers(1, 6)] -= rng.uniform(5, 30)
    powers = powers * _gain(curve)
    if rng.random() < 0.07:  # a phone's noise suppression
        noise = np.sort(powers[::4], axis=0)[len(powers) // 16] * np.float32(rng.uniform(1.5, 4))
        powers = np.maximum(powers - noise, powers * _gain(-rng.uniform(8, 30)))
    return _controlled(powers, rng) if rng.random() < 0.2 else powers
