"""Train the feature network to name each step's state, on versions of the takes that never repeat."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.kernels import network as kernel
from tchmm.parallel import count_threads
from tchmm.speech.material import Material
from tchmm.speech.network import Network

WIDTH = 72
DILATIONS = (1, 1, 1, 2, 3)  # an output sees 170 ms to either side
LAYER_RATE, ADAM_RATE, MOMENTUM, WEIGHT_DECAY = 0.02, 0.003, 0.9, 0.04
SETTLING_SHARE = 0.7  # of the updates, over which the rates fall to zero
NORMALISER_WEIGHT = 0.08
SHARD_CLIPS = 12
N_SHARDS = 2  # an update's clips are split this way whatever the threads, so that sums keep one order
UPDATES_A_DRAW = 4
TAPS = 3


class Snapshot(NamedTuple):
    network: Network
    head: Floats  # (classes, width + 1): weights and bias of each class's log posterior


def orthogonalised(matrix: Floats) -> Floats:
    """Push every singular value towards 1 by Newton-Schulz rounds, as in the Muon optimiser."""
    x = matrix / (np.float32(np.vdot(matrix, matrix) ** 0.5) + np.float32(1e-12))
    for _ in range(3):
        gram = x @ x.T
        step = gram @ gram
        step *= np.float32(2.0315)
        step -= np.float32(4.775) * gram
        step.flat[:: len(step) + 1] += np.float32(3.4445)
        x = step @ x
    return x


class NetworkTrainer:
    """The layers' weights move by orthogonalised momentum; their biases and the head by Adam."""

    def __init__(self, material: Material, n_updates: int, seed: int) -> None:
        n_bands, priors = material.bands.count, material.priors
        self._material, self._n_bands, self._n_classes = material, n_bands, len(priors)
        self.n_updates, self.n_done = n_updates, 0
        self._rngs = [np.random.default_rng([seed, shard]) for shard in range(N_SHARDS)]
        self._waiting: list[list[tuple[Floats, Ints]]] = [[] for _ in range(N_SHARDS)]

        rng, fans = self._rngs[0], [TAPS * 3 * n_bands] + [TAPS * WIDTH] * (len(DILATIONS) - 1)
        parts = [part for fan in fans for part in (rng.normal(0, fan**-0.5, WIDTH * fan), np.zeros(WIDTH))]
        parts += [np.zeros((len(priors) + 1) * WIDTH), np.append(np.log(priors), 0)]
        ends = np.cumsum([len(part) for part in parts])
        self._parts = [slice(end - len(part), end) for end, part in zip(ends, parts, strict=True)]
        self._parameters = np.concatenate(parts, dtype=np.float32)
        self._average, self._momentum, self._power = self._parameters.copy(), *np.zeros((2, ends[-1]), np.float32)
        self._gradients = np.zeros((N_SHARDS, ends[-1]), np.float32)
        self._network = kernel.Network(self._parameters, n_bands, WIDTH, DILATIONS)
        sample = material.lesson(rng.integers(len(material.words), size=200), rng)[0]
        self._centre, self._scale = sample.mean(axis=1, keepdims=True), np.float32(0.6 / sample.std(axis=1).mean())

    def _learn(self, shard: int, takes: Ints, chances: Floats) -> None:
        rng, waiting, context = self._rngs[shard], self._waiting[shard], self._network.context
        if not waiting:
            chosen = takes[np.searchsorted(chances, rng.random(UPDATES_A_DRAW * SHARD_CLIPS))]
            inputs, labels = self._material.lesson(chosen, rng)
            inputs -= self._centre
            inputs *= self._scale
            size = (len(labels) - 2 * context) // UPDATES_A_DRAW
            for start in range(0, UPDATES_A_DRAW * size, size):
                waiting.append(
                    (
                        inputs[:, start : start + size + 2 * context].copy(),
                        labels[start + context : start + context + size],
                    )
                )
        inputs, labels = waiting.pop()
        self._network.learn(inputs, labels, self._n_classes, NORMALISER_WEIGHT, self._gradients[shard])
        self._gradients[shard] /= len(labels)

    def _update(self, shard: int) -> None:
        done = self.n_done + 1
        pace = min(done / 20, 1, (1 - self.n_done / self.n_updates) / SETTLING_SHARE)
        for index, part in enumerate(self._parts):
            if index // 2 % N_SHARDS != shard:
                continue
            values, momentum, gradient = (
                self._parameters[part],
                self._momentum[part],
                self._gradients[:, part].sum(axis=0),
            )
            momentum *= np.float32(MOMENTUM)
            momentum += gradient
            if index % 2 == 0 and index < 2 * len(DILATIONS):
                gradient += np.float32(MOMENTUM) * momentum
                values *= np.float32(1 - pace * LAYER_RATE * WEIGHT_DECAY)
                values -= np.float32(pace * LAYER_RATE) * orthogonalised(gradient.reshape(WIDTH, -1)).ravel()
            else:
                power = self._power[part]
                power += np.float32(0.01) * (gradient * gradient - power)
                rate = pace * ADAM_RATE * (1 - MOMENTUM) * (1 - 0.99**done) ** 0.5
                values -= np.float32(rate) * momentum / (np.sqrt(power) + np.float32(1e-8))
            if done % 4 == 0:
                self._average[part] += np.float32(min(100 / self.n_updates, 1)) * (values - self._average[part])

    def run(self, until: int, takes: Ints, weights: Floats, n_jobs: int | None, report: Callable[[], None]) -> None:
        """Train up to update `until`, on `takes` drawn in proportion to their `weights`."""
        chances = weights.cumsum() / weights.sum()
        chances[-1] = 1
        with ThreadPoolExecutor(N_SHARDS - 1) as pool:

            def for_each_shard(task: Callable[..., None], *arguments: object) -> None:
                others = range(1, N_SHARDS if count_threads(n_jobs) > 1 else 1)
                running = [pool.submit(task, shard, *arguments) for shard in others]
                for shard in range(N_SHARDS):
                    if shard not in others:
                        task(shard, *arguments)
                for future in running:
                    future.result()

            while self.n_done < until:
                for_each_shard(self._learn, takes, chances)
                for_each_shard(self._update)
                self.n_done += 1
                report()

    def snapshot(self) -> Snapshot:
        """The network as it stands; before the end, a running average, which stands in for the steps that settle it."""
        values = (self._parameters if self.n_done == self.n_updates else self._average).copy()
        first = values[self._parts[0]].reshape(WIDTH, TAPS, -1)
        first *= self._scale
        values[self._parts[1]] -= first.sum(axis=1) @ self._centre[:, 0]
        head = np.column_stack([values[self._parts[-2]].reshape(-1, WIDTH), values[self._parts[-1]]])
        return Snapshot(Network(self._n_bands, DILATIONS, values[: self._parts[-2].start], head[-1].copy()), head[:-1])
