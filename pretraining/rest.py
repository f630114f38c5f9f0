"""When the upper blocks may rest, and the layers that then stand in for them."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression, Ridge

from pretraining import network
from pretraining.export import quantised
from pretraining.features import contrast
from tchmm.speech.encoder import Encoder

N_LOWER = 3  # blocks, which run at every step
LINGER = 2  # steps, as in the kernel
MISSED_SHARE = 0.01  # of the steps in which all blocks together hear speech


def _lingering(odds: np.ndarray) -> np.ndarray:
    """The greatest of each (scene, step)'s odds and those just before it."""
    padded = np.pad(odds, ((0, 0), (LINGER, 0)), constant_values=-np.inf)
    return np.lib.stride_tricks.sliding_window_view(padded, LINGER + 1, axis=1).max(axis=2)


@torch.inference_mode()
def fit(trained: network.Encoder, encoder: Encoder, scenes: list[np.ndarray]) -> dict[str, np.ndarray]:
    """`encoder` is the same as `trained`, and never rests."""
    inputs = contrast(np.array([scene.T for scene in scenes]), 0.75)
    lower, *upper = trained.rows(torch.tensor(inputs).float())[N_LOWER:]
    lower, early = network.normalised(lower).numpy(), network.LOOK_AHEAD
    spoken = np.array([encoder.speech_odds(features[:-early]) > 0 for features in encoder.of_powers(scenes)])
    heard, near = lower[:, early:], spoken | np.pad(spoken[:, 1:], ((0, 0), (0, 1)))  # so as to wake a step early
    waking = LogisticRegression(max_iter=300).fit(np.concatenate(heard), near.ravel())
    odds = _lingering(heard @ waking.coef_[0])
    least = np.quantile(odds[spoken], MISSED_SHARE)
    resting = np.pad(odds < least, ((0, 0), (early, 0)), constant_values=True)
    layers = [Ridge().fit(lower[resting], rows.numpy()[resting]) for rows in upper]
    weights, bias = np.array([layer.coef_ for layer in layers]), np.array([layer.intercept_ for layer in layers])
    return quantised("stand_in", weights, bias) | {"waking": np.append(waking.coef_, -least).astype(np.float32)}
