"""Noise added at a stated signal-to-noise ratio."""

import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.spectra import frame_sizes

SPAN_DB = 30.0


def word_span(samples: Floats, rate: int) -> slice:
    """The samples from the first to the last frame that is within 30 dB of the loudest."""
    length, hop = frame_sizes(rate)
    if len(samples) <= length:
        return slice(0, len(samples))
    totals = np.concatenate([[0], np.square(samples, dtype=np.float64).cumsum()])
    energies = totals[length::hop] - totals[:-length:hop]
    loud = np.flatnonzero(energies >= energies.max() * 10 ** (-SPAN_DB / 10))
    return slice(loud[0] * hop, loud[-1] * hop + length)


def speech_power(samples: Floats, rate: int) -> float:
    """The mean power over the word's span."""
    return float(np.square(samples[word_span(samples, rate)], dtype=np.float64).mean()) if len(samples) else 0.0


def noise_piece(noise: Floats, n_samples: int, rng: np.random.Generator) -> Floats:
    """A piece of power 1 from a random offset. Noise that is too short repeats."""
    if len(noise) < n_samples:
        noise = np.resize(noise, n_samples + len(noise))
    start = rng.integers(len(noise) - n_samples + 1)
    piece = noise[start : start + n_samples]
    power = np.square(piece, dtype=np.float64).mean() if n_samples else 0.0
    return piece * np.float32(power**-0.5 if power > 0 else 0)


def add_noise(samples: Floats, power: float, piece: Floats, snr: float) -> Floats:
    """Add a `noise_piece` at `snr` decibels below `power`, the clip's `speech_power`."""
    noisy: Floats = samples + piece * np.float32((power / 10 ** (snr / 10)) ** 0.5)
    return noisy


def generated_noises(rate: int, seconds: int = 10) -> dict[str, Floats]:
    """Stand-ins for the paper's two noises: a murmur that swells and fades, and a fan's hum."""
    rng, n = np.random.default_rng(0), seconds * rate
    hertz, time = np.fft.rfftfreq(n, 1 / rate), np.arange(n) / rate

    def shaped(gain: Floats) -> Floats:
        noise: Floats = np.fft.irfft(np.fft.rfft(rng.standard_normal(n)) * gain, n)
        return noise / float(noise.std())

    murmur = sum(
        shaped(1 / (1 + ((hertz - centre) / 200) ** 2)) * np.exp(0.5 * shaped(1.0 * (hertz < 6))) * 300 / centre
        for centre in (300, 600, 1200, 2400)
    )
    fan = shaped(1 / np.sqrt(hertz + 100)) + sum(np.sin(2 * np.pi * 120 * k * time) / (2 * k) for k in range(1, 6))
    return {"generated murmur": np.asarray(murmur / 20, np.float32), "generated fan": np.asarray(fan / 20, np.float32)}
