"""Diagonal Gaussians over standardised features, and the LBG clustering that starts them."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints

WEIGHT_FLOOR = 1e-3  # of an even share


def expand(frames: Floats) -> Floats:
    """(frames, 2 D + 1) rows of (z, z², 1). Log densities are linear in them, and their sums are the moments."""
    return np.concatenate([frames, frames * frames, np.ones((len(frames), 1), frames.dtype)], axis=1)


class Gaussians(NamedTuple):
    means: Floats  # (G, D)
    variances: Floats

    def linear(self, log_weights: Floats | float = 0.0) -> Floats:
        """(G, 2 D + 1) rows whose product with `expand(z)` is log weight + log density."""
        constant = log_weights - 0.5 * (self.means**2 / self.variances + np.log(2 * np.pi * self.variances)).sum(axis=1)
        return np.column_stack([self.means / self.variances, -0.5 / self.variances, constant]).astype(np.float32)


def from_moments(moments: Floats, floor: Floats, previous: Gaussians | None = None) -> Gaussians:
    """The most likely Gaussians with variances of at least `floor`. One that has no frames stays as it was."""
    n_dimensions = moments.shape[1] // 2
    counts = moments[:, -1:].astype(np.float64)
    averages = moments / np.maximum(counts, 1e-6)
    means = averages[:, :n_dimensions]
    variances = np.maximum(averages[:, n_dimensions:-1] - means**2, floor)
    fallback = previous or Gaussians(np.zeros(1), np.ones(1))
    used = counts > 1e-3
    return Gaussians(np.where(used, means, fallback.means), np.where(used, variances, fallback.variances))


def floored_weights(counts: Floats) -> Floats:
    """Shares along the first axis, none of them zero."""
    shares = np.maximum(counts / np.maximum(counts.sum(axis=0), 1e-30), WEIGHT_FLOOR / len(counts))
    weights: Floats = shares / shares.sum(axis=0)
    return weights


def sum_by_label(rows: Floats, labels: Ints, n_labels: int) -> Floats:
    members = np.zeros((n_labels, len(rows)), rows.dtype)
    members[labels, np.arange(len(rows))] = 1
    sums: Floats = members @ rows
    return sums


def nearest(points: Floats, centres: Floats) -> Ints:
    closeness = points @ centres.T
    closeness -= 0.5 * (centres * centres).sum(axis=1)
    labels: Ints = closeness.argmax(axis=1)
    return labels


def lbg(expanded: Floats, size: int, rng: np.random.Generator, n_rounds: int = 4) -> Floats:
    """Linde-Buzo-Gray: split the cells with the most distortion and settle them, until there are `size`.

    Takes rows from `expand`, and returns each cell's moments.
    """
    n_dimensions = expanded.shape[1] // 2
    points = np.ascontiguousarray(expanded[:, :n_dimensions])
    moments: Floats = expanded.sum(axis=0, keepdims=True)
    while len(moments) < size:
        means, variances = from_moments(moments, np.zeros(1))
        worst = np.argsort(-variances.sum(axis=1) * moments[:, -1], kind="stable")[: size - len(moments)]
        nudge = 0.2 * np.sqrt(variances[worst]) * rng.standard_normal((len(worst), n_dimensions))
        centres = np.concatenate([means, means[worst] + nudge]).astype(points.dtype)
        centres[worst] -= nudge
        for _ in range(n_rounds):
            moments = sum_by_label(expanded, nearest(points, centres), len(centres))
            counts = moments[:, -1:]
            np.divide(moments[:, :n_dimensions], counts, out=centres, where=counts > 0)
    return moments
