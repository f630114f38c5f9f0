"""Part a noisy take into its word and its noise, so that training can also hear the word in quiet."""

import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.bands import Bands

NOISY_DB = 25.0
GUARD_FRAMES = 8  # around the word, where its weak ends may lie
FEWEST_FRAMES = 15


def separate(bands: Bands, powers: Floats, span: slice) -> tuple[Floats, Floats | None]:
    """Band powers without their noise, and that noise; or as they are and None, if there is little of it."""
    noise = np.delete(powers, slice(max(span.start - GUARD_FRAMES, 0), span.stop + GUARD_FRAMES), axis=1)
    noise = noise[:, noise.any(axis=0)]
    if noise.shape[1] < FEWEST_FRAMES:
        return powers, None
    level = np.median(noise, axis=1, keepdims=True)
    if bands.to_power @ level[:, 0] * 10 ** (NOISY_DB / 10) < (bands.to_power @ powers[:, span]).mean():
        return powers, None
    padded = np.pad(powers, ((0, 0), (1, 1)), "edge")
    smooth = (padded[:, :-2] + powers + padded[:, 2:]) / 3
    kept = np.maximum(1 - 2 * level / (smooth + np.float32(1e-30)), np.float32(0.03))
    kept[:, : max(span.start - 2, 0)] = kept[:, span.stop + 2 :] = 0.001
    return powers * kept, noise
