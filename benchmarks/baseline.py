"""The hand-tuned baseline: float32, one BLAS product for all Gaussians, in-place log-sum-exp, a Numba trellis."""

from timeit import repeat

import numba
import numpy as np

NEVER = np.float32(-1e30)  # finite, so that Numba may use fast maths


@numba.njit(fastmath=True)
def score_words(emissions, lengths, stay, advance, firsts, lasts):
    """All words' states lie in one row, which Numba vectorises; `advance` is NEVER into a word's first state."""
    scores = np.empty((len(lengths), len(lasts)), np.float32)
    before, now = np.full(len(stay) + 1, NEVER), np.full(len(stay) + 1, NEVER)
    row = 0
    for clip, length in enumerate(lengths):
        before[:] = NEVER
        for state in firsts:
            before[state + 1] = emissions[row, state]
        for t in range(row + 1, row + length):
            frame = emissions[t]
            for j in range(len(stay)):
                now[j + 1] = max(before[j + 1] + stay[j], before[j] + advance[j]) + frame[j]
            before, now = now, before
        for word, state in enumerate(lasts):
            scores[clip, word] = before[state + 1]
        row += length
    return scores


@numba.njit
def best_paths(emissions, stay, advance):
    """A left-to-right Viterbi with paths, for (B, T, N) scores."""
    n_items, n_frames, n_states = emissions.shape
    scores, paths = np.empty(n_items), np.empty((n_items, n_frames), np.int64)
    moved, before, now = np.zeros((n_frames, n_states), np.uint8), np.empty(n_states + 1), np.empty(n_states + 1)
    for item in range(n_items):
        before[:], now[0] = -np.inf, -np.inf
        before[1] = emissions[item, 0, 0]
        for t in range(1, n_frames):
            for j in range(n_states):
                held, entered = before[j + 1] + stay[j], before[j] + advance[j]
                moved[t, j] = entered > held
                now[j + 1] = max(held, entered) + emissions[item, t, j]
            before, now = now, before
        scores[item], state = before[n_states], n_states - 1
        for t in range(n_frames - 1, -1, -1):
            paths[item, t] = state
            state -= moved[t, state]
    return scores, paths


class Baseline:
    """Scores the same models as a `WordModels`. With a codebook it keeps every codeword, which is its faster way."""

    def __init__(self, models):
        self.n_states, self.codeword_weights = len(models.transitions), models.codeword_weights
        rows = np.column_stack([models.weights, models.bias])
        if self.codeword_weights is None:
            rows = rows.reshape(self.n_states, -1, rows.shape[1]).transpose(1, 2, 0)
        self.rows = np.ascontiguousarray(rows)
        self.centre, self.scale = models.centre.astype(np.float32), models.scale.astype(np.float32)
        self.stay, self.advance = np.maximum(models.transitions[:, :2].T, NEVER).astype(np.float32, order="C")
        self.ends, self.batch_size = (models.offsets[:-1], models.offsets[1:] - 1), 1

    def _emissions(self, frames):
        z = (frames - self.centre) * self.scale
        expanded = np.concatenate([z, z * z, np.ones((len(z), 1), np.float32)], axis=1)
        terms = expanded @ self.rows if self.codeword_weights is None else self.rows @ expanded.T
        peak = terms.max(axis=0)
        terms -= peak
        if self.codeword_weights is None:
            total = np.exp(terms, out=terms).sum(axis=0)
        else:  # denormal numbers would slow the product
            np.exp(np.maximum(terms, np.float32(-60), out=terms), out=terms)
            total, peak = terms.T @ self.codeword_weights, peak[:, None]
        np.log(total, out=total)
        total += peak
        return total

    def scores(self, sequences):
        batches = (sequences[i : i + self.batch_size] for i in range(0, len(sequences), self.batch_size))
        return np.concatenate(
            [
                score_words(
                    self._emissions(np.concatenate(batch)),
                    np.array([len(s) for s in batch]),
                    self.stay,
                    self.advance,
                    *self.ends,
                )
                for batch in batches
            ]
        )

    def at_best_batch_size(self, sequences):
        def seconds(size):
            self.batch_size = size
            return min(repeat(lambda: self.scores(sequences), number=1, repeat=3))

        self.batch_size = min((1, 2, 4, 8, 16, 32, 64), key=seconds)
        return self


@numba.njit
def ctc_path(log_probs, labels):
    """The whole CTC trellis, as one would first write it. `labels` has the blanks in it."""
    n_frames, n_states = len(log_probs), len(labels)
    steps = np.zeros((n_frames, n_states), np.int8)
    before, now = np.full(n_states, -np.inf), np.full(n_states, -np.inf)
    before[:2] = log_probs[0, labels[:2]]
    for t in range(1, n_frames):
        for j in range(n_states):
            best, step = before[j], 0
            if j > 0 and before[j - 1] > best:
                best, step = before[j - 1], 1
            if j > 1 and labels[j] != labels[j - 2] and before[j - 2] > best:
                best, step = before[j - 2], 2
            now[j], steps[t, j] = best + log_probs[t, labels[j]], step
        before, now = now, before
    path = np.full(n_frames, n_states - 2 + np.argmax(before[-2:]))
    for t in range(n_frames - 1, 0, -1):
        path[t - 1] = path[t] - steps[t, path[t]]
    return path


@numba.njit
def sparse_path(scores, starts, sources, weights):
    """Viterbi over the rows of a CSR matrix that lists each state's sources. Paths start and end anywhere."""
    n_frames, n_states = scores.shape
    pointers = np.zeros((n_frames, n_states), np.int32)
    before, now = scores[0].copy(), np.empty(n_states)
    for t in range(1, n_frames):
        for j in range(n_states):
            best, source = -np.inf, 0
            for k in range(starts[j], starts[j + 1]):
                if before[sources[k]] + weights[k] > best:
                    best, source = before[sources[k]] + weights[k], sources[k]
            now[j], pointers[t, j] = best + scores[t, j], source
        before, now = now, before
    path = np.full(n_frames, np.argmax(before))
    for t in range(n_frames - 1, 0, -1):
        path[t - 1] = pointers[t, path[t]]
    return path
