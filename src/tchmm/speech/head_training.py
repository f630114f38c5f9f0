"""Train two layers to name each step's state from the encoder's features, against imagined speech and background."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from tchmm.arrays import AnyArray, Bools, Floats, Ints
from tchmm.hmm.networks import BACKGROUND, FIRST_STATE, OTHER_SPEECH
from tchmm.hmm.words import softmax
from tchmm.parallel import helping_hand
from tchmm.speech.acoustics import HIDDEN, MOST_HIDDEN, EncoderAcoustics, Layer
from tchmm.speech.encoder import Encoder
from tchmm.speech.memory import Memory

# The steps of one update: of words, of the rest of the scenes, imagined, and recalled from an earlier model.
N_SPOKEN, N_UNSPOKEN, N_SPEECH, N_BACKGROUND, N_RECALLED = 224, 192, 80, 16, 400
GROUP_STATES = 384  # with more, an update sees a random group of words, so that its cost stays the same
RATE, WEIGHT_DECAY, SETTLING_SHARE = 0.004, 0.12, 0.7
LEARNED_PACE, NEW_PACE = 0.25, 2.0  # of that rate, in a model that grows: for what it knows, and for new states
INPUT_GAIN, LEVELS_A_UNIT = 1.6, 31.75
N_IMAGINED, N_JITTERS = 40_000, 16_384
PAUSE_JITTER = 0.3  # of that of speech: with more, the background would explain parts of a new voice's words
FIRST_PART = 0.55  # of an update's steps; the thread that takes the rest also prepares the next
RARITY = 0.2  # of the mean count, added to that of each state: one that is seldom heard earns less trust
FILLER_BONUS = 1.0  # nats a step by which a state must beat the fillers


def to_levels(features: Floats) -> AnyArray:
    """A quarter of the memory, and twice the precision that the kernel reads."""
    levels: AnyArray = np.rint(np.clip(features, -4, 4) * np.float32(LEVELS_A_UNIT)).astype(np.int8)
    return levels


def from_levels(levels: AnyArray) -> Floats:
    return levels * np.float32(1 / LEVELS_A_UNIT)


class Steps(NamedTuple):
    levels: AnyArray  # (steps, width), by `to_levels`
    classes: Ints
    voiced: Bools  # false in the background, and in the pauses of a phrase


class Lesson(NamedTuple):
    inputs: Floats
    targets: Floats
    rows: Ints | slice  # the classes that it is about
    log_priors: Floats


class Teacher(NamedTuple):
    """An earlier model, whose states are the first. On steps like its own, its scores are what to learn."""

    acoustics: EncoderAcoustics
    memory: Memory


class _Adam:
    def __init__(self, values: Floats, decay: float, n_learned: int) -> None:
        """The first `n_learned` rows come from an earlier model."""
        self.values, self._decay = values.astype(np.float32), decay
        self._paces = np.full((len(values), 1)[: values.ndim], NEW_PACE if n_learned else 1, np.float32)
        self._paces[:n_learned] = LEARNED_PACE
        self._momentum, self._power = np.zeros((2, *values.shape), np.float32)

    def move(self, gradient: Floats, rate: float, rows: Ints | slice) -> None:
        gradient += np.float32(1e-7)  # or an idle unit's moments would fade into denormal numbers, which are slow
        momentum = self._momentum[rows] = np.float32(0.9) * self._momentum[rows] + gradient
        power = self._power[rows] = np.float32(0.99) * self._power[rows] + gradient * gradient
        step = momentum / (np.sqrt(power) + np.float32(1e-3))
        self.values[rows] -= np.float32(rate) * self._paces[rows] * (step + np.float32(self._decay) * self.values[rows])


def _bonus(n_classes: int) -> Floats:
    return FILLER_BONUS * (np.arange(n_classes) < FIRST_STATE)


class Head:
    """The two layers in floats."""

    def __init__(
        self, centre: Floats, n_classes: int, start: EncoderAcoustics | None, rng: np.random.Generator
    ) -> None:
        self._centre, self._n_moves = centre, 0
        parts = [rng.normal(0, len(centre) ** -0.5, (HIDDEN, len(centre))), np.zeros(HIDDEN)]
        parts += [np.zeros((n_classes, HIDDEN)), np.zeros(n_classes)]
        if start:
            (first, first_bias), (second, second_bias) = start.hidden.plain(), start.output.plain()
            scale = INPUT_GAIN / np.linalg.norm(first, axis=1).clip(1e-3)  # back to the sizes that the rate suits
            parts[:2] = first * scale[:, None] / INPUT_GAIN, (first_bias + first @ centre) * scale
            parts[2][: len(second)], parts[3][: len(second)] = second / scale, second_bias - _bonus(len(second))
        n_learned = np.repeat([HIDDEN, len(start.output.bias)] if start else [0, 0], 2)
        self._parts = [
            _Adam(part, WEIGHT_DECAY * (part.ndim == 2), n) for part, n in zip(parts, n_learned, strict=True)
        ]

    def gradients(self, inputs: Floats, targets: Floats, rows: Ints | slice, log_priors: Floats) -> list[Floats]:
        """The priors are added to the outputs, which so learn likelihood ratios, whatever words an update sees."""
        first, first_bias, second, second_bias = (part.values for part in self._parts)
        inputs = (inputs - self._centre) * np.float32(INPUT_GAIN)
        hidden, weights = inputs @ first.T, second[rows]
        hidden += first_bias
        np.maximum(hidden, 0, out=hidden)
        slopes = hidden @ weights.T
        slopes += second_bias[rows] + log_priors
        slopes -= slopes.max(axis=1, keepdims=True)
        np.exp(np.maximum(slopes, -25, out=slopes), out=slopes)
        slopes /= slopes.sum(axis=1, keepdims=True)
        slopes -= targets
        earlier = slopes @ weights
        earlier *= hidden > 0
        return [earlier.T @ inputs, earlier.sum(axis=0), slopes.T @ hidden, slopes.sum(axis=0)]

    def move(self, gradients: list[Floats], rows: Ints | slice, pace: float) -> None:
        self._n_moves += 1
        rate = RATE * pace * (1 - 0.99**self._n_moves) ** 0.5
        for part, gradient, own in zip(self._parts, gradients, (slice(None), slice(None), rows, rows), strict=True):
            part.move(gradient, rate, own)

    def layers(self, sample: Floats) -> tuple[Layer, Layer]:
        """In the kernel's integers, with each hidden unit scaled to the range that it has on a sample of steps."""
        first, first_bias, second, second_bias = (part.values for part in self._parts)
        weights = first * np.float32(INPUT_GAIN)
        bias = first_bias - weights @ self._centre
        scale = np.maximum(1.2 * (sample @ weights.T + bias).max(axis=0), 1) / MOST_HIDDEN
        hidden = Layer.of(weights / scale[:, None], bias / scale)
        return hidden, Layer.of(second * scale, second_bias + _bonus(len(second)))


