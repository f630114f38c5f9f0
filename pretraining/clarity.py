"""How little the room, the noise and the microphone have changed a step. A word heard clearly must fit better."""

import numpy as np

from tchmm.speech.encoder import WIDTH, Encoder

RIDGE = 10.0


def fit(encoder: Encoder, scenes: list[np.ndarray], dry: list[np.ndarray]) -> dict[str, np.ndarray]:
    """From a step's features and their sizes, predict their cosine with those of the talker alone."""
    heard, alone = (np.concatenate(encoder.of_powers(powers)) for powers in (scenes, dry))
    spoken = encoder.speech_odds(alone) > 2
    pair = [features[spoken, :WIDTH] - alone[spoken, :WIDTH].mean(axis=0) for features in (heard, alone)]
    cosines = np.prod(pair, axis=0).sum(axis=1) / np.linalg.norm(pair, axis=2).prod(axis=0)
    inputs = np.c_[heard[spoken], np.abs(heard[spoken]), np.ones(spoken.sum())]
    weights = np.linalg.solve(inputs.T @ inputs + RIDGE * np.eye(inputs.shape[1]), inputs.T @ cosines)
    return {"clarity": weights.astype(np.float32)}
