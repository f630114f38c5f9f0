"""From takes to a state for every step, with no word boundaries given."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

import numpy as np
from scipy import sparse

from tchmm import kernels
from tchmm.arrays import Bools, Floats, Ints
from tchmm.hmm.networks import BACKGROUND, FIRST_STATE
from tchmm.parallel import pieces
from tchmm.speech.encoder import Encoder

STEPS_A_STATE = 2.2
FEWEST_STATES, MOST_STATES = 3, 64
WORD_ROUNDS, STATE_ROUNDS = 8, 3  # of alignment: to find the words of sentences, and then their states
DOUBT = (0.0, 0.45)  # of the odds of clear speech: around a lone word, whose weak ends count, and in a sentence
PAUSE_ODDS = -2.0  # of speech, below which a step is surely a pause
PRIOR_STEPS = 6  # of any speech, in the mean of each state: a rare word then leaves its bounds to its neighbours
GAUSSIAN_WEIGHT, SPEECH_WEIGHT = 0.15, 1.5  # the features of neighbouring steps tell much the same


class Spoken(NamedTuple):
    """A take as the encoder hears it."""

    features: Floats  # float16 (steps, width)
    span: slice  # the steps from its first sound to its last
    words: tuple[int, ...]


def columns_of(words: Sequence[int], offsets: Ints) -> Ints:
    """The states of a take's trellis: each word's, with the background before, between and after them."""
    own = (range(FIRST_STATE + offsets[word], FIRST_STATE + offsets[word + 1]) for word in words)
    return np.array([BACKGROUND, *(column for states in own for column in (*states, BACKGROUND))])


def best_path(scores: Floats, columns: Ints) -> Ints | None:
    """For (steps, states) scores; any background may be left out. None if there are too few steps."""
    n, pauses = len(columns), columns == BACKGROUND
    if len(scores) < n - pauses.sum():
        return None
    exists = np.ones((n, 3), bool)
    exists[:, 0], exists[:2, 0], exists[0, 1] = np.roll(pauses, 1), False, False
    states, places = np.nonzero(exists)
    arcs = kernels.arrays.SparseArcs(
        np.append(0, exists.sum(axis=1).cumsum()), states + places - 2, np.zeros(len(states))
    )
    start = np.where(np.arange(n) < 2, 0, -np.inf)
    return kernels.viterbi.viterbi(scores, arcs, None, start, start[::-1], None, None)[1]


def _clear_speech(odds: Floats, doubt: float) -> Floats:
    """Hum and breath leave the encoder in doubt, so a word must stand out among the take's own odds."""
    clear: Floats = np.clip(odds - doubt * max(float(np.quantile(odds, 0.9)), 0), -4, 4)
    return clear


