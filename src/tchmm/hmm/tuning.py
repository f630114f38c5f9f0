"""Settings chosen on held-out data: α, and what turns scores into probabilities."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats, Ints
from tchmm.hmm.holdout import held_out_folds
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import WordModels, softmax

ALPHAS = (-0.25, -0.15, -0.05, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.75, 1.0, 1.5, 3.0)
N_FOLDS = 4
TOLERANCE = 0.0025  # of accuracy, that narrower slots may cost
UNTESTED_ALPHA = 0.75  # where nothing could be held out
ENOUGH_TO_NARROW = 100  # held-out examples; fewer cannot show that a negative α is safe
MODEL_SHARES = (0.0, 0.25, 0.5, 0.75, 1.0)  # of the log odds, that the classes' HMMs may have beside pooled scores
MOST_POOLED_SHARPNESS = 50.0
UNTESTED_POOLED_SHARPNESS = 8.0  # typical of real series


def _log_losses(scores: Floats, labels: Ints, factors: Floats, offsets: Floats | float) -> Floats:
    """Mean surprise at each factor, with a small floor so that no single example decides it."""
    losses = []
    for piece in np.array_split(factors, scores.size * len(factors) // 1_000_000 + 1):
        odds = piece[:, None, None] * np.ascontiguousarray(scores.T) + np.reshape(offsets, (-1, 1))
        odds = np.exp(odds - odds.max(axis=1, keepdims=True))
        right = odds[:, labels, np.arange(len(labels))] / odds.sum(axis=1)
        losses.append(-np.log(right + 0.1 / (len(labels) + 10)).mean(axis=1))
    return np.concatenate(losses)


def _as_good_as_best(losses: Floats, n_examples: int) -> Bools:
    """Where the loss is above the least by less than the examples can show."""
    good: Bools = losses <= losses.min() + 0.3 / n_examples
    return good


class _Fit(NamedTuple):
    factor: float
    offset: int
    least_loss: float


def _calibrate(scores: Floats, labels: Ints, most: float, offsets: Sequence[Floats | float]) -> _Fit:
    """The factor up to `most`, and which of the `offsets`, that make softmax(factor x scores + offset) predict best."""
    factors = most * 0.8 ** np.arange(60.0)
    losses = np.array([_log_losses(scores, labels, factors, offset) for offset in offsets])
    good = _as_good_as_best(losses, len(labels))  # without errors the loss falls for ever
    first = int(good.any(axis=1).argmax())
    return _Fit(float(factors[good[first]][-1]), first, float(losses.min()))


def fit_sharpness(scores: Floats, labels: Ints, most: float) -> float:
    """The factor, up to `most`, that makes softmax(factor x scores) predict best."""
    return _calibrate(scores, labels, most, [0.0]).factor


def choose_alpha(
    scores_at: Callable[[float | None], Floats], labels: Ints, most_sharpness: float, n_examples: int
) -> float:
    """The narrowest slots that do as well as none. α may be negative only if `n_examples` is `ENOUGH_TO_NARROW`."""

    # The chance given to the right label varies less from sample to sample than a count of errors.
    def expected_accuracy(alpha: float | None) -> float:
        scores = scores_at(alpha)
        sharpness = min(2 * fit_sharpness(scores, labels, most_sharpness), most_sharpness)
        return float(softmax(sharpness * scores)[np.arange(len(labels)), labels].mean())

    wanted = expected_accuracy(None) - TOLERANCE
    candidates = (alpha for alpha in ALPHAS if alpha >= 0 or n_examples >= ENOUGH_TO_NARROW)
    return next((alpha for alpha in candidates if expected_accuracy(alpha) >= wanted), ALPHAS[-1])


class Tuning(NamedTuple):
    alpha: float
    sharpness: float
    truth: Ints  # of the held-out examples
    heard: Ints
    by_group: bool


class Calibration(NamedTuple):
    """Log odds are sharpness x log-likelihood a frame + pooled_sharpness x pooled score + log_priors."""

    sharpness: float
    log_priors: Floats
    pooled_sharpness: float = 0.0


def split(sequences: Sequence[Floats], fold: Bools) -> tuple[list[Floats], list[Floats]]:
    """The sequences outside a fold, and those in it."""
    return list(compress(sequences, ~fold)), list(compress(sequences, fold))


class HeldOut:
    """Models trained again without a quarter of the data, and on more folds if that holds out few examples."""

    def __init__(
        self, sequences: Sequence[Floats], labels: Ints, groups: Ints | None, recipe: Recipe, n_jobs: int | None
    ) -> None:
        self._trials: list[tuple[WordModels, list[Floats]]] = []
        self.folds: list[Bools] = []  # those in use; `truth` and all scores have their examples end to end
        self._scores: dict[float | None, Floats] = {}
        self._n_jobs, self.truth = n_jobs, labels[:0]
        folds, self.by_group = held_out_folds(labels, groups, N_FOLDS, recipe.seed)
        for fold in folds if labels.any() else []:
            if len(self.truth) < 2 * ENOUGH_TO_NARROW:
                rest, held = split(sequences, fold)
                self._trials.append((train_words(rest, labels[~fold], recipe, n_jobs).models, held))
                self.folds.append(fold)
                self.truth = np.concatenate([self.truth, labels[fold]])
        # Scaled by the length, scores are log-likelihoods: real frames never tell more than that.
        self._most_sharpness = float(np.median([len(sequence) for sequence in sequences]))
        # A class that was never held out cannot show how far its scores outweigh its rarity, so that is not counted.
        counts = np.bincount(labels)
        self._tested = np.bincount(self.truth, minlength=len(counts)) > 0
        self._log_priors = np.log(counts / counts.max()) * self._tested

    def scores_at(self, alpha: float | None) -> Floats:
        if alpha not in self._scores:
            parts = [models.frame_scores(held, alpha, self._n_jobs) for models, held in self._trials]
            self._scores[alpha] = np.concatenate(parts)
        return self._scores[alpha]

    def best_alpha(self) -> float:
        if not self._trials:
            return UNTESTED_ALPHA
        return choose_alpha(self.scores_at, self.truth, self._most_sharpness, len(self.truth))

    def _priors(self) -> list[Floats]:
        """The classes' sizes count only as far as they help, so that they never overrule scores that make no errors."""
        return [weight * self._log_priors for weight in ((0, 0.5, 1) if self._log_priors.any() else (0,))]

    def calibration(self, alpha: float | None) -> Calibration:
        if not self._trials:
            return Calibration(1.0, self._log_priors)
        priors = self._priors()
        fit = _calibrate(self.scores_at(alpha), self.truth, self._most_sharpness, priors)
        return Calibration(fit.factor, priors[fit.offset])

    def blend(self, alpha: float | None, pooled: Sequence[Floats]) -> Calibration:
        """A `calibration` that adds `pooled` scores, given for each fold. With no folds they decide alone.

        Each kind of score is calibrated by itself, and the two share the log odds as predicts best.
        """
        if not self._trials:
            return Calibration(0.0, self._log_priors, UNTESTED_POOLED_SHARPNESS)
        scores, priors = np.stack([self.scores_at(alpha), np.concatenate(pooled)], axis=2), self._priors()
        limits = self._most_sharpness, MOST_POOLED_SHARPNESS
        alone = np.array([fit_sharpness(scores[:, :, i], self.truth, most) for i, most in enumerate(limits)])
        blends = [alone * (share, 1 - share) for share in MODEL_SHARES]
        fits = [_calibrate(scores @ blend, self.truth, 4.0, priors) for blend in blends]
        good = np.flatnonzero(_as_good_as_best(np.array([fit.least_loss for fit in fits]), len(self.truth)))
        # Where the examples cannot choose, both kinds are heard. But pooled scores slight a class far smaller than
        # the rest, and if it was never held out the losses cannot show that.
        chosen = good[(len(good) - 1) // 2 if self._tested.all() else -1]
        sharpness, pooled_sharpness = (fits[chosen].factor * blends[chosen]).tolist()
        return Calibration(sharpness, priors[fits[chosen].offset], pooled_sharpness)

    def tuning(self) -> Tuning:
        """For a model that keeps no priors."""
        alpha = self.best_alpha()
        if not self._trials:
            return Tuning(alpha, 1.0, self.truth, self.truth, False)
        scores = self.scores_at(alpha)
        sharpness = fit_sharpness(scores, self.truth, self._most_sharpness)
        return Tuning(alpha, sharpness, self.truth, scores.argmax(axis=1), self.by_group)
