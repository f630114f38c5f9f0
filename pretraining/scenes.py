"""Three-second scenes that never repeat: a talker or none, a room, other sound, and a microphone."""

from typing import NamedTuple

import numpy as np
from scipy import fft

from pretraining import microphones
from pretraining.features import FRAMES_A_STEP, contrast
from pretraining.network import LOOK_AHEAD
from pretraining.shelf import FRAME, Shelf, frame_power
from pretraining.sounds import PIECE, ROOM_SAMPLES

N_STEPS = 96
N_FRAMES = N_STEPS * FRAMES_A_STEP
FFT_SIZE = 5 * 2**14
SILENT_SHARE, RUNNING_SHARE, ROOM_SHARE, QUIET_SHARE = 0.11, 0.4, 0.4, 0.22
BEHIND_SPEECH = {"babble": 0.33, "hiss": 0.2, "machine": 0.14, "recorded": 0.14, "music": 0.13, "clatter": 0.06}
ALONE = {"music": 0.4, "recorded": 0.3, "calls": 0.1, "clatter": 0.08, "babble": 0.08, "machine": 0.04}


class Source(NamedTuple):
    shelf: Shelf
    targets: np.ndarray  # (frames, N_TARGETS)
    utterances: np.ndarray  # those that may be drawn
    share: float


class Lesson(NamedTuple):
    inputs: np.ndarray  # (scenes, N_STEPS, N_INPUTS)
    targets: np.ndarray  # (scenes, N_STEPS, N_TARGETS); zero where no one speaks


class Scenes:
    def __init__(self, sources: list[Source], sounds: dict[str, np.ndarray], rooms: np.ndarray, seed: int) -> None:
        self.sources, self.sounds, self.rng = sources, sounds, np.random.default_rng(seed)
        self.rooms = fft.rfft(rooms, FFT_SIZE)
        self.voices = [microphones.other_voice(self.rng) for _ in range(1500)]
        self.shares = np.array([source.share for source in sources]) / sum(source.share for source in sources)
        self.powers = [frame_power(source.shelf.wave(0, len(source.targets))) for source in sources]
        assert PIECE + ROOM_SAMPLES <= FFT_SIZE

    def _talk(self, number: int, n_frames: int) -> np.ndarray:
        """The shelf's frame at each of the scene's, or -1: running talk, or word-sized cuts between pauses."""
        rng, (shelf, _, allowed, _), power = self.rng, self.sources[number], self.powers[number]
        frames, running = np.full(n_frames, -1), rng.random() < RUNNING_SHARE
        utterance = allowed[rng.integers(len(allowed))]
        own = np.searchsorted(shelf.voices, shelf.voices[utterance] + np.array([0, 1]))
        at = 0 if rng.random() < 0.3 else int(40 * rng.random() ** 1.5)

        def dip(first: int, stop: int) -> int:
            return first + int(power[first:stop].argmin())

        while at < n_frames:
            first, stop = shelf.bounds[utterance : utterance + 2]
            length = n_frames - at if running else rng.integers(16, 60)
            if stop - first > length + 25:
                start = rng.integers(first, stop - length - 24)
                first = dip(start, start + 12)
                stop = dip(first + length, first + length + 12)
            elif at == 0:  # as an editor trims a clip
                first += rng.integers(7)
            cut = np.arange(first, stop)[: n_frames - at]
            frames[at : at + len(cut)] = cut
            at += len(cut) + (rng.integers(8) if running else rng.integers(6, 45))
            utterance = rng.integers(*own)
        return frames

    def _sound(self, shares: dict[str, float], length: int) -> np.ndarray:
        rng = self.rng
        pieces = self.sounds[list(shares)[np.searchsorted(np.cumsum(list(shares.values())), rng.random() * 0.9999)]]
        start = rng.integers(PIECE - length + 1)
        return pieces[rng.integers(len(pieces)), start : start + length].astype(np.float32)

    def _in_room(self, samples: np.ndarray) -> np.ndarray:
        if self.rng.random() > ROOM_SHARE:
            return samples
        room = self.rooms[self.rng.integers(len(self.rooms))]
        return fft.irfft(fft.rfft(samples, FFT_SIZE) * room, FFT_SIZE)[: len(samples)]

    def _mixture(self, foreground: np.ndarray, level: float, quiet_share: float) -> np.ndarray:
        rng, length = self.rng, len(foreground)

        def below(decibels: float) -> np.float32:
            return np.float32(level * 10 ** (-decibels / 20))

        if rng.random() < 0.1:
            foreground = foreground + self._sound({"clatter": 0.5, "calls": 0.5}, length) * below(rng.uniform(0, 25))
        if rng.random() > quiet_share:
            return foreground + self._sound(BEHIND_SPEECH, length) * below(-5 + 30 * rng.random() ** 1.5)
        return foreground + self._sound({"hiss": 1}, length) * (below(rng.uniform(25, 65)) * (rng.random() < 0.85))

    def scene(self, targets: np.ndarray, dry: np.ndarray | None = None) -> np.ndarray:
        """Return (N_FRAMES, bands) powers. Fill in the targets, and the `dry` powers of the talker alone."""
        rng = self.rng
        hop, analyser = self.voices[rng.integers(len(self.voices))]
        n_frames = ((N_FRAMES - 1) * hop + microphones.WINDOW) // FRAME + 1
        if rng.random() < SILENT_SHARE:
            sound = self._sound(ALONE, n_frames * FRAME)
            if rng.random() < 0.4:  # out of silence and back, as a word is
                start = rng.integers(len(sound) // 2)
                sound[:start] = sound[start + rng.integers(4000, 30_000) :] = 0
            samples = self._mixture(self._in_room(sound), 1, 0.75)
        else:
            number = rng.choice(len(self.sources), p=self.shares)
            shelf, frames = self.sources[number].shelf, self._talk(number, n_frames)
            spoken = shelf.spoken[frames] & (frames >= 0)
            speech = shelf.samples.reshape(-1, FRAME)[frames] * ((frames >= 0) / 32768).astype(np.float32)[:, None]
            level = np.sqrt(self.powers[number][frames][spoken].sum() / max(spoken.sum(), 1)) + 1e-3
            samples = self._mixture(self._in_room(speech.ravel()), level, QUIET_SHARE)
            if dry is not None:
                dry[:] = analyser.powers(speech.ravel()).T[:N_FRAMES]
            centres = ((np.arange(N_STEPS) * FRAMES_A_STEP + 1) * hop + microphones.WINDOW // 2) // FRAME
            targets[:] = self.sources[number].targets[frames[centres]] * spoken[centres, None]
        powers = analyser.powers(microphones.transmit(samples, rng)).T[:N_FRAMES].copy()
        powers = microphones.colour(powers, rng)
        if rng.random() < 0.12:  # the recording ends, or starts after digital silence
            cut = rng.integers(N_STEPS // 2, N_STEPS - LOOK_AHEAD)
            lost = slice(cut, None) if rng.random() < 0.7 else slice(cut // 4)
            powers.reshape(N_STEPS, FRAMES_A_STEP, -1)[lost] = targets[lost] = 0
        return powers

    def lesson(self, n_scenes: int) -> Lesson:
        targets = np.zeros((n_scenes, N_STEPS, self.sources[0].targets.shape[1]), np.float16)
        return Lesson(contrast(np.array([self.scene(own) for own in targets])), targets)