class Aligner:
    """`paths` holds each take's place in its `columns` at each step."""

    def __init__(self, encoder: Encoder, takes: Sequence[Spoken], n_words: int, known: Ints) -> None:
        """`known`: the numbers of states of the first words, where a model already has them."""
        self._takes, self._known = takes, known
        self._precision = np.linalg.inv(encoder.covariance("speech") + 0.02 * np.eye(len(encoder.usual_speech)))
        self._speech = [_clear_speech(encoder.speech_odds(take.features), DOUBT[len(take.words) > 1]) for take in takes]
        self._words = np.concatenate([take.words for take in takes])
        spoken = list(map(self._spoken_steps, takes, self._speech, strict=True))
        lengths = self._guess_lengths(np.array([len(steps) for steps in spoken]), n_words)
        shares = (np.cumsum(lengths[list(take.words)]) for take in takes)
        cuts = [
            np.split(steps, (own[:-1] / own[-1] * len(steps)).astype(int))
            for steps, own in zip(spoken, shares, strict=True)
        ]
        self._spread_states(cuts, lengths)
        if len(self._words) > len(takes):
            self._refine(WORD_ROUNDS)
            cuts = [self._steps_of_words(index) for index in range(len(takes))]
        sizes = np.array([len(steps) for own in cuts for steps in own])
        usual = [float(np.median(sizes[self._words == w])) if w in self._words else 0 for w in range(n_words)]
        self._spread_states(cuts, np.array(usual))
        self._refine(STATE_ROUNDS)

    @staticmethod
    def _spoken_steps(take: Spoken, speech: Floats) -> Ints:
        """A phrase's pauses belong to it, but not those of a sentence."""
        steps = np.arange(len(speech))[take.span]
        voiced: Ints = steps[speech[steps] > 0]
        return voiced if len(take.words) > 1 and 2 * len(voiced) > len(steps) else steps

    def _guess_lengths(self, totals: Ints, n_words: int) -> Floats:
        """The steps of each word that best add up to those of the takes, drawn towards the mean."""
        owners = np.repeat(np.arange(len(totals)), [len(take.words) for take in self._takes])
        counts = sparse.csr_array((np.ones(len(owners)), (owners, self._words)), (len(totals), n_words))
        mean = totals.sum() / len(owners)
        lengths = np.linalg.solve((counts.T @ counts).toarray() + np.eye(n_words), counts.T @ totals + mean)
        bounded: Floats = np.maximum(lengths, mean / 3)
        return bounded

    def _spread_states(self, cuts: list[list[Ints]], lengths: Floats) -> None:
        """States in proportion to each word's length, evenly over its steps."""
        n_states = np.clip(np.round(lengths / STEPS_A_STATE), FEWEST_STATES, MOST_STATES).astype(np.intp)
        n_states[: len(self._known)] = self._known
        self.offsets: Ints = np.append(0, n_states.cumsum())
        self.columns = [columns_of(take.words, self.offsets) for take in self._takes]
        self.paths: list[Ints] = [np.zeros(len(take.features), np.intp) for take in self._takes]
        for path, take, own in zip(self.paths, self._takes, cuts, strict=True):
            first = 1
            for steps, n in zip(own, n_states[list(take.words)].tolist(), strict=True):
                path[steps], first = first + np.arange(len(steps)) * n // max(len(steps), 1), first + n + 1

    def _steps_of_words(self, index: int) -> list[Ints]:
        pauses, path = self.columns[index] == BACKGROUND, self.paths[index]
        place = (pauses.cumsum() * ~pauses)[path]
        return [np.flatnonzero(place == number) for number in range(1, pauses.sum())]

    def durations(self, takes: Iterable[int]) -> dict[int, Ints]:
        """(examples, states) for each word of these takes."""
        found = defaultdict(list)
        for index in takes:
            columns = self.columns[index]
            spent = np.maximum(np.bincount(self.paths[index], minlength=len(columns)), 1)
            parts = np.split(spent, np.flatnonzero(columns == BACKGROUND))[1:-1]
            for word, own in zip(self._takes[index].words, parts, strict=True):
                found[word].append(own[1:])
        return {word: np.array(rows) for word, rows in found.items()}

    def classes(self) -> list[Ints]:
        return [columns[path] for columns, path in zip(self.columns, self.paths, strict=True)]

    def voiced(self) -> list[Bools]:
        """The steps of each take's words, but for their pauses."""
        return [
            (own != BACKGROUND) & (odds > PAUSE_ODDS) for own, odds in zip(self.classes(), self._speech, strict=True)
        ]

    def _refine(self, n_rounds: int) -> None:
        """By Gaussians that share the covariance of any one sound."""
        features, n_classes = [take.features for take in self._takes], FIRST_STATE + self.offsets[-1]
        for _ in range(n_rounds):
            classes = self.classes()
            sums = sum(
                _class_sums(np.concatenate(some, dtype=np.float32), np.concatenate(own), n_classes)
                for some, own in zip(pieces(features, 256), pieces(classes, 256), strict=True)
            )
            counts = np.bincount(np.concatenate(classes), minlength=n_classes)[:, None]
            usual = np.sum(sums, axis=0, where=np.arange(n_classes)[:, None] > 0) / max(counts[1:].sum(), 1)
            means = (sums + PRIOR_STEPS * usual) / (counts + PRIOR_STEPS)
            weights = (GAUSSIAN_WEIGHT * means @ self._precision).astype(np.float32)
            bias = -0.5 * (weights * means).sum(axis=1)

            def score(index: int, columns: Ints, weights: Floats = weights, bias: Floats = bias) -> Floats:
                scores: Floats = self._takes[index].features @ weights[columns].T + bias[columns]
                pauses = columns == BACKGROUND
                scores[:, pauses] = (scores[:, ~pauses].max(axis=1) - SPEECH_WEIGHT * self._speech[index])[:, None]
                return scores

            self.realign(score, range(len(self._takes)))

    def realign(self, score: Callable[[int, Ints], Floats], takes: Iterable[int]) -> None:
        """`score` gives a take's (steps, states) scores in some columns. Words stay within reach of its span."""
        for index in takes:
            take, columns = self._takes[index], self.columns[index]
            near = slice(max(take.span.start - 2, 0), take.span.stop + 2)
            if (path := best_path(score(index, columns)[near], columns)) is not None:
                self.paths[index][:] = 0
                self.paths[index][near] = path


def _class_sums(features: Floats, classes: Ints, n_classes: int) -> Floats:
    members = sparse.csr_array(
        (np.ones(len(classes), np.float32), (classes, np.arange(len(classes)))), (n_classes, len(classes))
    )
    sums: Floats = members @ features
    return sums


def class_means(features: Floats, classes: Ints, n_classes: int) -> Floats:
    counts = np.maximum(np.bincount(classes, minlength=n_classes), 1).astype(np.float32)
    return _class_sums(features, classes, n_classes) / counts[:, None]
