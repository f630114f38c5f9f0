"""Made-up noise for training, as band powers: hiss of any colour, hum, clatter, and babble from the training speech."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands, from_db

PIECE_FRAMES = 400
N_PIECES = 500
BABBLE_SHARE = 0.55
ECHO_FRAMES, ECHO_BLOCK = 40, 128
TALK_FRAMES = 20_000


@lru_cache(maxsize=16)
def _spreading(decay_frames: int) -> Floats:
    delay = np.arange(ECHO_BLOCK) - np.arange(-ECHO_FRAMES, ECHO_BLOCK)[:, None]
    shares = np.exp(-np.abs(delay) / decay_frames) / decay_frames * ((delay > 0) & (delay <= ECHO_FRAMES))
    matrix: Floats = shares.astype(np.float32)
    return matrix


def echoes(powers: Floats, decay_frames: int) -> Floats:
    """What a room adds: each frame's power spread over the following ones, with about the same total."""
    spread, matrix = np.empty_like(powers), _spreading(decay_frames)
    for start in range(0, powers.shape[1], ECHO_BLOCK):
        n, n_before = min(powers.shape[1] - start, ECHO_BLOCK), min(start, ECHO_FRAMES)
        spread[:, start : start + n] = (
            powers[:, start - n_before : start + n] @ matrix[ECHO_FRAMES - n_before : ECHO_FRAMES + n, :n]
        )
    return spread


