"""The trellis written plainly, and by enumerating every path. The second checks the first, which checks the kernel."""

from itertools import product

import numpy as np

NEVER = -np.inf


def default_ends(transitions, start, end):
    n = len(transitions)
    backward = np.isfinite(transitions[np.tril_indices(n, -1)]).any()
    if start is None:
        start = np.where(np.arange(n) == 0, 0.0, NEVER)
    if end is None:
        end = np.where(backward | (np.arange(n) == n - 1), 0.0, NEVER)
    return start, end


def path_score(path, emissions, transitions, slots=None, start=None, end=None):
    start, end = default_ends(transitions, start, end)
    path = np.asarray(path)
    if slots is not None:
        entries = np.flatnonzero(np.diff(path)) + 1
        if any(not slots[path[t]][0] <= t <= slots[path[t]][1] for t in entries):
            return NEVER
    along = np.asarray(emissions, np.float64)[np.arange(len(path)), path]
    return start[path[0]] + along.sum() + transitions[path[:-1], path[1:]].sum() + end[path[-1]]


def enumerate_paths(emissions, *model):
    n_frames, n_states = emissions.shape
    return max(path_score(path, emissions, *model) for path in product(range(n_states), repeat=n_frames))


def live_cells(n_frames, transitions, slots, start, end):
    n_states = len(transitions)
    live = np.ones((n_frames, n_states), bool)
    if slots is not None:
        for j in range(n_states):
            successors = [k for k in range(n_states) if k != j and transitions[j, k] > NEVER]
            first = 0 if start[j] > NEVER else slots[j][0]
            last = max((min(slots[k][1], n_frames - 1) - 1 for k in successors), default=-1)
            last = n_frames - 1 if end[j] > NEVER else last
            live[:, j] = [first <= t <= last for t in range(n_frames)]
    return live


def plain_viterbi(emissions, transitions, slots=None, start=None, end=None):
    """The best score, and the log-additions counted one by one."""
    n_frames, n_states = emissions.shape
    start, end = default_ends(transitions, start, end)
    live = live_cells(n_frames, transitions, slots, start, end)
    delta = np.where(live[0], start + emissions[0], NEVER)
    additions = 0
    for t in range(1, n_frames):
        best = np.full(n_states, NEVER)
        for i, j in np.argwhere(transitions > NEVER):
            allowed = live[t, j] if i == j else slots is None or slots[j][0] <= t <= slots[j][1]
            if live[t - 1, i] and allowed:
                additions += 1
                best[j] = max(best[j], delta[i] + transitions[i, j])
        delta = np.where(live[t], best + emissions[t], NEVER)
    return (delta + end).max(), additions


def left_to_right(n_states, skips=False):
    matrix = np.eye(n_states) + np.eye(n_states, k=1) + skips * np.eye(n_states, k=2)
    with np.errstate(divide="ignore"):
        return np.log(matrix / matrix.sum(axis=1, keepdims=True))


def word_matrix(models, word):
    into = models.transitions[models.states(word)]
    matrix = np.full((len(into), len(into)), NEVER)
    for j, back in np.argwhere(into > NEVER):
        matrix[j - back, j] = into[j, back]
    return matrix


def word_emissions(models, word, sequence):
    """(T, N) log emissions in float64."""
    z = (np.asarray(sequence, np.float64) - models.centre) * models.scale
    rows = np.hstack([z, z * z])[:, : models.weights.shape[1]] @ models.weights.T + models.bias
    if models.codeword_weights is None:
        mixed = np.logaddexp.reduce(rows.reshape(len(z), len(models.transitions), -1), axis=2)
        return mixed[:, models.states(word)]
    rows[rows < np.sort(rows, axis=1)[:, [-models.n_best]]] = NEVER
    peak = rows.max(axis=1, keepdims=True)
    return np.log(np.exp(rows - peak) @ models.codeword_weights[:, models.states(word)]) + peak
