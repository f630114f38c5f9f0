"""Train the feature network to name each step's state, on versions of the takes that never repeat."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.kernels import network as kernel
from tchmm.parallel import count_threads
from tchmm.speech.material import Material
from tchmm.speech.network import Network

WIDTH = 72
DILATIONS = (1, 1, 1, 2, 3)  # an output sees 170 ms to either side
TAPS = 3
UPDATE_CLIPS = 24
LAYER_RATE, ADAM_RATE, WEIGHT_DECAY = 0.02, 0.003, 0.04
SETTLING_SHARE = 0.7  # of the updates, over which the rates fall to zero
NORMALISER_WEIGHT = 0.08
# An update's steps are always cut in two, so that sums keep one order. The thread with the smaller part also
# makes the next lesson: the work that needs the GIL then meets no rival for it.
LARGER_PART = 0.63


class Snapshot(NamedTuple):
    network: Network
    head: Floats  # (classes, width + 1): weights and bias of each class's log posterior


class NetworkTrainer:
    """The layers' weights move by Muon; their biases and the head by Adam."""

    def __init__(self, material: Material, n_updates: int, seed: int) -> None:
        self._material, self._n_bands, self.n_updates, self.n_done = material, material.bands.count, n_updates, 0
        self._rng = rng = np.random.default_rng(seed)
        sample = material.lesson(rng.integers(len(material.words), size=200), rng)[0]
        self._centre, self._scale = sample.mean(axis=1, keepdims=True), np.float32(0.6 / sample.std(axis=1).mean())

        fans = [TAPS * len(sample)] + [TAPS * WIDTH] * (len(DILATIONS) - 1)
        parts = [part for fan in fans for part in (rng.normal(0, fan**-0.5, WIDTH * fan), np.zeros(WIDTH))]
        parts += [np.zeros((len(material.priors) + 1) * WIDTH), np.append(np.log(material.priors), 0)]
        ends = np.cumsum([len(part) for part in parts]).tolist()
        self._parts = [slice(end - len(part), end) for end, part in zip(ends, parts, strict=True)]
        self._parameters = np.concatenate(parts, dtype=np.float32)
        self._average, self._momentum, self._power = self._parameters.copy(), *np.zeros((2, ends[-1]), np.float32)
        self._gradients = np.zeros((2, ends[-1]), np.float32)
        self._network = kernel.Network(self._parameters, self._n_bands, WIDTH, DILATIONS)

    def _lesson(self, takes: Ints, chances: Floats) -> list[tuple[Floats, Ints]]:
        """Standardised inputs and their labels, in two parts."""
        chosen, context = takes[chances.searchsorted(self._rng.random(UPDATE_CLIPS))], self._network.context
        inputs, labels = self._material.lesson(chosen, self._rng)
        inputs -= self._centre
        cuts = [context, context + int(LARGER_PART * (len(labels) - 2 * context)), len(labels) - context]
        return [(inputs[:, a - context : b + context] * self._scale, labels[a:b]) for a, b in pairwise(cuts)]

    def _learn(self, part: int, lesson: list[tuple[Floats, Ints]]) -> None:
        self._network.learn(*lesson[part], len(self._material.priors), NORMALISER_WEIGHT, self._gradients[part])

    def _state(self, part: slice) -> tuple[Floats, Floats, Floats]:
        return self._parameters[part], self._gradients[:, part], self._momentum[part]

    def _move_layers(self, layers: list[slice], pace: float) -> None:
        for part in layers:
            kernel.muon_step(*self._state(part), WIDTH, pace * LAYER_RATE, WEIGHT_DECAY)

    def _move_the_rest(self, pace: float) -> None:
        rate = pace * ADAM_RATE * (1 - 0.99 ** (self.n_done + 1)) ** 0.5
        for part in [*self._parts[1:-2:2], *self._parts[-2:]]:
            kernel.adam_step(*self._state(part), self._power[part], rate)

    def run(self, until: int, takes: Ints, weights: Floats, n_jobs: int | None, report: Callable[[], None]) -> None:
        """Train up to update `until`, on `takes` drawn in proportion to their `weights`."""
        chances, layers = weights.cumsum() / weights.sum(), self._parts[:-2:2]
        chances[-1] = 1
        lesson = self._lesson(takes, chances)
        with ThreadPoolExecutor(1) as pool:

            def beside(task: Callable[[], None]) -> Callable[[], None]:
                """Start a task on the other thread, if there is one. Calling the result finishes it."""
                return pool.submit(task).result if count_threads(n_jobs) > 1 else task

            while self.n_done < until:
                finish = beside(partial(self._learn, 0, lesson))
                self._learn(1, lesson)
                lesson = self._lesson(takes, chances)
                finish()
                pace = min((self.n_done + 1) / 20, 1, (1 - self.n_done / self.n_updates) / SETTLING_SHARE)
                finish = beside(partial(self._move_layers, layers[::2], pace))
                self._move_layers(layers[1::2], pace)
                self._move_the_rest(pace)
                finish()
                self.n_done += 1
                if self.n_done % 8 == 0:
                    self._average += np.float32(min(200 / self.n_updates, 1)) * (self._parameters - self._average)
                report()

    def snapshot(self) -> Snapshot:
        """The network as it stands; before the end, a running average, which stands in for the steps that settle it."""
        values = (self._parameters if self.n_done == self.n_updates else self._average).copy()
        first = values[self._parts[0]].reshape(WIDTH, TAPS, -1)
        first *= self._scale
        values[self._parts[1]] -= first.sum(axis=1) @ self._centre[:, 0]
        head = np.column_stack([values[self._parts[-2]].reshape(-1, WIDTH), values[self._parts[-1]]])
        return Snapshot(Network(self._n_bands, DILATIONS, values[: self._parts[-2].start], head[-1].copy()), head[:-1])
