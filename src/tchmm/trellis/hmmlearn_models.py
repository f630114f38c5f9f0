"""A fitted model of hmmlearn's, decoded by this engine."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm import kernels
from tchmm.arrays import Floats, Ints
from tchmm.errors import InputError
from tchmm.trellis.paths import viterbi
from tchmm.trellis.sums import forward, posteriors

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

PIECE_VALUES = 1 << 16  # of a piece of frames, which stays in the cache through all its steps


def _covariances(model: Any, shape: tuple[int, ...]) -> Floats:
    """(states, mixed, D) variances or (states, mixed, D, D) matrices, from any of hmmlearn's eight layouts."""
    n_states, n_mixed, n_dimensions = shape
    # GaussianHMM's `covars_` is derived, and has the wrong shape for a fitted spherical model.
    given = np.asarray(model.covars_ if hasattr(model, "weights_") else model._covars_, np.float64)
    if model.covariance_type in ("spherical", "diag"):
        return np.broadcast_to(given.reshape(n_states, n_mixed, -1), shape)
    matrices = given.reshape(n_states if given.ndim > 2 else 1, -1, n_dimensions, n_dimensions)
    return np.broadcast_to(matrices, (*shape, n_dimensions))


class HmmlearnDecoder:
    """Get one from `tchmm.from_hmmlearn`. Its methods answer as the model's own do, in float64.

    X: (frames, D). lengths: the frames of each sequence in it. Other options are `viterbi`'s, such as `beam`.
    """

    def __init__(self, model: Any) -> None:
        means = np.asarray(model.means_, np.float64)
        means = means.reshape(len(means), -1, means.shape[-1])
        self._n_states, self._n_mixed, n_dimensions = means.shape
        covariances = _covariances(model, means.shape).swapaxes(0, 1)
        self._centre = means.mean(axis=(0, 1))
        means = (means - self._centre).swapaxes(0, 1).reshape(-1, n_dimensions)
        with np.errstate(divide="ignore"):
            self._graph = np.log(model.transmat_), np.log(model.startprob_)
            log_weights = np.log(getattr(model, "weights_", np.ones((self._n_states, 1)))).T.ravel()
        precisions: Floats
        if covariances.ndim == 3:
            precisions = np.eye(n_dimensions) / np.maximum(covariances.reshape(-1, 1, n_dimensions), 1e-300)
        else:
            precisions = np.linalg.inv(covariances.reshape(-1, n_dimensions, n_dimensions))
        # A log density is linear in x and in its products x[i] x[i + gap], of which a diagonal one has only squares.
        self._gaps = range(1 if covariances.ndim == 3 else n_dimensions)
        slopes = (precisions @ means[:, :, None])[:, :, 0]
        curvatures = [(-1 if gap else -0.5) * np.diagonal(precisions, gap, 1, 2) for gap in self._gaps]
        log_roots = np.log(np.diagonal(np.linalg.cholesky(precisions), 0, 1, 2) / np.sqrt(2 * np.pi))
        self._linear = np.hstack([slopes, *curvatures])
        self._bias = (log_weights + np.sum(log_roots - 0.5 * means * slopes, axis=1))[:, None]

    def _log_densities(self, frames: Floats, inputs: Floats) -> Floats:
        """(Gaussians, frames). With frames along the rows, NumPy's loops are long however few the dimensions are."""
        n = at = len(self._centre)
        np.subtract(frames.T, self._centre[:, None], out=inputs[:n])
        for gap in self._gaps:
            np.multiply(inputs[: n - gap], inputs[gap:n], out=inputs[at : at + n - gap])
            at += n - gap
        densities: Floats = self._linear @ inputs
        densities += self._bias
        return densities

    def log_emissions(self, X: ArrayLike) -> Floats:
        """(frames, states)."""
        frames = kernels.arrays.real_numbers(X, "X")
        if frames.ndim != 2 or frames.shape[1] != len(self._centre) or not len(frames):
            raise InputError(f"X has shape {frames.shape}; the model needs (frames, {len(self._centre)})")
        if not np.isfinite(frames).all():
            raise InputError("X holds NaN or infinity")
        scores = np.empty((len(frames), self._n_states))
        size = min(max(PIECE_VALUES // max(self._linear.shape), 64), len(frames))
        inputs = np.empty((self._linear.shape[1], size))
        for start in range(0, len(frames), size):
            densities = self._log_densities(frames[start : start + size], inputs[:, : len(frames) - start])
            if self._n_mixed > 1:
                mixed = densities.reshape(self._n_mixed, self._n_states, -1)
                peak = mixed.max(axis=0)
                mixed -= peak
                densities = np.log(np.exp(np.maximum(mixed, -50, out=mixed), out=mixed).sum(axis=0)) + peak
            scores[start : start + size] = densities.T
        return scores

    def _each(self, function: Any, X: ArrayLike, lengths: ArrayLike | None, options: dict[str, Any]) -> Iterator[Any]:
        scores = self.log_emissions(X)
        sizes = np.atleast_1d(len(scores) if lengths is None else lengths)
        if sizes.ndim != 1 or sizes.dtype.kind not in "iu" or sizes.sum() != len(scores) or sizes.min() < 1:
            raise InputError(f"lengths must be positive whole numbers that add up to the {len(scores)} frames of X")
        options = {"log_start": self._graph[1], "log_end": np.zeros(self._n_states), **options}
        for stop, size in zip(sizes.cumsum().tolist(), sizes.tolist(), strict=True):
            yield function(scores[stop - size : stop], self._graph[0], **options)

    def decode(self, X: ArrayLike, lengths: ArrayLike | None = None, **options: Any) -> tuple[float, Ints]:
        """The best paths' log probability, and their states end to end."""
        scores, paths, _ = zip(*self._each(viterbi, X, lengths, options), strict=True)
        return sum(scores), paths[0] if len(paths) == 1 else np.concatenate(paths)

    def predict(self, X: ArrayLike, lengths: ArrayLike | None = None, **options: Any) -> Ints:
        return self.decode(X, lengths, **options)[1]

    def score(self, X: ArrayLike, lengths: ArrayLike | None = None, **options: Any) -> float:
        return float(sum(found.score for found in self._each(forward, X, lengths, options)))

    def predict_proba(self, X: ArrayLike, lengths: ArrayLike | None = None, **options: Any) -> Floats:
        return np.concatenate([found.posteriors for found in self._each(posteriors, X, lengths, options)])


def from_hmmlearn(model: Any) -> HmmlearnDecoder:
    """Take a fitted `GaussianHMM` or `GMMHMM` with any kind of covariance: `from_hmmlearn(model).predict(X)`."""
    kinds = {kind.__name__ for kind in type(model).__mro__}
    if not kinds & {"GaussianHMM", "GMMHMM"}:
        raise InputError(f"{type(model).__name__} is no GaussianHMM or GMMHMM; pass its scores to tchmm.viterbi")
    if not all(hasattr(model, name) for name in ("means_", "transmat_", "startprob_")):
        raise InputError("the model is not fitted; call its fit first")
    if model.algorithm != "viterbi":
        raise InputError(f"the model decodes by {model.algorithm!r}; for that, take the argmax of predict_proba")
    try:
        return HmmlearnDecoder(model)
    except (AttributeError, ValueError) as error:  # LinAlgError is one
        raise InputError(f"the model's means, weights and covariances make no Gaussians ({error})") from error
