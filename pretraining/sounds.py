"""Everything but the talker: rooms, noise, babble, and the events of a home."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import soxr
from scipy import fft, signal

from pretraining import music
from pretraining.shelf import RATE, Shelf
from pretraining.speech import read

PIECE = 4 * RATE
ROOM_SAMPLES = 14_000
TIME = np.arange(PIECE, dtype=np.float32) / RATE


def unit_power(samples: np.ndarray) -> np.ndarray:
    return (samples / (samples.std() + 1e-9)).astype(np.float32)


def _log_uniform(low: float, high: float, rng: np.random.Generator, size: int | None = None) -> np.ndarray:
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def _wander(n_knots: int, length: int, rng: np.random.Generator) -> np.ndarray:
    return np.interp(np.linspace(0, n_knots - 1, length), np.arange(n_knots), rng.standard_normal(n_knots))


def _coloured(samples: np.ndarray, size_db: float, tilt_db: float, rng: np.random.Generator) -> np.ndarray:
    """Through a random filter; `tilt_db` is its slope a decade."""
    spectrum = fft.rfft(samples.astype(np.float32))
    decades = np.log10(np.linspace(40, 8040, len(spectrum)))
    curve = np.interp(decades, np.linspace(decades[0], decades[-1], 200), _wander(rng.integers(4, 24), 200, rng))
    return unit_power(fft.irfft(spectrum * 10 ** ((size_db * curve + tilt_db * decades) / 20), len(samples)))


def _hiss(rng: np.random.Generator) -> np.ndarray:
    noise = _coloured(rng.standard_normal(PIECE), rng.uniform(0, 8), rng.uniform(-22, 5), rng)
    return noise * 10 ** (rng.choice([0, 0, 2, 5]) * _wander(int(_log_uniform(3, 150, rng)), PIECE, rng) / 20)


def _buzz(pitch: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """A tone or a pulse train that follows `pitch`."""
    phase = 2 * np.pi * np.cumsum(pitch) / RATE
    return np.sin(phase) if rng.random() < 0.4 else _coloured(signal.sawtooth(phase), 9, rng.uniform(-10, 15), rng)


def _machine(rng: np.random.Generator) -> np.ndarray:
    pitch = _log_uniform(25, 600, rng) * np.exp(rng.choice([0, 0.01, 0.1]) * _wander(5, PIECE, rng))
    throb = 1 + rng.uniform(0, 0.9) * np.sin(2 * np.pi * _log_uniform(1, 50, rng) * TIME)
    return unit_power(_buzz(pitch, rng)) * _log_uniform(0.1, 3, rng) + _hiss(rng) * throb


def _scatter(event: Callable[[], np.ndarray], count: int, rng: np.random.Generator) -> np.ndarray:
    track = np.zeros(PIECE, np.float32)
    for start in rng.integers(PIECE - 2000, size=count):
        sound = unit_power(event())[: PIECE - start]
        track[start : start + len(sound)] += sound * _log_uniform(0.15, 1, rng)
    return track


def _clatter(rng: np.random.Generator) -> np.ndarray:
    def knock() -> np.ndarray:
        time = TIME[:6000]
        ring = np.sin(2 * np.pi * _log_uniform(80, 7500, rng, 5).astype(np.float32)[:, None] * time).sum(axis=0)
        thud = _coloured(rng.standard_normal(len(time)), 8, rng.uniform(-25, 10), rng)
        return sum(part * rng.random() * np.exp(-time / _log_uniform(0.003, 0.1, rng)) for part in (ring, thud))

    return _scatter(knock, int(_log_uniform(2, 30, rng)), rng)


def _calls(rng: np.random.Generator) -> np.ndarray:
    """Beeps, sirens, squeaks, whistles and swishes, about as long as words."""

    def call() -> np.ndarray:
        length = 2 * int(_log_uniform(400, 8000, rng))
        glide = np.exp(rng.choice([0, 0.1, 0.4]) * _wander(rng.integers(2, 8), length, rng))
        pitch = np.minimum(_log_uniform(300, 4000, rng) * glide, 7000)
        sound = _buzz(pitch, rng) if rng.random() < 0.75 else _coloured(rng.standard_normal(length), 9, -8, rng)
        return sound * signal.windows.tukey(length, rng.random())

    return _scatter(call, rng.integers(2, 8), rng)


def _made_up_room(rng: np.random.Generator) -> np.ndarray:
    time, seconds = TIME[:ROOM_SAMPLES], _log_uniform(0.12, 1.1, rng)
    low = _coloured(rng.standard_normal(ROOM_SAMPLES), 2, -12, rng) * np.exp(-6.9 * time / seconds)
    high = rng.standard_normal(ROOM_SAMPLES) * np.exp(-6.9 * time / (seconds * rng.uniform(0.4, 1)))
    response = (low * rng.random() + high) * (time > rng.uniform(0.001, 0.015))
    response[rng.integers(20, 700, 8)] += rng.normal(0, 8, 8)  # walls and tables nearby
    response *= 10 ** (rng.uniform(-10, 12) / 20) / np.linalg.norm(response)
    response[0] = 1
    return response


def make_rooms(data: Path, rng: np.random.Generator) -> np.ndarray:
    """(rooms, ROOM_SAMPLES): half measured, at other sizes and distances, and half made up."""
    measured, rooms = [read(file) for file in sorted((data / "rooms/train").iterdir())], []
    for index in range(320):
        response = soxr.resample(measured[index % len(measured)], RATE, RATE * rng.uniform(0.75, 1.25))
        response = np.pad(response, (0, ROOM_SAMPLES))[:ROOM_SAMPLES]
        response[60:] *= 10 ** (rng.uniform(-8, 2) / 20)
        rooms += [response, _made_up_room(rng)]
    return np.array([room / np.linalg.norm(room) for room in rooms], np.float32)


def _babble(shelves: list[Shelf], rooms: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    crowd = np.zeros(PIECE + ROOM_SAMPLES - 1, np.float32)
    for _ in range(int(_log_uniform(4, 24, rng))):
        talk = shelves[rng.integers(len(shelves))].samples
        start = rng.integers(len(talk) - len(crowd))
        crowd += unit_power(talk[start : start + len(crowd)]) * 10 ** (rng.normal(0, 2) / 20)
    crowd = signal.fftconvolve(crowd, rooms[rng.integers(len(rooms))], "valid") if rng.random() < 0.8 else crowd[:PIECE]
    extra = (_hiss, _clatter)[rng.integers(2)](rng)
    return _coloured(crowd, 2, rng.uniform(-6, 4), rng) + unit_power(extra) * _log_uniform(0.05, 0.7, rng)


def make_sounds(data: Path, talk: list[Shelf], rooms: np.ndarray, rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Each kind as (pieces, PIECE) float16 at unit power."""
    recorded = [read(file) for file in sorted((data / "sounds/train").glob("*/*"))]
    speeds = [soxr.resample(sound, RATE, RATE * _log_uniform(0.6, 1.6, rng), "LQ") for sound in recorded * 4]
    played = music.compose(60, rng)
    kinds = {
        "recorded": [np.resize(np.trim_zeros(sound.round(4)), PIECE) for sound in recorded + speeds],
        "music": played[: len(played) // PIECE * PIECE].reshape(-1, PIECE),
        "babble": [_babble(talk, rooms, rng) for _ in range(1200)],
        **{make.__name__[1:]: [make(rng) for _ in range(500)] for make in (_hiss, _machine, _clatter, _calls)},
    }
    return {
        kind: np.array([unit_power(piece) for piece in pieces if piece.std() > 1e-5], np.float16)
        for kind, pieces in kinds.items()
    }
