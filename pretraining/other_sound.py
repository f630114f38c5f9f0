"""What the encoder gives for any speech and for no speech, as Gaussian mixtures: a model, and no one's recordings."""

import numpy as np
from sklearn.cluster import MiniBatchKMeans
from sklearn.metrics import pairwise_distances_argmin

from pretraining.shelf import Shelf
from tchmm.speech.bootstrap import class_means
from tchmm.speech.encoder import MEAN_LEVELS, WIDTH, Encoder

SIZES = {"speech": 4096, "background": 256}
WORDS_A_SYNTHESISER = 1000
LONGEST_WORD = 55  # frames of a shelf


def _mixture(name: str, features: np.ndarray) -> dict[str, np.ndarray]:
    """All its Gaussians share one covariance, which is kept as a square root."""
    clusters = MiniBatchKMeans(SIZES[name], init="random", batch_size=8192, n_init=1, max_iter=6, random_state=0)
    parts = clusters.fit(features[:, :WIDTH]).labels_
    means = class_means(features, parts, SIZES[name])
    variances, axes = np.linalg.eigh(np.cov(features - means[parts], rowvar=False))
    return {
        f"{name}.counts": np.bincount(parts, minlength=SIZES[name]).astype(np.int32),
        f"{name}.means": np.round(means * MEAN_LEVELS).astype(np.int8),
        f"{name}.spread": (axes * np.sqrt(np.maximum(variances, 0))).T.astype(np.float16),
    }


def _words(encoder: Encoder, means: np.ndarray, generated: list[Shelf], rng: np.random.Generator) -> dict:
    """Generated words, as the Gaussian that is nearest at each step."""
    clips = []
    for shelf in generated:
        for index in rng.permutation(np.flatnonzero(np.diff(shelf.bounds) < LONGEST_WORD))[:WORDS_A_SYNTHESISER]:
            wave = np.pad(shelf.wave(*shelf.bounds[index : index + 2]), 3200)
            clips.append(wave + rng.standard_normal(len(wave), np.float32) * np.float32(10 ** rng.uniform(-4, -2)))
    words = [steps[slice(*encoder.spoken_span(steps, least_odds=-0.5))] for steps in encoder.of_samples(clips)]
    words = [word for word in words if len(word) > 4]
    parts = pairwise_distances_argmin(np.concatenate(words)[:, :WIDTH], means[:, :WIDTH] / np.float32(MEAN_LEVELS))
    return {"words.parts": parts.astype(np.int16), "words.lengths": np.array(list(map(len, words)), np.int16)}


def describe(encoder: Encoder, scenes: list[np.ndarray], generated: list[Shelf]) -> dict[str, np.ndarray]:
    features = np.concatenate(encoder.of_powers(scenes))
    spoken = np.concatenate([encoder.speech_odds(part) > 0 for part in np.array_split(features, 100)])
    arrays = _mixture("speech", features[spoken]) | _mixture("background", features[~spoken])
    return arrays | _words(encoder, arrays["speech.means"], generated, np.random.default_rng(0))
