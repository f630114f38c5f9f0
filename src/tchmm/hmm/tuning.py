"""Settings chosen on held-out data: the split itself, the softmax's sharpness, and α."""

from collections.abc import Callable

import numpy as np

from tchmm.arrays import AnyArray, Bools, Floats, Ints

ALPHAS = (-0.25, -0.15, -0.05, 0.0, 0.1, 0.25, 0.5, 1.0)
UNTESTED_ALPHA = 0.5  # where nothing could be held out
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


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def log_loss(scores: Floats, labels: Ints) -> float:
    """Mean surprise, with a small floor so that no single example decides it."""
    return float(-np.log(softmax(scores)[np.arange(len(labels)), labels] + 0.1 / (len(labels) + 10)).mean())


def fit_sharpness(scores: Floats, labels: Ints, most: float, offsets: Floats | float = 0.0) -> tuple[float, float]:
    """The factor, up to `most`, that makes softmax(factor x scores + offsets) predict best; and its loss."""
    factors = most * 0.8 ** np.arange(60.0)
    losses = np.array([log_loss(factor * scores + offsets, labels) for factor in factors])
    # Without errors the loss falls for ever. Stop where the gain is less than the examples can show.
    chosen = np.flatnonzero(losses <= losses.min() + 0.3 / len(labels))[-1]
    return float(factors[chosen]), float(losses[chosen])


def choose_alpha(scores_at: Callable[[float | None], Floats], labels: Ints, most_sharpness: float) -> float:
    """The narrowest slots that do as well as none, in errors and in log loss; failing that, the best."""

    def quality(alpha: float | None) -> tuple[float, float]:
        scores = scores_at(alpha)
        return float((scores.argmax(axis=1) != labels).mean()), fit_sharpness(scores, labels, most_sharpness)[1]

    errors, loss = quality(None)
    tried = {}
    for alpha in ALPHAS:
        if alpha >= 0 or len(labels) >= ENOUGH_TO_NARROW:
            tried[alpha] = quality(alpha)
            if tried[alpha][0] <= errors + 0.001 and tried[alpha][1] <= 1.02 * loss + 0.001:
                return alpha
    return min(tried, key=lambda alpha: (*tried[alpha], -alpha))
