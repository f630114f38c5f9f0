"""The one rule by which examples are held out, for tuning and for testing alike."""

import numpy as np

from tchmm.arrays import AnyArray, Bools, Ints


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


def shares_groups(held: Bools, groups: AnyArray | None) -> bool:
    """Whether one of several groups is on both sides."""
    return groups is not None and len(set(groups)) > 1 and bool(np.isin(groups[held], groups[~held]).any())


def held_out_part(labels: Ints, groups: AnyArray | None, n_folds: int, seed: int) -> tuple[Bools, bool]:
    """One of the `held_out_folds`: of whole groups if there is one, and the nearest to its share. It may be empty."""
    folds, by_group = held_out_folds(labels, groups, n_folds, seed)
    best = min(
        folds,
        key=lambda fold: (shares_groups(fold, groups), abs(fold.mean() - 1 / n_folds)),
        default=np.zeros(len(labels), bool),
    )
    return best, by_group
