"""Utterances of many voices, trimmed and end to end, with the frames in which someone speaks."""

from collections.abc import Iterable
from typing import NamedTuple

import numpy as np
from scipy import ndimage

RATE = 16_000
FRAME = 320  # samples: the teacher's step
MARGIN = 5  # frames kept to either side of the speech
DEPTH_DB, ABOVE_FLOOR_DB, LEAST_DEPTH_DB = 35, 12, 20
SHORTEST_SOUND, LONGEST_CLOSURE = 3, 7  # frames


class Shelf(NamedTuple):
    samples: np.ndarray  # int16, FRAME a frame
    spoken: np.ndarray  # (frames,) bool
    bounds: np.ndarray  # (utterances + 1,) frames
    voices: np.ndarray  # (utterances,) ascending

    def wave(self, first: int, stop: int) -> np.ndarray:
        return self.samples[first * FRAME : stop * FRAME] * np.float32(1 / 32768)


def frame_power(samples: np.ndarray) -> np.ndarray:
    return samples.reshape(-1, FRAME).var(axis=1)


def find_speech(samples: np.ndarray) -> np.ndarray:
    """Which frames of a quiet recording are speech. Weak fricatives show only in the differenced signal."""
    spoken = np.zeros(len(samples) // FRAME, bool)
    for signal in (samples, np.diff(samples, prepend=samples[0])):
        level = 10 * np.log10(frame_power(signal) + 1e-12)
        least = max(level.max() - DEPTH_DB, np.quantile(level, 0.1) + ABOVE_FLOOR_DB)
        spoken |= level > min(least, level.max() - LEAST_DEPTH_DB)
    spoken = ndimage.binary_opening(spoken, np.ones(SHORTEST_SOUND))
    return spoken | ndimage.binary_closing(spoken, np.ones(LONGEST_CLOSURE))


def shelve(voices: Iterable[Iterable[np.ndarray]]) -> Shelf:
    """Each voice is some utterances at `RATE`."""
    waves, flags, owners = [], [], []
    for voice, utterances in enumerate(voices):
        for samples in utterances:
            samples = np.pad(samples, (MARGIN * FRAME, MARGIN * FRAME + -len(samples) % FRAME))
            if not samples.any():
                continue
            spoken = np.pad(find_speech(samples[MARGIN * FRAME : -MARGIN * FRAME]), MARGIN)
            if not spoken.any():
                continue
            first, stop = np.flatnonzero(spoken)[[0, -1]] + [-MARGIN, MARGIN + 1]
            kept = samples[first * FRAME : stop * FRAME]
            waves.append((kept * (16_000 / np.abs(kept).max())).astype(np.int16))
            flags.append(spoken[first:stop])
            owners.append(voice)
    return Shelf(np.concatenate(waves), np.concatenate(flags), np.cumsum([0, *map(len, flags)]), np.array(owners))
