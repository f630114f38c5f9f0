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


def enumerate_paths(emissions, transitions, slots=None, start=None, end=None, beam=None, combine=np.maximum):
    """Every complete path, and its score. A beam drops the paths whose cell falls behind, frame by frame."""
    n_frames, n_states = emissions.shape
    start, end = default_ends(transitions, start, end)
    paths = np.array(list(product(range(n_states), repeat=n_frames)))
    scores = np.array([path_score(path, emissions, transitions, slots, start, end) for path in paths])
    live, kept = live_cells(n_frames, transitions, slots, start, end), np.ones(len(paths), bool)
    for t in range(n_frames if beam is not None else 0):
        kept &= live[t, paths[:, t]]
        cells = np.full(n_states, NEVER)
        for head in {tuple(path[: t + 1]) for path in paths[kept]}:
            score = path_score(head, emissions, transitions, slots, start, np.zeros(n_states))
            cells[head[-1]] = combine(cells[head[-1]], score)
        kept &= (cells >= cells.max() - beam)[paths[:, t]]
    return paths, np.where(kept, scores, NEVER)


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


def _allowed(t, transitions, slots, before, now):
    """The transitions that are added from the live cells `before` into frame t."""
    for i, j in np.argwhere((transitions > NEVER) & before[:, None]).tolist():
        if now[j] if i == j else slots is None or slots[j][0] <= t <= slots[j][1]:
            yield i, j


def plain_trellis(emissions, transitions, slots, start, end, beam, combine):
    """Every cell, which are live, and the log-additions counted one by one."""
    n_frames, n_states = emissions.shape
    live = live_cells(n_frames, transitions, slots, start, end)
    delta, additions = np.full((n_frames, n_states), NEVER), 0
    delta[0] = start
    for t in range(n_frames):
        for i, j in _allowed(t, transitions, slots, live[t - 1], live[t]) if t else []:
            additions += 1
            delta[t, j] = combine(delta[t, j], delta[t - 1, i] + transitions[i, j])
        delta[t] = np.where(live[t], delta[t] + emissions[t], NEVER)
        if beam is not None:
            live[t] = (delta[t] > NEVER) & (delta[t] >= delta[t].max() - beam if delta[t].max() > NEVER else False)
            delta[t, ~live[t]] = NEVER
    return delta, live, additions


def plain_viterbi(emissions, transitions, slots=None, start=None, end=None, beam=None):
    """The best score, and the log-additions."""
    start, end = default_ends(transitions, start, end)
    delta, _, additions = plain_trellis(emissions, transitions, slots, start, end, beam, max)
    return (delta[-1] + end).max(), additions


def plain_sums(emissions, transitions, slots=None, start=None, end=None, beam=None):
    """The log of the sum over paths, the posteriors, and the log-additions of each pass."""
    start, end = default_ends(transitions, start, end)
    alpha, live, additions = plain_trellis(emissions, transitions, slots, start, end, beam, np.logaddexp)
    score, beta, backward = np.logaddexp.reduce(alpha[-1] + end), np.full(alpha.shape, NEVER), 0
    beta[-1] = end
    for t in range(len(alpha) - 1, 0, -1):
        for i, j in _allowed(t, transitions, slots, live[t - 1], live[t]):
            if live[t, j]:
                backward += 1
                beta[t - 1, i] = np.logaddexp(beta[t - 1, i], transitions[i, j] + emissions[t, j] + beta[t, j])
    return score, np.exp(alpha + beta - score) if score > NEVER else None, additions, backward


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