def lone_sound(bands: Bands, rng: np.random.Generator) -> Floats:
    """A beep, chord, buzz, knock or rush, as loud and about as long as a word."""
    time = np.arange(int(rng.uniform(0.08, 0.6) * bands.rate)) / bands.rate
    if rng.random() < 0.6:
        pitch = np.exp(rng.uniform(np.log(150), np.log(bands.rate / 4)))
        glide = time + rng.choice([0, 0, 1]) * rng.uniform(-0.7, 0.7) * time**2
        ratios = [np.ones(1), rng.uniform(1, 2, 2), np.arange(1, 8, 2)][int(rng.integers(3))]
        wave, colour = (np.sin(2 * np.pi * pitch * glide[:, None] * ratios) / ratios).sum(axis=1), from_db(0)
    else:
        wave, colour = rng.standard_normal(len(time)), from_db(9 * bands.curves(rng, 1, 12))
    wave *= np.exp(-time * rng.choice([0, 1]) * rng.uniform(3, 30))
    return bands.at_unit_power(bands.powers(np.pad(wave, bands.rate // 50).astype(np.float32)) * colour)


class NoiseBank:
    def __init__(
        self, bands: Bands, speech: Sequence[Floats], recorded: Sequence[Floats], rng: np.random.Generator
    ) -> None:
        """`speech` and the user's `recorded` noise are band powers."""
        self._bands, self._rng, self._recorded = bands, rng, recorded
        self._white = bands.powers(rng.standard_normal(40 * bands.rate, np.float32))
        self._flicker = self._white / self._white.mean(axis=1, keepdims=True)
        self.flicker_size: Floats = self._flicker.std(axis=1, keepdims=True)
        self._talk = self._talker(speech)
        self._pieces = np.concatenate([self._piece() for _ in range(N_PIECES)], axis=1)

    def draw(self, lengths: Ints, rng: np.random.Generator) -> Floats:
        """A noise of each length, end to end."""
        n = len(lengths)
        firsts = rng.integers(N_PIECES, size=n) * PIECE_FRAMES
        place = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        place += np.repeat(rng.integers(np.maximum(PIECE_FRAMES - lengths, 1)), lengths)
        noise: Floats = self._pieces.take(np.repeat(firsts, lengths) + place % PIECE_FRAMES, axis=1)
        noise *= np.repeat(from_db(1.5 * self._bands.curves(rng, n)), lengths, axis=1)
        return noise

    def flicker(self, n_frames: int, rng: np.random.Generator) -> Floats:
        """How the powers of any steady noise vary about a mean of 1."""
        frames = np.arange(n_frames) + rng.integers(self._flicker.shape[1])
        flicker: Floats = self._flicker.take(frames, axis=1, mode="wrap")
        return flicker

    def _cut(self, powers: Floats) -> Floats:
        start = self._rng.integers(max(powers.shape[1] - PIECE_FRAMES, 1))
        return powers.take(np.arange(start, start + PIECE_FRAMES), axis=1, mode="wrap")

    def _talker(self, speech: Sequence[Floats]) -> Floats:
        rng, warps = self._rng, self._bands.warps(0.15)
        talk, position = np.zeros((self._bands.count, TALK_FRAMES + PIECE_FRAMES), np.float32), 0
        while position < TALK_FRAMES:
            word = speech[int(rng.integers(len(speech)))][:, :PIECE_FRAMES][:, :: rng.choice([-1, 1])]
            talk[:, position : position + word.shape[1]] += rng.choice(warps) @ word * from_db(3 * rng.normal())
            position += int(word.shape[1] * rng.uniform(0.5, 1)) + 1
        return talk[:, :TALK_FRAMES]

    def _drift(self, slowest: int) -> Floats:
        knots = np.arange(0, PIECE_FRAMES + slowest, self._rng.integers(3, slowest))
        return np.interp(np.arange(PIECE_FRAMES), knots, self._rng.standard_normal(len(knots)))

    def _hiss(self) -> Floats:
        rng, bands = self._rng, self._bands
        colour = rng.uniform(-22, 2) * np.log10(bands.hertz / 1000 + 0.05) + rng.normal(
            0, rng.uniform(0, 2.5), bands.count
        )
        decibels = colour[:, None] + 4 * bands.curves(rng)
        if rng.random() < 0.5:
            decibels = (
                decibels + self._drift(40) * rng.uniform(0, 4) + self._drift(30) * bands.curves(rng) * rng.uniform(0, 2)
            )
        return bands.at_unit_power(self._cut(self._white) * from_db(decibels))

    def _babble(self) -> Floats:
        rng = self._rng
        voices: Floats = np.sum([self._cut(self._talk) for _ in range(rng.integers(3, 14))], axis=0)
        if rng.random() < 0.7:
            voices = voices + echoes(voices, int(rng.integers(2, 13))) * self._cut(self._flicker) * from_db(
                rng.uniform(-3, 12)
            )
        voices = self._bands.at_unit_power(voices * from_db(3 * self._bands.curves(rng)))
        return voices + self._hiss() * from_db(rng.uniform(-25, 0))

    def _piece(self) -> Floats:
        rng, bands = self._rng, self._bands
        if self._recorded and rng.random() < 0.4:
            own = bands.at_unit_power(self._cut(self._recorded[int(rng.integers(len(self._recorded)))]))
            return bands.at_unit_power(own + self._hiss() * from_db(-40))
        noise = self._babble() if rng.random() < BABBLE_SHARE else self._hiss()
        for _ in range(rng.integers(1, 13) if rng.random() < 0.3 else 0):  # knocks
            start = rng.integers(PIECE_FRAMES - 40)
            colour = self._white[:, start, None] * from_db(
                6 * bands.curves(rng, 1, 12) + rng.normal(0, 3, (bands.count, 1))
            )
            fading = from_db(rng.uniform(-12, 8) - np.arange(40) * 4.3 / rng.uniform(0.5, 6))
            noise[:, start : start + 40] += bands.at_unit_power(colour) * fading
        for _ in range(rng.integers(1, 4) if rng.random() < 0.2 else 0):  # steady tones
            band = rng.integers(bands.count - 1)
            noise[band : band + 2] += rng.random((2, 1)) / bands.to_power[band] * from_db(rng.uniform(-20, -2))
        return bands.at_unit_power(noise)
