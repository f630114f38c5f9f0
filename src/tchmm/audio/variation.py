"""Fresh versions of training takes: another pace, voice, microphone, room and noise. All on band powers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats, Ints
from tchmm.audio.bands import Bands, from_db
from tchmm.audio.noise_bank import NoiseBank, echoes

PACE = 0.25  # the most that the logarithm of a take's length changes
HURRY = 0.15  # the same logarithm, by which takes are shorter when joined
UNEVENNESS = 0.12  # of the pace within a take
WARP = 0.17  # the same as PACE, for frequency
BEND, FORMANTS = 0.04, (100, 500, 1500, 2800, 5000)  # how far the warp strays at each of these hertz
COLOUR_DB = 3.5  # the size of a microphone's curve
ROOM_SHARE, TELEPHONE_SHARE, GAIN_CONTROL_SHARE, TRIMMED_SHARE, UNPAUSED_SHARE = 0.3, 0.1, 0.15, 0.2, 0.75
MARGINS = (3, 40)  # frames around a scene's speech
JITTER_FRAMES = 4096


class Scenes(NamedTuple):
    powers: list[Floats]  # (bands, frames) each
    sources: list[Ints]  # the frame that each frame came from, among all takes end to end; -1 for none


class Variation:
    def __init__(self, bands: Bands, takes: Sequence[Floats], spans: Ints, bank: NoiseBank) -> None:
        """`takes`: band powers, of unit power over their (takes, 2) `spans` of speech."""
        self._bands, self._takes, self._spans, self._bank = bands, takes, spans, bank
        self._offsets = np.cumsum([0, *(take.shape[1] for take in takes)])
        loud = [
            np.flatnonzero(power >= power.max() / 500)
            for power in (bands.to_power @ take[:, a:b] for take, (a, b) in zip(takes, spans, strict=True))
        ]
        self._loud_spans = spans[:, :1] + np.array([(frames[0], frames[-1] + 1) for frames in loud])
        self._warps = bands.warps(WARP)
        self._bends = np.array([np.interp(bands.hertz, FORMANTS, knot) for knot in np.eye(len(FORMANTS))])
        # Speech and noise add as waves: their powers' sum flickers by a term in the root of their product.
        flicker = np.random.default_rng(0).standard_normal((bands.count, JITTER_FRAMES), np.float32)
        self._interference = flicker * bank.flicker_size * np.float32(2**0.5)

    def _timing(self, takes: Ints, sizes: Ints, rng: np.random.Generator) -> tuple[Ints, Ints, Bools]:
        """Each scene's length; and for each frame of all, its source and whether it is speech."""
        n, lasts = len(takes), sizes.cumsum() - 1
        tight = np.repeat(rng.random((n, 1)) < UNPAUSED_SHARE, 2, axis=1)
        tight[1:, 0] = tight[:-1, 1]
        tight[lasts - sizes + 1, 0] = tight[lasts, 1] = rng.random(len(sizes)) < TRIMMED_SHARE
        roomy = self._spans[takes] + rng.integers(*MARGINS, (n, 2)) * [-1, 1]
        first, stop = np.where(tight, self._loud_spans[takes] + rng.integers(-2, 3, (n, 2)) * [-1, 1], roomy).T
        pace = np.exp(np.repeat(rng.uniform(-PACE, PACE, len(sizes)) - HURRY * (sizes > 1), sizes))
        lengths = np.maximum((stop - first) * pace, 6).astype(np.intp)
        place = np.arange(lengths.sum()) - np.repeat(lengths.cumsum() - lengths, lengths)
        turns, sway = np.pi * rng.integers(1, 4, n), rng.uniform(-UNEVENNESS, UNEVENNESS, n)
        each = np.repeat([first + rng.random(n), stop - first, lengths, turns, sway], lengths, axis=1)
        share, own = place / each[2], np.repeat(takes, lengths)
        frames = np.floor(each[0] + each[1] * (share + np.sin(each[3] * share) * each[4] / each[3])).astype(np.intp)
        sources = np.where((frames >= 0) & (frames < np.diff(self._offsets)[own]), self._offsets[own] + frames, -1)
        spoken = (frames >= self._spans[own, 0]) & (frames < self._spans[own, 1])
        return np.add.reduceat(lengths, lasts - sizes + 1), sources, spoken

    def _frames(self, takes: Ints, sources: Ints) -> Floats:
        """(bands, sources) from these takes; -1 is silence."""
        used = np.unique(takes)
        frames = [self._takes[take] for take in used.tolist()]
        shifts = np.cumsum([0, *(own.shape[1] for own in frames[:-1])]) - self._offsets[used]
        places = np.where(sources < 0, -1, sources + shifts[self._offsets[used].searchsorted(sources, "right") - 1])
        chosen: Floats = np.hstack([*frames, np.zeros((self._bands.count, 1), np.float32)]).take(places, axis=1)
        return chosen

    def _voices(self, n: int, rng: np.random.Generator) -> Floats:
        """(n, bands, bands): other vocal tracts, through other microphones."""
        last = len(self._warps) - 1
        places = (
            rng.uniform(0, last, (n, 1)) + rng.normal(0, BEND / (2 * WARP) * last, (n, len(FORMANTS))) @ self._bends
        )
        warps = self._warps[np.rint(places).astype(np.intp).clip(0, last), np.arange(self._bands.count)]
        voices: Floats = warps * from_db(COLOUR_DB * self._bands.curves(rng, n).T)[:, :, None]
        return voices

    def _control_gain(self, powers: Floats, rng: np.random.Generator) -> None:
        """As a phone does: down at once for a loud sound, and slowly up again."""
        level = 10 * np.log10(self._bands.to_power @ powers + 1e-20)
        release = np.arange(len(level)) * 0.08 * 25 ** rng.random()
        powers *= from_db(
            np.minimum(level.max() + release - np.maximum.accumulate(level + release), rng.uniform(10, 35))
        )

    def draw(self, takes: Ints, sizes: Ints, snrs: Floats, rng: np.random.Generator) -> Scenes:
        """Scenes of `sizes` takes each, in a row, with or without pauses. An SNR of -inf leaves only noise."""
        bands, n = self._bands, len(sizes)
        lengths, sources, spoken = self._timing(takes, sizes, rng)
        starts = lengths.cumsum() - lengths
        parts = [slice(start, start + length) for start, length in zip(starts.tolist(), lengths.tolist(), strict=True)]
        sources[np.repeat(snrs == -np.inf, lengths)] = -1

        original = self._frames(takes, sources)
        speech = np.empty(original.shape, np.float32)
        for part, voice, room in zip(parts, self._voices(n, rng), rng.random(n) < ROOM_SHARE, strict=True):
            heard = np.matmul(voice, original[:, part], out=speech[:, part])
            if room:
                echo = echoes(heard, int(rng.integers(2, 12))) * self._bank.flicker(heard.shape[1], rng)
                heard += echo * from_db(rng.uniform(-12, 8))

        noise = self._bank.draw(lengths, rng)
        speech_power = np.add.reduceat((bands.to_power @ speech) * spoken, starts) + 1e-3
        speech_power /= np.maximum(np.add.reduceat(spoken, starts), 1)
        noise_power = np.add.reduceat(bands.to_power @ noise, starts) / lengths
        noise *= np.repeat((speech_power / noise_power * from_db(-np.maximum(snrs, -60))).astype(np.float32), lengths)

        cross = np.sqrt(speech * noise)
        cross *= self._interference.take(
            (np.arange(len(sources)) + rng.integers(JITTER_FRAMES)) % JITTER_FRAMES, axis=1
        )
        speech += noise
        cross += speech
        mixed = np.maximum(cross, np.multiply(speech, np.float32(0.1), out=speech), out=cross)
        scenes = [mixed[:, part].copy() for part in parts]
        for i in np.flatnonzero(rng.random(n) < TELEPHONE_SHARE):
            lost = (bands.hertz > rng.uniform(3300, 4200)) | (bands.hertz < rng.uniform(-200, 300))
            scenes[i][lost] *= from_db(-rng.uniform(30, 60))
        for i in np.flatnonzero(rng.random(n) < GAIN_CONTROL_SHARE):
            self._control_gain(scenes[i], rng)
        return Scenes(scenes, [sources[part] for part in parts])
