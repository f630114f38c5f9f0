"""Train the feature network to name each step's state, on versions of the takes that never repeat."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.variation import Variation
from tchmm.kernels import network as kernel
from tchmm.parallel import count_threads
from tchmm.speech.network import FRAMES_A_STEP, Network
from tchmm.tune import T

N_SHARDS = 2  # an update's clips are split this way whatever the threads, so that sums keep one order
UPDATES_A_DRAW = 4
TAPS = 3


class Snapshot(NamedTuple):
    network: Network
    head: Floats  # (classes, width + 1): weights and bias of each class's log posterior


def orthogonalised(matrix: Floats) -> Floats:
    """Push every singular value towards 1 by Newton-Schulz rounds, as in the Muon optimiser."""
    x = matrix / (np.float32(np.vdot(matrix, matrix) ** 0.5) + np.float32(1e-12))
    for _ in range(T.ns):
        gram = x @ x.T
        step = gram @ gram
        step *= np.float32(2.0315)
        step -= np.float32(4.775) * gram
        step.flat[:: len(step) + 1] += np.float32(3.4445)
        x = step @ x
    return x


class NetworkTrainer:
    """The layers' weights move by orthogonalised momentum; their biases and the head by Adam."""

    def __init__(self, variation: Variation, labels: Ints, priors: Floats, n_bands: int, n_updates: int, seed: int):
        """`labels`: the class of each frame of the variation's takes. `priors`: each class's share."""
        self._variation, self._n_bands, self._n_classes = variation, n_bands, len(priors)
        self._labels = np.append(labels, 0).astype(np.int32)
        self.n_updates, self.n_done = n_updates, 0
        self._rngs = [np.random.default_rng([seed, shard]) for shard in range(N_SHARDS)]
        self._waiting: list[list[tuple[Floats, Ints]]] = [[] for _ in range(N_SHARDS)]

        rng, fans = self._rngs[0], [TAPS * 3 * n_bands] + [TAPS * T.C] * (len(T.dil) - 1)
        parts = [part for fan in fans for part in (rng.normal(0, fan**-0.5, T.C * fan), np.zeros(T.C))]
        parts += [np.zeros((len(priors) + 1) * T.C), np.append(np.log(priors), 0)]
        ends = np.cumsum([len(part) for part in parts])
        self._parts = [slice(end - len(part), end) for end, part in zip(ends, parts, strict=True)]
        self._parameters = np.concatenate(parts, dtype=np.float32)
        self._average, self._momentum, self._power = self._parameters.copy(), *np.zeros((2, ends[-1]), np.float32)
        self._gradients = np.zeros((N_SHARDS, ends[-1]), np.float32)
        self._network = kernel.Network(self._parameters, n_bands, T.C, T.dil)
        sample = self._inputs(rng.integers(variation.n_takes, size=200), rng)[0]
        self._centre, self._scale = sample.mean(axis=1, keepdims=True), np.float32(T.insc / sample.std(axis=1).mean())

    def _inputs(self, takes: Ints, rng: np.random.Generator) -> tuple[Floats, Ints, Ints]:
        """Inputs and labels of fresh versions end to end, and where each starts."""
        n = len(takes)
        snrs = np.where(rng.random(n) < T.clean, rng.uniform(25, 60, n), T.lo + (T.hi - T.lo) * rng.random(n) ** 1.3)
        snrs[rng.random(n) < T.empty] = -np.inf
        versions = self._variation.draw(takes, snrs, rng, (-3, T.margin))
        inputs = kernel.contrast_many(versions.powers, versions.starts, versions.lengths)
        starts, lengths = versions.starts // FRAMES_A_STEP, versions.lengths // FRAMES_A_STEP
        inputs *= np.repeat(np.exp(T.lj * rng.standard_normal(n, np.float32)), np.diff(starts, append=inputs.shape[1]))
        by_band = inputs.reshape(3, self._n_bands, -1)
        # Hide a few bands or steps, so that no decision rests on them alone.
        for start, length, (band, n_bands, step, n_steps) in zip(
            starts.tolist(), lengths.tolist(), rng.random((n, 4)).tolist(), strict=True
        ):
            if n_bands < T.mp:
                low = int(band * self._n_bands)
                by_band[:2, low : low + 1 + int(n_bands / T.mp * T.mask), start : start + length] = 0
                by_band[2, low : low + 1 + int(n_bands / T.mp * T.mask), start : start + length] = 0.5
            if n_steps < T.mp:
                first = start + int(step * length)
                by_band[:2, :, first : first + 1 + int(n_steps / T.mp * T.tmask)] = 0
                by_band[2, :, first : first + 1 + int(n_steps / T.mp * T.tmask)] = 0.5
        return inputs, self._labels[versions.sources[::FRAMES_A_STEP]], starts

    def _learn(self, shard: int, takes: Ints, chances: Floats) -> None:
        rng, waiting, context = self._rngs[shard], self._waiting[shard], self._network.context
        if not waiting:
            chosen = takes[np.searchsorted(chances, rng.random(UPDATES_A_DRAW * T.bs))]
            inputs, labels, _ = self._inputs(chosen, rng)
            inputs -= self._centre
            inputs *= self._scale
            size = (len(labels) - 2 * context) // UPDATES_A_DRAW
            for start in range(0, UPDATES_A_DRAW * size, size):
                waiting.append((inputs[:, start : start + size + 2 * context].copy(), labels[start + context : start + context + size]))
        inputs, labels = waiting.pop()
        self.loss = getattr(self, "loss", 0) * .99 + .01 * self._network.learn(inputs, labels, self._n_classes, T.zl, self._gradients[shard]) / len(labels)
        self._gradients[shard] /= len(labels)

    def _update(self, shard: int) -> None:
        done = self.n_done + 1
        pace = min(done / 20, 1, (1 - self.n_done / self.n_updates) / T.decay)
        for index, part in enumerate(self._parts):
            if index // 2 % N_SHARDS != shard:
                continue
            values, momentum, gradient = self._parameters[part], self._momentum[part], self._gradients[:, part].sum(axis=0)
            momentum *= np.float32(T.mom)
            momentum += gradient
            if index % 2 == 0 and index < 2 * len(T.dil):
                gradient += np.float32(T.mom) * momentum
                values *= np.float32(1 - pace * T.lr * T.wd)
                values -= np.float32(pace * T.lr) * orthogonalised(gradient.reshape(T.C, -1)).ravel()
            else:
                power = self._power[part]
                power += np.float32(0.01) * (gradient * gradient - power)
                rate = pace * T.alr * (1 - T.mom) * (1 - 0.99**done) ** 0.5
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
        first = values[self._parts[0]].reshape(T.C, TAPS, -1)
        first *= self._scale
        values[self._parts[1]] -= first.sum(axis=1) @ self._centre[:, 0]
        head = np.column_stack([values[self._parts[-2]].reshape(-1, T.C), values[self._parts[-1]]])
        return Snapshot(Network(self._n_bands, T.dil, values[: self._parts[-2].start], head[-1].copy()), head[:-1])
