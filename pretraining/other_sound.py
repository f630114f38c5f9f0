"""What the encoder gives for any speech and for no speech, as Gaussian mixtures; and words by synthesisers.

They stand for other sound in each user's training, and hold no one's recordings.
"""

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from pretraining.shelf import MARGIN, RATE, Shelf
from tchmm.audio.bands import Bands
from tchmm.speech.bootstrap import class_means
from tchmm.speech.encoder import MEAN_LEVELS, N_BANDS, ROOT, WIDTH, Encoder, spread_of

SIZES = {"speech": 2048, "background": 256}
WORD_COUNTS = (1200, 400, 800)  # by Piper, Flite and eSpeak NG
N_BOOKS = 4
LONGEST_WORD = 45  # frames of a shelf


def _mixture(name: str, features: np.ndarray) -> dict[str, np.ndarray]:
    """All its Gaussians share one covariance, which is kept as a square root."""
    clusters = MiniBatchKMeans(SIZES[name], init="random", batch_size=8192, n_init=1, max_iter=6, random_state=0)
    parts = clusters.fit(features[:, :WIDTH]).labels_
    means = class_means(features, parts, SIZES[name])
    return {
        f"{name}.counts": np.bincount(parts, minlength=SIZES[name]).astype(np.int32),
        f"{name}.means": np.round(means * MEAN_LEVELS).astype(np.int8),
        f"{name}.spread": spread_of(features - means[parts]),
    }


def _words(generated: list[Shelf], rng: np.random.Generator) -> dict[str, np.ndarray]:
    """Every second frame of some generated words, as the sum of one entry from each codebook."""
    bands, words = Bands(RATE, RATE, N_BANDS), []
    for shelf, count in zip(generated, WORD_COUNTS, strict=True):
        lengths = np.diff(shelf.bounds) - 2 * MARGIN
        for index in rng.permutation(np.flatnonzero((lengths > 8) & (lengths < LONGEST_WORD)))[:count]:
            wave = shelf.wave(shelf.bounds[index] + MARGIN - 1, shelf.bounds[index + 1] - MARGIN + 1)
            words.append(bands.at_unit_power(bands.powers(wave)).T[::2] ** ROOT)
    left, books, codes = np.concatenate(words), [], []
    for _ in range(N_BOOKS):
        clusters = MiniBatchKMeans(256, batch_size=4096, n_init=1, random_state=0).fit(left)
        books.append(clusters.cluster_centers_)
        codes.append(clusters.labels_)
        left = left - books[-1][codes[-1]]
    return {
        "words.books": np.array(books, np.float16),
        "words.codes": np.array(codes, np.uint8).T.copy(),
        "words.lengths": np.array(list(map(len, words)), np.int16),
    }


def describe(encoder: Encoder, scenes: list[np.ndarray], generated: list[Shelf]) -> dict[str, np.ndarray]:
    features = np.concatenate(encoder.of_powers(scenes))
    spoken = np.concatenate([encoder.speech_odds(part) > 0 for part in np.array_split(features, 100)])
    arrays = _mixture("speech", features[spoken]) | _mixture("background", features[~spoken])
    return arrays | _words(generated, np.random.default_rng(0))
