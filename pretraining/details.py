"""What the lower blocks know and the top one has dropped. With many takes, it tells close words apart."""

import numpy as np

from pretraining.export import quantised
from tchmm.speech.encoder import N_DETAILS, WIDTH, Encoder

SOURCES = ((1, 2), (3, 4), (5, 0))  # the block that reads each, and its delay in steps
SPREAD = 0.5  # of each detail: a little less than that of the other features


def _layer(weights: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    layer = quantised("detail", weights.astype(np.float32), bias.astype(np.float32))
    return {**layer, "sources": np.array(SOURCES, np.int8)}


def principal(arrays: dict[str, np.ndarray], scenes: list[np.ndarray]) -> dict[str, np.ndarray]:
    """The layer that gives the principal components, in speech, of what the top block does not predict."""
    picks = np.split(np.eye(len(SOURCES) * WIDTH), len(SOURCES) * WIDTH // N_DETAILS)
    probes = [Encoder(arrays | _layer(pick, np.zeros(N_DETAILS))) for pick in picks]
    heard = [np.concatenate(probe.of_powers(scenes)) for probe in probes]
    spoken = probes[0].speech_odds(heard[0]) > 0
    top, lower = heard[0][spoken, :WIDTH], np.hstack([features[spoken, WIDTH:] for features in heard])
    top = top - top.mean(axis=0)
    left = lower - top @ np.linalg.solve(top.T @ top, top.T @ lower)
    axes = np.linalg.eigh(np.cov(left, rowvar=False))[1][:, -N_DETAILS:]
    axes *= SPREAD / (lower @ axes).std(axis=0)
    return _layer(axes.T, -lower.mean(axis=0) @ axes)
