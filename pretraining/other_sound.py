"""What the encoder gives for any speech and for no speech, as Gaussian mixtures: a model, and no one's recordings."""

import numpy as np
from sklearn.cluster import MiniBatchKMeans

from pretraining.scenes import N_STEPS, Scenes
from tchmm.speech.encoder import Encoder

N_SCENES = 8000
SIZES = {"speech": 1024, "background": 128}


def _mixture(name: str, features: np.ndarray) -> dict[str, np.ndarray]:
    """All its Gaussians share one covariance, which is kept as a square root."""
    clusters = MiniBatchKMeans(SIZES[name], batch_size=4096, n_init=1, random_state=0).fit(features)
    variances, axes = np.linalg.eigh(np.cov(features - clusters.cluster_centers_[clusters.labels_], rowvar=False))
    return {
        f"{name}.counts": np.bincount(clusters.labels_, minlength=SIZES[name]).astype(np.int32),
        f"{name}.means": clusters.cluster_centers_.astype(np.float16),
        f"{name}.spread": (axes * np.sqrt(np.maximum(variances, 0))).T.astype(np.float16),
    }


def describe(encoder: Encoder, scenes: Scenes) -> dict[str, np.ndarray]:
    scenes.rng = np.random.default_rng(0)
    targets = np.zeros((N_STEPS, scenes.sources[0].targets.shape[1]))
    features = np.concatenate([encoder.of_powers([scenes.scene(targets).T])[0] for _ in range(N_SCENES)])
    spoken = np.concatenate([encoder.speech_odds(part) > 0 for part in np.array_split(features, 100)])
    return _mixture("speech", features[spoken]) | _mixture("background", features[~spoken])
