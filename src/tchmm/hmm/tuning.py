"""Settings chosen on held-out data: the split itself, the softmax's sharpness, and α."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

import numpy as np

from tchmm.arrays import AnyArray, Bools, Floats, Ints
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import WordModels, softmax

ALPHAS = (-0.25, -0.15, -0.05, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.5, 3.0)
N_FOLDS = 4
TOLERANCE = 0.0025  # of accuracy, that narrower slots may cost
UNTESTED_ALPHA = 0.75  # where nothing could be held out
ENOUGH_TO_NARROW = 100  # held-out examples; fewer cannot show that a negative α is safe


def held_out_folds(labels: Ints, groups: AnyArray | None, n_folds: int, seed: int) -> tuple[list[Bools], bool]:
    """Masks of disjoint held-out examples, and whether they hold out whole groups. Each leaves every label behind."""
    rng = np.random.default_rng(seed)
    n_labels = labels.max() + 1
    if groups is not None:
        members = np.unique(groups, return_inverse=True)[1]
        fold_of = rng.permutation(members.max() + 1)[members] % n_folds
        # A label that only the fold's groups have cannot be tested there: its examples stay in training.
        folds = [
            (fold_of == fold) & (np.bincount(labels[fold_of != fold], minlength=n_labels) > 0)[labels]
            for fold in range(n_folds)
        ]
        if any(fold.any() for fold in folds):
            return [fold for fold in folds if fold.any()], True
    order = np.lexsort([rng.random(len(labels)), labels])
    fold_of = np.argsort(order) % n_folds
    folds = [(fold_of == fold) & (np.bincount(labels) > 1)[labels] for fold in range(n_folds)]
    return [fold for fold in folds if fold.any()], False


def log_loss(scores: Floats, labels: Ints) -> float:
    """Mean surprise, with a small floor so that no single example decides it."""
    return float(-np.log(softmax(scores)[np.arange(len(labels)), labels] + 0.1 / (len(labels) + 10)).mean())


def fit_sharpness(scores: Floats, labels: Ints, most: float, offsets: Floats | float = 0.0) -> float:
    """The factor, up to `most`, that makes softmax(factor x scores + offsets) predict best."""
    factors = most * 0.8 ** np.arange(60.0)
    losses = np.array([log_loss(factor * scores + offsets, labels) for factor in factors])
    # Without errors the loss falls for ever. Stop where the gain is less than the examples can show.
    chosen = np.flatnonzero(losses <= losses.min() + 0.3 / len(labels))[-1]
    return float(factors[chosen])


def choose_alpha(
    scores_at: Callable[[float | None], Floats],
    labels: Ints,
    most_sharpness: float,
    acceptable: Callable[[float], bool] = lambda alpha: True,
) -> float:
    """The narrowest `acceptable` slots that do as well as none."""

    # The chance given to the right label varies less from sample to sample than a count of errors.
    def expected_accuracy(alpha: float | None) -> float:
        scores = scores_at(alpha)
        sharpness = min(2 * fit_sharpness(scores, labels, most_sharpness), most_sharpness)
        return float(softmax(sharpness * scores)[np.arange(len(labels)), labels].mean())

    wanted = expected_accuracy(None) - TOLERANCE
    candidates = (alpha for alpha in ALPHAS if alpha >= 0 or len(labels) >= ENOUGH_TO_NARROW)
    return next((alpha for alpha in candidates if expected_accuracy(alpha) >= wanted and acceptable(alpha)), ALPHAS[-1])


class Tuning(NamedTuple):
    alpha: float
    sharpness: float
    truth: Ints  # of the held-out examples
    heard: Ints
    by_group: bool


def tune(sequences: Sequence[Floats], labels: Ints, groups: Ints | None, recipe: Recipe, n_jobs: int | None) -> Tuning:
    """Train again without a quarter of the data, and on more folds if that holds out few examples."""
    trials: list[tuple[WordModels, Ints]] = []
    folds, by_group = held_out_folds(labels, groups, N_FOLDS, recipe.seed)
    for fold in folds if labels.any() else []:
        if sum(len(held) for _, held in trials) < 2 * ENOUGH_TO_NARROW:
            rest = [sequences[i] for i in np.flatnonzero(~fold).tolist()]
            trials.append((train_words(rest, labels[~fold], recipe, n_jobs).models, np.flatnonzero(fold)))
    if not trials:
        return Tuning(UNTESTED_ALPHA, 1.0, labels[:0], labels[:0], False)
    truth = np.concatenate([labels[held] for _, held in trials])

    @cache
    def scores_at(alpha: float | None) -> Floats:
        return np.concatenate(
            [models.frame_scores([sequences[i] for i in held], alpha, n_jobs) for models, held in trials]
        )

    # Scaled by the length, scores are log-likelihoods: real frames never tell more than that.
    most = float(np.median([len(sequence) for sequence in sequences]))
    alpha = choose_alpha(scores_at, truth, most)
    sharpness = fit_sharpness(scores_at(alpha), truth, most, np.log(np.bincount(labels)))
    return Tuning(alpha, sharpness, truth, scores_at(alpha).argmax(axis=1), by_group)
