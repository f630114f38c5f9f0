"""A linear classifier on local shapes, counted in the states of one HMM that all classes share.

A frame of few dimensions says little alone. Filters at many scales describe the series around it, and the share of a
state's frames at which a filter exceeds a level says how often that shape occurs there.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from sklearn.linear_model import RidgeCV

from tchmm import kernels
from tchmm.arrays import Floats, Ints
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import WordModels, stretch
from tchmm.parallel import map_threads, pieces

N_STATES = 4
SPANS = np.array([(0, 4), (0, 2), (2, 4), (0, 1), (1, 2), (2, 3), (3, 4)], np.intp)  # of states: all, halves, each
ALPHA = -0.25  # narrow slots keep a state on the same part of every class
N_TAPS, N_LEVELS = 8, 4  # as the kernel has them
# The cosines of a DCT. Each comes twice, to fill the kernel's 16 columns, and so has twice the levels.
FILTERS = np.cos(np.pi / N_TAPS * np.outer(np.arange(N_TAPS) + 0.5, np.arange(16) // 2)).astype(np.float32)
LEVEL_SAMPLE = 1024  # frames whose responses give the levels
ROUNDING = 1e-5  # lifts a level clear of responses that equal it but for rounding, as on a flat stretch
PENALTIES = (0.03, 0.1, 0.3, 1.0, 3.0)  # against features of mean square length 1
MOST_EXAMPLES, MOST_VALUES = 2048, 25_000_000  # bound the ridge's time, which is cubic, and its memory
PIECE_VALUES = 1 << 18  # shares held at a time, which should fit the second-level cache


class Shapes(NamedTuple):
    """What turns sequences into vectors of one length."""

    model: WordModels  # one word, trained on all classes
    dilations: Ints
    levels: Floats  # (D, dilations, N_LEVELS, filters)

    def align(self, sequences: Sequence[Floats]) -> tuple[list[Floats], Ints]:
        """The sequences, stretched if they are shorter than the model, and their frames in each state."""
        stretched = [stretch(sequence, N_STATES) for sequence in sequences]
        return stretched, self.model.trace(stretched, ALPHA).durations

    def shares(self, sequences: Sequence[Floats], durations: Ints) -> Floats:
        """(sequences, spans, levels of all filters)."""
        frames = _standardised(sequences, self.model)
        shares = kernels.levels.shares_above(frames, durations, SPANS, FILTERS, self.dilations, self.levels)
        return shares.reshape(len(sequences), len(SPANS), -1)


class Pooling(NamedTuple):
    shapes: Shapes
    weights: Floats  # (classes, spans, levels of all filters)
    bias: Floats

    def scores(self, sequences: Sequence[Floats], n_jobs: int | None = 1) -> Floats:
        """(sequences, classes): near 1 for a sequence's own class, and near 0 for the others."""
        stretched, durations = self.shapes.align(sequences)
        scores = np.empty((len(sequences), len(self.bias)))

        def score(piece: Sequence[int]) -> None:
            own = slice(piece[0], piece[-1] + 1)
            # Unlike BLAS, einsum starts no threads, and sums a row in one order whatever its batch.
            scores[own] = np.einsum("nsf,csf->nc", self.shapes.shares(stretched[own], durations[own]), self.weights)

        map_threads(score, list(pieces(range(len(sequences)), PIECE_VALUES // self.weights[0].size + 1)), n_jobs)
        scores += self.bias
        return scores


def _standardised(sequences: Sequence[Floats], model: WordModels) -> Floats:
    return np.ascontiguousarray((np.concatenate(sequences) - model.centre) * model.scale, np.float32)


def _dilations(sequences: Sequence[Floats]) -> Ints:
    """Half an octave apart, up to that at which a filter spans the median sequence."""
    widest = max(np.median([len(sequence) for sequence in sequences]) / (N_TAPS - 1), 1)
    return np.unique(np.round(2 ** (np.arange(int(2 * np.log2(widest)) + 1) / 2)).astype(np.intp))


def _learn_shapes(sequences: Sequence[Floats], dilations: Ints, rng: np.random.Generator) -> Shapes:
    """A filter's levels are quantiles of its responses, one drawn from each of N_LEVELS equal ranges."""
    recipe, one_word = Recipe(n_components=1, n_iter=2), np.zeros(len(sequences), np.intp)
    model = train_words(sequences, one_word, recipe, n_states=np.array([N_STATES])).models
    frames, lengths = _standardised(sequences, model), np.array([len(sequence) for sequence in sequences])
    chosen = rng.integers(len(sequences), size=(LEVEL_SAMPLE, 1))
    starts, times = (lengths.cumsum() - lengths)[chosen], rng.integers(lengths[chosen])
    levels = []
    for dilation in dilations:
        taps = np.clip(times + np.arange(N_TAPS) * dilation - (N_TAPS - 1) * dilation // 2, 0, lengths[chosen] - 1)
        responses = np.sort(frames.T[:, starts + taps] @ FILTERS, axis=1)
        ranges = np.arange(N_LEVELS)[:, None] + rng.random((frames.shape[1], N_LEVELS, FILTERS.shape[1]))
        levels.append(np.take_along_axis(responses, (ranges * (LEVEL_SAMPLE // N_LEVELS)).astype(np.intp), axis=1))
    return Shapes(model, dilations, np.ascontiguousarray(np.stack(levels, axis=1) + ROUNDING, np.float32))


def _even_sample(labels: Ints, size: int, rng: np.random.Generator) -> Ints:
    """At most `size` examples, or one of each class: the largest classes give up theirs first."""
    counts = np.bincount(labels)
    by_class = np.lexsort([rng.random(len(labels)), labels])
    ranks = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    return np.sort(by_class[np.argsort(ranks, kind="stable")[: max(size, len(counts))]])


def _feature_scales(shares: Floats) -> Floats:
    """Towards equal spread, without magnifying what hardly varies. A span counts by the square of its states."""
    spreads = shares.std(axis=0, dtype=np.float64)
    scales: Floats = np.diff(SPANS) / (spreads + 0.5 * spreads.mean(axis=1, keepdims=True) + 1e-6)
    scales /= np.linalg.norm(scales * spreads) or 1
    return scales


def train_pooling(sequences: Sequence[Floats], labels: Ints, seed: int) -> Pooling:
    """Ridge regression onto the classes, all weighted alike, with its penalty chosen by leaving one out."""
    rng, dilations = np.random.default_rng(seed), _dilations(sequences)
    n_features = len(SPANS) * sequences[0].shape[1] * len(dilations) * N_LEVELS * FILTERS.shape[1]
    kept = _even_sample(labels, min(MOST_EXAMPLES, MOST_VALUES // n_features), rng)
    sequences, labels = [sequences[i] for i in kept.tolist()], labels[kept]
    shapes = _learn_shapes(sequences, dilations, rng)
    shares = shapes.shares(*shapes.align(sequences))
    scales, counts = _feature_scales(shares), np.bincount(labels)
    ridge = RidgeCV(PENALTIES).fit(
        (shares * scales).reshape(len(labels), -1), np.eye(len(counts))[labels], counts.mean() / counts[labels]
    )
    weights = np.ascontiguousarray(ridge.coef_.reshape(-1, *scales.shape) * scales, np.float32)
    return Pooling(shapes, weights, ridge.intercept_)
