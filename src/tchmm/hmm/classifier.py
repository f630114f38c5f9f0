"""Transition-constrained HMMs as a scikit-learn classifier."""

from collections.abc import Hashable, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import NotFittedError

from tchmm import checks
from tchmm.arrays import AnyArray, Floats, Ints
from tchmm.errors import InputError, TchmmError
from tchmm.hmm.glitches import usual_range
from tchmm.hmm.labels import encode_labels, refuse_measurements
from tchmm.hmm.pooling import train_pooling
from tchmm.hmm.sequences import as_sequences, check_values, training_set, without_padding
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.tuning import Calibration, HeldOut, split
from tchmm.hmm.words import Decoding, path_of, softmax, stretch
from tchmm.parallel import one_blas_thread, pieces

CALIBRATED_ALPHAS = (-0.5, -0.4, -0.25, None)  # scores change little between the last two
GLITCH_NATS = 50  # the least that a glitch costs a sequence
RICH_FRAME = 12  # dimensions from which a frame is taken to describe its own surroundings, as cepstra do


def _seed_of(random_state: Any) -> Any:
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(4), "little")
    return 0 if random_state is None else random_state


def _wants_pooling(pooling: Any, n_dimensions: int) -> bool:
    if checks.is_auto(pooling):
        return n_dimensions < RICH_FRAME
    if not isinstance(pooling, bool | np.bool_):
        raise InputError(f'pooling must be "auto", True or False, not {pooling!r}')
    return bool(pooling)


class UnfittedError(TchmmError, NotFittedError):  # type: ignore[misc]
    """A classifier was used before `fit`."""


class TCHMMClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """One left-to-right HMM a class, whose states may be entered only inside learned time slots.

    Sequences are a list of (frames, dimensions) arrays or DataFrames, or a 3-D array.
    Where frames have few dimensions, local shapes pooled over the states of a shared HMM share the decision.

    Parameters
    ----------
    n_states : int or "auto"
        "auto" is 1.5 √(median length), at most 20. No class gets more than its own median length.
    emission : "gaussian" or "semi-continuous"
        A mixture for each state, or one shared codebook with weights for each state.
    n_components : int or "auto"
        Gaussians a state, or codewords. "auto" is 4 or 256, shrunk to leave each 30 + 2 D frames;
        a number shrinks to leave each 8 frames.
    alpha : float, "auto" or None
        Widens (above 0) or narrows (down to -0.5) the slots; None turns them off. "auto" takes the narrowest that
        does as well as None on held-out data. Changing it needs no refit.
    n_jobs : int
        Threads. Results do not depend on it.
    pooling : bool or "auto"
        Whether pooled shapes may share the decision; "auto" is True below 12 dimensions. `decode` never uses them.
    skips : bool
        Whether a path may pass over one state at a time.
    slots : "robust" or "range"
        A prediction interval for each state's entry, or the paper's earliest to latest.
    n_best : int
        Codewords kept a frame, if semi-continuous.
    n_iter : int
        Rounds of Baum-Welch.
    variance_floor : float
        The least variance, as a share of the mean variance within a state.
    time_axis : "auto", 1 or 2
        2 reads (sequences, dimensions, frames). "auto" is 1, but refuses training data that looks like 2.
    padding : "auto", "zeros", "nan" or "none"
        Refuse a batch that looks padded, strip frames of zeros or of NaN from both ends, or keep zeros.
    random_state : int, RandomState or Generator
        Seeds the clustering and the held-out split.

    Attributes
    ----------
    classes_, n_features_in_, n_states_ : the labels, D, and the states of each class.
    slots_ : list of (states, 2) arrays, each class's slots as shares of a sequence.
    alpha_ : the α in use.
    pooling_ : whether pooled shapes have a share in the decision, at that α.
    log_likelihoods_ : the training data's, a frame, before each round of Baum-Welch.
    """

    def __init__(
        self,
        n_states: int | str = "auto",
        emission: str = "gaussian",
        n_components: int | str = "auto",
        alpha: float | str | None = "auto",
        n_jobs: int | None = 1,
        *,
        pooling: bool | str = "auto",
        skips: bool = False,
        slots: str = "robust",
        n_best: int = 8,
        n_iter: int = 10,
        variance_floor: float = 0.3,
        time_axis: int | str = "auto",
        padding: str = "auto",
        random_state: int | np.random.RandomState | np.random.Generator | None = 0,
    ) -> None:
        self.n_states = n_states
        self.emission = emission
        self.n_components = n_components
        self.alpha = alpha
        self.n_jobs = n_jobs
        self.pooling = pooling
        self.skips = skips
        self.slots = slots
        self.n_best = n_best
        self.n_iter = n_iter
        self.variance_floor = variance_floor
        self.time_axis = time_axis
        self.padding = padding
        self.random_state = random_state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.three_d_array = False, True
        return tags

    def fit(
        self, X: Any, y: Sequence[Hashable] | AnyArray, groups: Sequence[Hashable] | AnyArray | None = None
    ) -> Self:
        """Train, then choose α and calibrate on held-out sequences: whole `groups` (speakers, say) if given."""
        recipe = Recipe(
            self.n_states, self.emission, self.n_components, self.n_best, bool(self.skips), self.n_iter,
            self.variance_floor, self.slots, _seed_of(self.random_state),
        )  # fmt: skip
        fixed = [] if checks.is_auto(self.alpha) else [checks.slot_width(self.alpha)]
        sequences, columns, padding = training_set(X, self.time_axis, self.padding)
        classes, labels = encode_labels(y, len(sequences), "labels")
        refuse_measurements(classes, labels)
        members = None if groups is None else encode_labels(groups, len(sequences), "groups")[1]
        pools = _wants_pooling(self.pooling, sequences[0].shape[1]) and len(classes) > 1
        usual = usual_range(sequences, labels)
        sequences = [usual.mend(sequence) for sequence in sequences]

        with one_blas_thread():
            models, likelihoods = train_words(sequences, labels, recipe, self.n_jobs)
            held_out = HeldOut(sequences, labels, members, recipe, self.n_jobs)
            pooling = train_pooling(sequences, labels, recipe.seed) if pools else None
            pooled = []
            for fold in held_out.folds if pools else []:
                rest, held = split(sequences, fold)
                pooled.append(train_pooling(rest, labels[~fold], recipe.seed).scores(held, self.n_jobs))
        self._auto_alpha, self._pooling = held_out.best_alpha(), pooling
        self._calibrations = {
            alpha: held_out.blend(alpha, pooled) if pools else held_out.calibration(alpha)
            for alpha in {*CALIBRATED_ALPHAS, self._auto_alpha, *fixed}
        }
        sample = sequences[:: len(sequences) // 64 + 1]
        usual_scores = models.frame_scores(sample, 0.0)
        self._least_usual_score = usual_scores.min() - np.ptp(usual_scores) - GLITCH_NATS / max(map(len, sample))
        self.models_, self.log_likelihoods_ = models, likelihoods
        self._usual, self._columns, self._padding = usual, columns, padding
        self.classes_, self.n_features_in_, self.n_states_ = classes, sequences[0].shape[1], models.n_states
        self.slots_ = [models.slots[models.states(word)].copy() for word in range(len(classes))]
        return self

    @property
    def alpha_(self) -> float | None:
        self._check_fitted()
        return self._auto_alpha if checks.is_auto(self.alpha) else checks.slot_width(self.alpha)

    @property
    def pooling_(self) -> bool:
        return self._calibration(self.alpha_).pooled_sharpness > 0

    def _check_fitted(self) -> None:
        if "models_" not in self.__dict__:
            raise UnfittedError("this TCHMMClassifier is not fitted yet; call fit first")

    def _read(self, X: Any) -> list[Floats]:
        self._check_fitted()
        sequences = as_sequences(X, self.time_axis, self.n_features_in_, self._columns)
        return without_padding(sequences, self._padding if self.padding == "auto" else self.padding)

    def _calibration(self, alpha: float | None) -> Calibration:
        """At an α that was set after `fit`, that of the nearest one tried."""
        if alpha is None or alpha in self._calibrations:
            return self._calibrations[alpha]
        tried = [known for known in self._calibrations if known is not None]
        return self._calibrations[
            None if alpha > max(*tried, 0.5) else min(tried, key=lambda known: abs(known - alpha))
        ]

    def _frame_scores(self, sequences: list[Floats], alpha: float | None) -> Floats:
        try:
            scores = self.models_.frame_scores(sequences, alpha, self.n_jobs)
        except InputError:
            check_values(sequences)  # which can say more of the cause
            scores = np.full((len(sequences), len(self.classes_)), -np.inf)
        # A search of every value would double the time, but a glitch also shows in the scores.
        if len(scores) and scores.flat[scores.argmin()] < self._least_usual_score:
            odd = np.unique(np.nonzero(scores < self._least_usual_score)[0])
            scores[odd] = self.models_.frame_scores([self._usual.mend(sequences[i]) for i in odd], alpha, self.n_jobs)
        return scores

    def _mended(self, sequences: list[Floats]) -> list[Floats]:
        """One look at many sequences costs far less than a look at each."""
        for frames in map(np.concatenate, pieces(sequences, 256)):
            if not ((frames > self._usual.lowest) & (frames < self._usual.highest)).all():
                check_values(sequences)
                return [self._usual.mend(sequence) for sequence in sequences]
        return sequences

    def _log_odds(self, sequences: list[Floats]) -> Floats:
        alpha = self.alpha_
        sharpness, log_priors, pooled_sharpness = self._calibration(alpha)
        if self._pooling is None or not pooled_sharpness:
            odds = self._frame_scores(sequences, alpha)
            odds *= sharpness
        else:
            sequences = self._mended(sequences)
            odds = pooled_sharpness * self._pooling.scores(sequences, self.n_jobs)
            if sharpness:
                odds += sharpness * self.models_.frame_scores(sequences, alpha, self.n_jobs)
        odds += log_priors
        return odds

    def decode(self, X: Any) -> Decoding:
        """Best-path log-likelihoods and log-additions, both (sequences, classes), and Gaussians evaluated.

        The values are scored as they are: unlike the other methods, it bridges no glitch.
        """
        sequences = self._read(X)
        stretched = [stretch(sequence, self.models_.most_states) for sequence in sequences]
        try:
            decoding = self.models_.decode(stretched, self.alpha_, self.n_jobs)
        except InputError:
            check_values(sequences)
            raise
        shares = [len(short) / len(long) for short, long in zip(sequences, stretched, strict=True)]
        return decoding._replace(scores=decoding.scores * np.reshape(shares, (-1, 1)))

    def decision_function(self, X: Any) -> Floats:
        """Calibrated log odds, (sequences, classes); for two classes (sequences,), positive for the second."""
        odds = self._log_odds(self._read(X))
        return odds[:, 1] - odds[:, 0] if odds.shape[1] == 2 else odds

    def predict_proba(self, X: Any) -> Floats:
        """(sequences, classes) probabilities, calibrated on held-out data."""
        return softmax(self._log_odds(self._read(X)))

    def predict(self, X: Any) -> AnyArray:
        best = self._log_odds(self._read(X)).argmax(axis=1)
        labels: AnyArray = self.classes_[best]
        return labels

    def score(self, X: Any, y: Sequence[Hashable] | AnyArray, sample_weight: Any = None) -> float:
        """The share of sequences classified right. Unlike scikit-learn's, it takes labels of any type."""
        predicted = self.predict(X).tolist()
        classes, labels = encode_labels(y, len(predicted), "labels")
        right = [a == b for a, b in zip(predicted, classes[labels].tolist(), strict=True)]
        return float(np.average(right, weights=sample_weight))

    def align(self, X: Any, y: Sequence[Hashable] | AnyArray | None = None) -> list[Ints]:
        """Each sequence's state at each frame, in the model of its label `y`, or of its predicted class."""
        sequences = self._read(X)
        if y is None:
            words = self._log_odds(sequences).argmax(axis=1).tolist()
        else:
            check_values(sequences)
            known = {label: word for word, label in enumerate(self.classes_.tolist())}
            classes, labels = encode_labels(y, len(sequences), "labels")
            if unseen := [label for label in classes.tolist() if label not in known]:
                raise InputError(f"the model has no class {unseen[0]!r}")
            words = [known[label] for label in classes[labels].tolist()]
        paths = []
        for sequence, word in zip(sequences, words, strict=True):
            traces = self.models_.trace([stretch(self._usual.mend(sequence), self.n_states_[word])], self.alpha_, word)
            path = path_of(traces.durations[0])
            paths.append(path[np.arange(len(sequence)) * (len(path) - 1) // max(len(sequence) - 1, 1)])
        return paths
