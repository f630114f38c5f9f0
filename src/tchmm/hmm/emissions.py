"""The two kinds of emission, as Baum-Welch sees them: score a word's frames, gather its statistics, re-estimate."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.hmm.gaussians import floored_weights, from_moments, lbg

LOWEST_EXPONENT = np.float32(-40)  # keeps products of shares clear of denormal numbers, which are slow
CODEBOOK_SAMPLE = 64  # frames a codeword that LBG looks at; Baum-Welch then sees them all

Statistics = list[Floats]


class Emissions(Protocol):
    def score(self, word: int, frames: Floats) -> tuple[Floats, Callable[[Floats], Statistics]]:
        """(N, frames) log emissions of expanded frames, and what turns their occupancies into statistics."""

    def update(self, statistics: list[Statistics]) -> None:
        """Re-estimate from each word's summed statistics."""

    def tables(self) -> tuple[Floats, dict[str, Any]]:
        """The Gaussians' linear rows, and any other arguments of `WordModels`."""


def _relative_densities(log_densities: Floats) -> Floats:
    """Exponentiate in place, relative to the largest along the first axis, which is returned."""
    peak: Floats = log_densities.max(axis=0)
    log_densities -= peak
    np.exp(np.maximum(log_densities, LOWEST_EXPONENT, out=log_densities), out=log_densities)
    return peak


class Mixtures:
    """Each state has its own Gaussians. A word's are stored component by component: (M x N, D)."""

    def __init__(self, moments: list[Floats], floor: Floats) -> None:
        """`moments`: (M, N, 2 D + 1) for each word."""
        self.floor = floor
        self.gaussians = [from_moments(cells.reshape(-1, cells.shape[2]), floor) for cells in moments]
        self.weights = [floored_weights(cells[:, :, -1]) for cells in moments]

    def _rows(self, word: int) -> Floats:
        return self.gaussians[word].linear(np.log(self.weights[word]).ravel())

    def score(self, word: int, frames: Floats) -> tuple[Floats, Callable[[Floats], Statistics]]:
        densities = (self._rows(word) @ frames.T).reshape(*self.weights[word].shape, -1)
        peak = _relative_densities(densities)
        total = densities.sum(axis=0)

        def gather(occupancy: Floats) -> Statistics:
            np.multiply(densities, occupancy / total, out=densities)
            return [densities.reshape(-1, len(frames)) @ frames]

        return np.log(total) + peak, gather

    def update(self, statistics: list[Statistics]) -> None:
        for word, (moments,) in enumerate(statistics):
            self.gaussians[word] = from_moments(moments, self.floor, self.gaussians[word])
            self.weights[word] = floored_weights(moments[:, -1].reshape(self.weights[word].shape))

    def tables(self) -> tuple[Floats, dict[str, Any]]:
        most = max(len(weights) for weights in self.weights)
        tables = []
        for word, weights in enumerate(self.weights):
            # A word with fewer components repeats its own, sharing their weight, to fill the table.
            source = np.arange(most) % len(weights)
            rows = self._rows(word).reshape(*weights.shape, -1)[source]
            rows[:, :, -1] -= np.log(np.bincount(source)[source])[:, None]
            tables.append(rows.transpose(1, 0, 2).reshape(-1, rows.shape[2]))
        return np.concatenate(tables), {}


class SemiContinuous:
    """All states share one codebook of Gaussians, and each has its own weights: (codewords, N) for a word."""

    def __init__(self, frames: Floats, n_states: Ints, size: int, n_best: int, floor: Floats, seed: int) -> None:
        rng = np.random.default_rng(seed)
        sample = frames[rng.permutation(len(frames))[: CODEBOOK_SAMPLE * size]]
        self.floor, self.n_best = floor, min(n_best, size)
        self.codebook = from_moments(lbg(sample, size, rng), floor)
        self.weights = [np.full((size, n), 1 / size, np.float32) for n in n_states]

    def score(self, word: int, frames: Floats) -> tuple[Floats, Callable[[Floats], Statistics]]:
        weights = self.weights[word]
        densities = frames @ self.codebook.linear().T
        kept = densities >= np.partition(densities, -self.n_best, axis=1)[:, -self.n_best, None]
        peak = _relative_densities(densities.T)
        densities *= kept
        total = weights.T @ densities.T

        def gather(occupancy: Floats) -> Statistics:
            credit = (occupancy / total).T
            return [weights * (densities.T @ credit), (densities * (credit @ weights.T)).T @ frames]

        return np.log(total) + peak, gather

    def update(self, statistics: list[Statistics]) -> None:
        self.weights = [floored_weights(counts).astype(np.float32) for counts, _ in statistics]
        self.codebook = from_moments(np.sum([moments for _, moments in statistics], axis=0), self.floor, self.codebook)

    def tables(self) -> tuple[Floats, dict[str, Any]]:
        return self.codebook.linear(), {"codeword_weights": np.concatenate(self.weights, axis=1), "n_best": self.n_best}
