"""MFCC and LPC cepstra with deltas: the features of the paper's experiment."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats
from tchmm.audio.spectra import autocorrelation_analyser, mel_analyser
from tchmm.errors import InputError

FEATURES = ("mfcc", "lpcc")
NORMALISATIONS = ("mean", "level", "none")
N_BANDS = 26
SILENCE = np.float32(1e-20)


@lru_cache(maxsize=8)
def cosine_basis(n_bands: int, n_cepstra: int) -> Floats:
    """(n_bands, n_cepstra): the orthonormal DCT-II."""
    basis = np.cos(np.pi * (np.arange(n_bands)[:, None] + 0.5) * np.arange(n_cepstra) / n_bands) * (2 / n_bands) ** 0.5
    basis[:, 0] /= 2**0.5
    single: Floats = basis.astype(np.float32)
    return single


def mel_cepstra(samples: Floats, rate: int, n_cepstra: int, floor: float) -> Floats:
    powers = mel_analyser(rate, N_BANDS).powers(samples)
    powers += SILENCE + np.float32(floor) * powers.sum(axis=0).max(initial=0)
    cepstra: Floats = np.log(powers, out=powers).T @ cosine_basis(N_BANDS, n_cepstra)
    return cepstra


def lpc_cepstra(samples: Floats, rate: int, n_cepstra: int, floor: float) -> Floats:
    """Cepstra of an all-pole model, by Levinson-Durbin on all frames at once. The first is the log energy."""
    order = rate // 1000 + 2
    lags = autocorrelation_analyser(rate, order).powers(samples).astype(np.float64)
    energy = lags[0] * (1 + 1e-5) + SILENCE + N_BANDS * floor * lags.max(initial=0)
    predictor, error = np.zeros((max(order + 1, n_cepstra), lags.shape[1])), energy.copy()
    for i in range(1, order + 1):
        reflection = (lags[i] - (predictor[1:i] * lags[i - 1 : 0 : -1]).sum(axis=0)) / error
        predictor[1:i] -= reflection * predictor[i - 1 : 0 : -1]
        predictor[i] = reflection
        error *= 1 - reflection**2
    cepstra = predictor[:n_cepstra].copy()
    for n in range(2, n_cepstra):
        cepstra[n] += (np.arange(1, n) / n) @ (cepstra[1:n] * predictor[n - 1 : 0 : -1])
    cepstra[0] = np.log(energy)
    return cepstra.T.astype(np.float32)


def deltas(features: Floats) -> Floats:
    """The regression slope over two frames either side, repeating the frames at both ends."""
    padded = np.concatenate([features[:1], features[:1], features, features[-1:], features[-1:]])
    slope: Floats = (padded[3:-1] - padded[1:-3]) * np.float32(0.1) + (padded[4:] - padded[:-4]) * np.float32(0.2)
    return slope


@dataclass(frozen=True)
class Cepstra:
    """features: "mfcc" or "lpcc".
    n_cepstra: how many, the energy term included.
    n_deltas: 0, 1 (Δ) or 2 (Δ and ΔΔ).
    normalise: subtract each cepstrum's "mean" over the clip, only the energy term's peak ("level"), or "none".
    floor_db: a flat floor under each band, this far below the loudest frame. It hides what noise would cover anyway.
    """

    features: str = "mfcc"
    n_cepstra: int = 13
    n_deltas: int = 2
    normalise: str = "mean"
    floor_db: float = 40.0

    def __post_init__(self) -> None:
        checks.one_of(self.features, "features", FEATURES)
        checks.one_of(self.normalise, "normalise", NORMALISATIONS)
        checks.real_number(self.floor_db, "floor_db", 0, 120)
        if checks.whole_number(self.n_cepstra, "n_cepstra", 2) > N_BANDS:
            raise InputError(f"n_cepstra must be at most {N_BANDS}")
        if checks.whole_number(self.n_deltas, "n_deltas", 0) > 2:
            raise InputError("n_deltas must be 0, 1 or 2")

    @property
    def n_dimensions(self) -> int:
        return self.n_cepstra * (1 + self.n_deltas)

    def __call__(self, samples: Floats, rate: int) -> Floats:
        """(frames, n_dimensions) from mono float32 samples."""
        analyse = mel_cepstra if self.features == "mfcc" else lpc_cepstra
        cepstra = analyse(samples, rate, self.n_cepstra, 10 ** (-self.floor_db / 10))
        if self.normalise == "mean":
            cepstra -= cepstra.sum(axis=0) / max(len(cepstra), 1)
        elif self.normalise == "level":
            cepstra[:, 0] -= cepstra[:, 0].max(initial=-np.inf)
        parts = [cepstra]
        for _ in range(self.n_deltas):
            parts.append(deltas(parts[-1]))
        return np.concatenate(parts, axis=1)
