"""The encoder's inputs, in plain NumPy. They look no further ahead than their own step, and ignore the gain."""

import numpy as np

from tchmm.speech.encoder import FRAMES_A_STEP, N_BANDS

N_INPUTS = (FRAMES_A_STEP + 1) * N_BANDS
COMPRESSION = 0.15  # a root, in place of the logarithm, plays down the valleys that noise fills
LEVEL_DECAY = 0.98  # a step: 20 dB a second
FLOOR_FALL, FLOOR_RISE = 0.3, 0.015  # shares of the gap that a step closes


def contrast(powers: np.ndarray, first_floor: float = 1.0) -> np.ndarray:
    """(clips, frames, bands) mel powers to (clips, steps, N_INPUTS).

    A step has each of its frames above the noise floor, and then their mean, all against the recent peak level.
    The floor starts at `first_floor` times the first step; the kernel's is 0.75.
    """
    frames = (powers**COMPRESSION).reshape(len(powers), -1, FRAMES_A_STEP, N_BANDS)
    means = frames.mean(axis=2)
    floors, levels = first_floor * means, np.maximum(means.mean(axis=2), 1e-6)
    floors[:, 0] += FLOOR_RISE * (means[:, 0] - floors[:, 0])
    for step in range(1, means.shape[1]):
        gap = means[:, step] - floors[:, step - 1]
        floors[:, step] = floors[:, step - 1] + np.minimum(FLOOR_FALL * gap, FLOOR_RISE * gap)
        levels[:, step] = np.maximum(levels[:, step], LEVEL_DECAY * levels[:, step - 1])
    rows = np.concatenate([np.maximum(frames - floors[:, :, None], 0), means[:, :, None]], axis=2)
    return rows.reshape(*levels.shape, N_INPUTS) / levels[:, :, None]
