"""Fresh versions of training takes: another pace, voice, microphone, room and noise. All on band powers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands, from_db
from tchmm.audio.noise_bank import N_PIECES, PIECE_FRAMES, NoiseBank, echoes

PACE = 0.22  # the most that the logarithm of a take's length changes
UNEVENNESS = 0.1  # of the pace within a take
WARP = 0.14  # the same as PACE, for frequency
COLOUR_DB = 3.5  # the size of a microphone's curve
ROOM_SHARE = 0.2
TELEPHONE_SHARE = 0.1
JITTER_FRAMES = 4096


class Versions(NamedTuple):
    powers: Floats  # (bands, frames): the clips end to end
    starts: Ints  # even
    lengths: Ints  # even; silence may follow a clip
    sources: Ints  # (frames,): the frame that each came from, among all takes end to end; -1 for none

    def clips(self) -> list[Floats]:
        return [self.powers[:, a : a + n].copy() for a, n in zip(self.starts, self.lengths, strict=True)]


class Variation:
    def __init__(self, bands: Bands, takes: Sequence[Floats], spans: Ints, bank: NoiseBank) -> None:
        """`takes`: band powers, of unit power over their (takes, 2) `spans` of speech."""
        self._bands, self._spans, self._bank = bands, spans, bank
        self._offsets = np.cumsum([0, *(take.shape[1] for take in takes)])
        self._frames = np.zeros((self._offsets[-1] + 1, bands.count), np.float32)  # the last stays silent
        np.concatenate([take.T for take in takes], out=self._frames[:-1])
        loud = [
            np.flatnonzero(power >= power.max() / 500)
            for power in (bands.to_power @ take[:, a:b] for take, (a, b) in zip(takes, spans, strict=True))
        ]
        self._loud_spans = spans[:, :1] + np.array([(frames[0], frames[-1] + 1) for frames in loud])
        self._warps = bands.warps(WARP)
        # Speech and noise add as waves: their powers' sum flickers by a term in the root of their product.
        flicker = np.random.default_rng(0).standard_normal((bands.count, JITTER_FRAMES), np.float32)
        self._interference = flicker * bank.flicker_size * np.float32(2**0.5)

    def _timing(
        self, takes: Ints, rng: np.random.Generator, margins: tuple[int, int], trimmed_share: float
    ) -> tuple[Ints, Ints, Ints, Ints]:
        """Each clip's frames with and without the silence after it, and each frame's place in its clip and take."""
        n = len(takes)
        roomy = self._spans[takes] + rng.integers(*margins, (n, 2)) * [-1, 1]
        trimmed = self._loud_spans[takes] + rng.integers(-1, 3, (n, 2)) * [-1, 1]
        first, stop = np.where(rng.random((n, 1)) < trimmed_share, trimmed, roomy).T
        lengths = np.maximum((stop - first) * np.exp(rng.uniform(-PACE, PACE, n)) // 2 * 2, 4).astype(np.intp)
        padded = lengths + 2 * np.maximum(rng.integers(-5, 8, n), 0)
        place = np.arange(padded.sum()) - np.repeat(padded.cumsum() - padded, padded)
        each = np.repeat(
            [
                first + rng.random(n),
                stop - first,
                lengths,
                np.pi * rng.integers(1, 4, n),
                rng.uniform(-UNEVENNESS, UNEVENNESS, n),
            ],
            padded,
            axis=1,
        )
        share = place / each[2]
        frames = np.floor(each[0] + each[1] * (share + np.sin(each[3] * share) * each[4] / each[3])).astype(np.intp)
        return lengths, padded, place, frames

    def draw(
        self, takes: Ints, snrs: Floats, rng: np.random.Generator, margins: tuple[int, int], trimmed_share: float
    ) -> Versions:
        """One version of each take, with `margins` (least, most) frames around it, or trimmed as an editor would.

        An SNR of -inf leaves only noise.
        """
        bands, n = self._bands, len(takes)
        lengths, padded, place, frames = self._timing(takes, rng, margins, trimmed_share)
        starts, clip = padded.cumsum() - padded, np.repeat(np.arange(n), padded)
        inside = place < lengths[clip]
        spoken = inside & (frames >= 0) & (frames < np.diff(self._offsets)[takes][clip]) & (snrs > -np.inf)[clip]
        sources = np.where(spoken, self._offsets[takes][clip] + frames, -1)

        original = self._frames.take(sources, axis=0).T
        voices = (
            self._warps[rng.integers(len(self._warps), size=n)]
            * from_db(COLOUR_DB * bands.curves(rng, n).T)[:, :, None]
        )
        speech = np.empty(original.shape, np.float32)
        for start, stop, voice, room in zip(
            starts.tolist(), padded.cumsum().tolist(), voices, rng.random(n) < ROOM_SHARE, strict=True
        ):
            part = np.matmul(voice, original[:, start:stop], out=speech[:, start:stop])
            if room:
                part += echoes(part, int(rng.integers(2, 10))) * from_db(rng.uniform(-15, 0))

        offsets = rng.integers(N_PIECES, size=n) * PIECE_FRAMES + rng.integers(np.maximum(PIECE_FRAMES - lengths, 1))
        noise = self._bank.pieces.take(offsets[clip] + place % PIECE_FRAMES, axis=1, mode="clip")
        noise *= np.repeat(from_db(1.5 * bands.curves(rng, n)), padded, axis=1)
        in_word = spoken & (frames >= self._spans[takes, 0][clip]) & (frames < self._spans[takes, 1][clip])
        speech_power = np.add.reduceat((bands.to_power @ speech) * in_word, starts) + 1e-3
        speech_power /= np.maximum(np.add.reduceat(in_word, starts), 1)
        noise_power = np.add.reduceat(bands.to_power @ noise, starts) / padded
        noise *= (speech_power / noise_power * from_db(-np.maximum(snrs, -60))).astype(np.float32)[clip]

        cross = np.sqrt(speech * noise)
        cross *= self._interference.take((np.arange(len(clip)) + rng.integers(JITTER_FRAMES)) % JITTER_FRAMES, axis=1)
        speech += noise
        cross += speech
        mixed = np.maximum(cross, np.multiply(speech, np.float32(0.1), out=speech), out=cross)
        for i in np.flatnonzero(rng.random(n) < TELEPHONE_SHARE):  # a telephone line
            lost = (bands.hertz > rng.uniform(3300, 4200)) | (bands.hertz < rng.uniform(-200, 300))
            mixed[lost, starts[i] : starts[i] + lengths[i]] *= from_db(-rng.uniform(30, 80))
        return Versions(mixed, starts, lengths, sources)
