"""Settings chosen on held-out data: α, and what turns scores into probabilities."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.hmm.holdout import held_out_folds
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import WordModels, softmax

ALPHAS = (-0.25, -0.15, -0.05, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.5, 3.0)
N_FOLDS = 4
TOLERANCE = 0.0025  # of accuracy, that narrower slots may cost
UNTESTED_ALPHA = 0.75  # where nothing could be held out
ENOUGH_TO_NARROW = 100  # held-out examples; fewer cannot show that a negative α is safe


def _log_losses(scores: Floats, labels: Ints, factors: Floats, offsets: Floats | float) -> Floats:
    """Mean surprise at each factor, with a small floor so that no single example decides it."""
    losses = []
    for piece in np.array_split(factors, scores.size * len(factors) // 1_000_000 + 1):
        odds = piece[:, None, None] * np.ascontiguousarray(scores.T) + np.reshape(offsets, (-1, 1))
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        right = odds[:, labels, np.arange(len(labels))] / odds.sum(axis=1)
        losses.append(-np.log(right + 0.1 / (len(labels) + 10)).mean(axis=1))
    return np.concatenate(losses)


def _calibrate(scores: Floats, labels: Ints, most: float, offsets: Sequence[Floats | float]) -> tuple[float, int]:
    """The factor up to `most`, and which of the `offsets`, that make softmax(factor x scores + offset) predict best."""
    factors = most * 0.8 ** np.arange(60.0)
    losses = np.array([_log_losses(scores, labels, factors, offset) for offset in offsets])
    # Without errors the loss falls for ever. Stop where the gain is less than the examples can show.
    good = losses <= losses.min() + 0.3 / len(labels)
    first = int(good.any(axis=1).argmax())
    return float(factors[good[first]][-1]), first


def fit_sharpness(scores: Floats, labels: Ints, most: float) -> float:
    """The factor, up to `most`, that makes softmax(factor x scores) predict best."""
    return _calibrate(scores, labels, most, [0.0])[0]


def choose_alpha(
    scores_at: Callable[[float | None], Floats],
    labels: Ints,
    most_sharpness: float,
    n_examples: int,
    acceptable: Callable[[float], bool] = lambda alpha: True,
) -> float:
    """The narrowest `acceptable` slots that do as well as none. The scores may hold each example several times."""

    # The chance given to the right label varies less from sample to sample than a count of errors.
    def expected_accuracy(alpha: float | None) -> float:
        scores = scores_at(alpha)
        sharpness = min(2 * fit_sharpness(scores, labels, most_sharpness), most_sharpness)
        return float(softmax(sharpness * scores)[np.arange(len(labels)), labels].mean())

    wanted = expected_accuracy(None) - TOLERANCE
    candidates = (alpha for alpha in ALPHAS if alpha >= 0 or n_examples >= ENOUGH_TO_NARROW)
    return next((alpha for alpha in candidates if expected_accuracy(alpha) >= wanted and acceptable(alpha)), ALPHAS[-1])


class Tuning(NamedTuple):
    alpha: float
    sharpness: float
    truth: Ints  # of the held-out examples
    heard: Ints
    by_group: bool


class Calibration(NamedTuple):
    """Log odds are sharpness x log-likelihood a frame + log_priors."""

    sharpness: float
    log_priors: Floats


class HeldOut:
    """Models trained again without a quarter of the data, and on more folds if that holds out few examples."""

    def __init__(
        self, sequences: Sequence[Floats], labels: Ints, groups: Ints | None, recipe: Recipe, n_jobs: int | None
    ) -> None:
        self._trials: list[tuple[WordModels, list[Floats]]] = []
        self._scores: dict[float | None, Floats] = {}
        self._n_jobs, self.truth = n_jobs, labels[:0]
        folds, self.by_group = held_out_folds(labels, groups, N_FOLDS, recipe.seed)
        for fold in folds if labels.any() else []:
            if len(self.truth) < 2 * ENOUGH_TO_NARROW:
                rest, held = ([sequences[i] for i in np.flatnonzero(side).tolist()] for side in (~fold, fold))
                self._trials.append((train_words(rest, labels[~fold], recipe, n_jobs).models, held))
                self.truth = np.concatenate([self.truth, labels[fold]])
        # Scaled by the length, scores are log-likelihoods: real frames never tell more than that.
        self._most_sharpness = float(np.median([len(sequence) for sequence in sequences]))
        # A class that was never held out cannot show how far its scores outweigh its rarity, so that is not counted.
        counts = np.bincount(labels)
        self._log_priors = np.log(counts / counts.max()) * (np.bincount(self.truth, minlength=len(counts)) > 0)

    def scores_at(self, alpha: float | None) -> Floats:
        if alpha not in self._scores:
            parts = [models.frame_scores(held, alpha, self._n_jobs) for models, held in self._trials]
            self._scores[alpha] = np.concatenate(parts)
        return self._scores[alpha]

    def best_alpha(self) -> float:
        if not self._trials:
            return UNTESTED_ALPHA
        return choose_alpha(self.scores_at, self.truth, self._most_sharpness, len(self.truth))

    def calibration(self, alpha: float | None) -> Calibration:
        """The classes' sizes count only as far as they help, so that they never overrule scores that make no errors."""
        if not self._trials:
            return Calibration(1.0, self._log_priors)
        priors = [weight * self._log_priors for weight in ((0, 0.5, 1) if self._log_priors.any() else (0,))]
        sharpness, chosen = _calibrate(self.scores_at(alpha), self.truth, self._most_sharpness, priors)
        return Calibration(sharpness, priors[chosen])

    def tuning(self) -> Tuning:
        """For a model that keeps no priors."""
        alpha = self.best_alpha()
        if not self._trials:
            return Tuning(alpha, 1.0, self.truth, self.truth, False)
        scores = self.scores_at(alpha)
        sharpness = fit_sharpness(scores, self.truth, self._most_sharpness)
        return Tuning(alpha, sharpness, self.truth, scores.argmax(axis=1), self.by_group)