class HeadTrainer:
    def __init__(
        self, encoder: Encoder, offsets: Ints, jitter: float, teacher: Teacher | None, rng: np.random.Generator
    ) -> None:
        """`jitter`: how far, in spreads of one sound, steps are moved at random to stand for voices not heard."""
        self._offsets, self._teacher, self._rng = FIRST_STATE + offsets, teacher, rng
        self._head = Head(encoder.usual_speech, self._offsets[-1], teacher.acoustics if teacher else None, rng)
        self._speech = to_levels(encoder.imagine("speech", N_IMAGINED, rng))
        self._background = to_levels(encoder.imagine("background", N_IMAGINED // 8, rng))
        self._jitters = encoder.scatter("speech", N_JITTERS, rng) * np.float32(jitter)
        self._group_size = max(int((len(offsets) - 1) * GROUP_STATES / offsets[-1]), 2)
        self._n_known = FIRST_STATE + len(teacher.memory.means) if teacher else 0
        if teacher:
            self._lapses = teacher.memory.scatter(N_JITTERS, rng)

    def _any(self, pool: AnyArray, n: int) -> AnyArray:
        start = self._rng.integers(len(pool) - n)
        return pool[start : start + n]

    def _group(self, heard: Ints) -> tuple[Ints, Ints]:
        """Some words, of which up to half are sure to be among those `heard`; and the classes of an update on them."""
        offsets, words = self._offsets, np.arange(len(self._offsets) - 1)
        if self._group_size >= len(words):
            return words, np.arange(offsets[-1])
        words = np.union1d(*(self._rng.permutation(some)[: self._group_size // 2] for some in (heard, words)))
        return words, np.concatenate(
            [np.arange(FIRST_STATE), *map(np.arange, offsets[words], offsets[words + 1], strict=True)]
        )

    def _lesson(self, steps: Steps, chosen: Ints, rows: Ints, shares: Floats) -> Lesson:
        rng, teacher = self._rng, self._teacher
        imagined = [
            pool[rng.integers(len(pool), size=n)]
            for pool, n in ((self._speech, N_SPEECH), (self._background, N_BACKGROUND))
        ]
        inputs = from_levels(np.concatenate([steps.levels[chosen], *imagined]))
        reach = np.where(steps.voiced[chosen, None], np.float32(1), np.float32(PAUSE_JITTER))
        inputs[: len(chosen)] += reach * self._any(self._jitters, len(chosen))
        classes = np.append(steps.classes[chosen], np.repeat([OTHER_SPEECH, BACKGROUND], [N_SPEECH, N_BACKGROUND]))
        known = rows[rows < self._n_known]
        recalling = teacher is not None and len(known) > FIRST_STATE
        targets = np.zeros((len(inputs) + N_RECALLED * recalling, len(rows)), np.float32)
        targets[np.arange(len(classes)), rows.searchsorted(classes)] = 1
        if teacher and recalling:
            shares[FIRST_STATE : len(known)] += N_RECALLED / (len(known) - FIRST_STATE)
            recalled = teacher.memory.means[rng.choice(known[FIRST_STATE:], N_RECALLED) - FIRST_STATE]
            inputs = np.concatenate([inputs, recalled + self._any(self._lapses, N_RECALLED)])
            scores = teacher.acoustics.of_features([inputs[len(chosen) :]]).rows[:, known]
            targets[len(chosen) :, : len(known)] = softmax(scores + (np.log(shares[: len(known)]) - _bonus(len(known))))
        some = rows if len(rows) < self._offsets[-1] else slice(None)
        return Lesson(inputs, targets, some, np.log(shares, dtype=np.float32))

    def run(
        self, steps: Steps, n_updates: int, pace: float, report: Callable[[], None], n_jobs: int | None
    ) -> tuple[Layer, Layer]:
        """One round, in which the rate rises to `pace` and settles to nothing; and the layers after it."""
        rng, order = self._rng, np.argsort(steps.classes, kind="stable")
        counts = np.bincount(steps.classes, minlength=self._offsets[-1])
        bounds = np.append(0, counts.cumsum())[self._offsets]  # of each word's steps, in that order
        unspoken, heard = N_UNSPOKEN * counts[:FIRST_STATE] / bounds[0], np.flatnonzero(np.diff(bounds))
        unspoken[[BACKGROUND, OTHER_SPEECH]] += N_BACKGROUND, N_SPEECH
        smoothed = counts + RARITY * counts[FIRST_STATE:].mean()

        def lesson() -> Lesson:
            words, rows = self._group(heard)
            ends = (bounds[words + 1] - bounds[words]).cumsum()
            spoken = rng.integers(ends[-1], size=N_SPOKEN)
            spoken += (bounds[words + 1] - ends)[ends.searchsorted(spoken, "right")]
            chosen = order[np.append(spoken, rng.integers(bounds[0], size=N_UNSPOKEN))]
            shares = np.append(unspoken, smoothed[rows[FIRST_STATE:]] * (N_SPOKEN / ends[-1]))
            return self._lesson(steps, chosen, rows, shares)

        # The same two parts on any number of threads, so that their sums are the same.
        coming = lesson()
        with helping_hand(n_jobs) as begin:
            for done in range(n_updates):
                inputs, targets, rows, log_priors = coming
                cut = int(FIRST_PART * len(inputs))
                first = begin(partial(self._head.gradients, inputs[:cut], targets[:cut], rows, log_priors))
                second, coming = self._head.gradients(inputs[cut:], targets[cut:], rows, log_priors), lesson()
                now = pace * min((done + 1) / 20, 1, (1 - done / n_updates) / SETTLING_SHARE)
                self._head.move([np.add(a, b, out=a) for a, b in zip(first(), second, strict=True)], rows, now)
                report()
        sample = [self._speech[:6000], self._background[:1000], steps.levels[:: len(order) // 8000 + 1]]
        return self._head.layers(from_levels(np.concatenate(sample)))
