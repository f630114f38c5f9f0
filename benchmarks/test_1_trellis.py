import librosa
import numpy as np
import pytest
from baseline import best_paths
from hmmlearn import _hmmc

import tchmm


def problem(n_frames, n_states, dense=False, n_items=()):
    """Every path may end anywhere, as the peers have it; late states score best late, so the last state wins."""
    rng = np.random.default_rng(0)
    due = np.linspace(0, n_states - 1, n_frames)[:, None]
    scores = rng.normal(-6, 1, (*n_items, n_frames, n_states)) - (not dense) * np.abs(due - np.arange(n_states)) ** 0.5
    scores[..., -1, :-1] -= 50
    moves = rng.random((n_states, n_states)) if dense else 4 * np.eye(n_states) + np.eye(n_states, k=1)
    moves /= moves.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore"):
        return scores, moves, np.log(moves), np.eye(n_states)[0], np.log(np.eye(n_states)[0])


CASES = {
    "`viterbi`, T = 50, N = 10, left-to-right": (problem(50, 10), 2),
    "`viterbi`, T = 2,000, N = 100, left-to-right": (problem(2000, 100), 20),
    "`viterbi`, T = 2,000, N = 100, dense": (problem(2000, 100, dense=True), 3),
}


@pytest.mark.parametrize("side", ["tchmm", "hmmlearn", "librosa"])
@pytest.mark.parametrize("work", CASES)
def test_one_call(timed, work, side):
    (scores, moves, log_moves, start, log_start), goal = CASES[work]
    log_start, likelihoods = log_start if "dense" in work else None, np.exp(scores.T)
    calls = {
        "tchmm": lambda: tchmm.viterbi(scores, log_moves, None, log_start)[1],
        "hmmlearn": lambda: _hmmc.viterbi(start, moves, scores)[1],
        "librosa": lambda: librosa.sequence.viterbi(likelihoods, moves, p_init=start),
    }
    calls[side]()
    assert timed(work, side, calls[side], goal).tolist() == calls["tchmm"]().tolist()


@pytest.mark.parametrize("side", ["tchmm", "Numba"])
def test_batch(timed, side):
    scores, _, log_moves, _, _ = problem(50, 10, n_items=[1000])
    stay, advance = np.diag(log_moves).copy(), np.append(-np.inf, np.diag(log_moves, 1))
    calls = {
        "tchmm": lambda: tchmm.viterbi_batch(scores, log_moves).path,
        "Numba": lambda: best_paths(scores, stay, advance)[1],
    }
    calls[side]()
    paths = timed("`viterbi_batch`, 1,000 of the small case, with paths", side, calls[side], 2)
    assert np.array_equal(paths, calls["tchmm"]())
