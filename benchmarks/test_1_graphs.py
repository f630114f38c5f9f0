"""Sparse graphs, sums over paths, and hmmlearn's own models."""

import numpy as np
import pytest
from baseline import ctc_path, sparse_path
from ctc_forced_aligner.ctc_aligner import align_sequences
from hmmlearn import _hmmc, hmm
from scipy import sparse
from test_1_trellis import problem

import tchmm


@pytest.mark.parametrize("side", ["tchmm", "Numba", "ctc-forced-aligner"])
def test_ctc_trellis(timed, data, side):
    with np.load(data / "ctc-scores/chapter.npz") as chapter:
        log_probs, letters = chapter["log_probs"][:3000].astype(np.float32), chapter["labels"].tolist()
        tokens = np.array([letters.index(c) for c in "|".join(chapter["lines"]).upper().replace(" ", "|")[:800]])
    labels, states = np.append(np.column_stack([0 * tokens, tokens]), 0), np.arange(1601)
    skips = states[2:][labels[2:] != labels[:-2]]
    arcs = np.concatenate([states, states[:-1], skips - 2]), np.concatenate([states, states[1:], skips])
    graph = sparse.csr_array((np.zeros(len(arcs[0])), arcs))
    ends = [np.where(allowed, 0, -np.inf) for allowed in (states < 2, states > 1598)]
    calls = {
        "tchmm": lambda: labels[tchmm.viterbi(log_probs, graph, None, *ends, columns=labels).path],
        "Numba": lambda: labels[ctc_path(log_probs, labels)],
        "ctc-forced-aligner": lambda: align_sequences(log_probs[None], tokens[None], 0)[0][0],
    }
    calls[side]()
    heard = timed("`viterbi`, CTC, 3,000 frames × 800 tokens, no pruning", side, calls[side], 4)
    ours, theirs = (log_probs[np.arange(3000), path].sum(dtype=float) for path in (calls["tchmm"](), heard))
    assert ours == pytest.approx(theirs, abs=0.01)


@pytest.mark.parametrize("side", ["tchmm", "Numba over CSR"])
def test_sparse_graph(timed, side):
    rng, n = np.random.default_rng(0), 5000
    sources = np.concatenate([np.sort(rng.choice(n, 10, replace=False)) for _ in range(n)])
    graph = sparse.csc_array((np.log(rng.random(10 * n)), sources.astype(np.int32), 10 * np.arange(n + 1)))
    scores, anywhere = rng.normal(-6, 1, (2000, n)), np.zeros(n)
    calls = {
        "tchmm": lambda: tchmm.viterbi(scores, graph, None, anywhere).path,
        "Numba over CSR": lambda: sparse_path(scores, graph.indptr, graph.indices, graph.data),
    }
    calls[side]()
    path = timed("`viterbi`, T = 2,000, N = 5,000, 10 random transitions into each", side, calls[side], 2)
    assert np.array_equal(path, calls["tchmm"]())


@pytest.mark.parametrize("side", ["tchmm", "hmmlearn"])
@pytest.mark.parametrize("function", ["forward", "posteriors"])
@pytest.mark.parametrize(("n_states", "dense", "goal"), [(10, True, 3), (100, True, 3), (100, False, 20)])
def test_sums(timed, n_states, dense, goal, function, side):
    """hmmlearn's faster routines are those that scale. Like tchmm, they start from log scores."""
    scores, moves, log_moves, start, log_start = problem(2000, n_states, dense)
    scores[-1], anywhere = scores[-2], np.zeros(n_states)

    def scaling():
        likelihoods = np.exp(scores)
        score, alpha, scales = _hmmc.forward_scaling(start, moves, likelihoods)
        if function == "forward":
            return score
        posteriors = alpha * _hmmc.backward_scaling(start, moves, likelihoods, scales)
        return posteriors / posteriors.sum(axis=1, keepdims=True)

    def ours():
        found = getattr(tchmm, function)(scores, log_moves, None, log_start, anywhere)
        return found.score if function == "forward" else found.posteriors

    work = f"`{function}`, T = 2,000, N = {n_states}, {'dense' if dense else 'left-to-right'}"
    assert np.allclose(timed(work, side, ours if side == "tchmm" else scaling, goal), ours(), rtol=1e-6, atol=1e-12)


@pytest.mark.parametrize("side", ["tchmm", "its own `predict`"])
@pytest.mark.parametrize("covariance", ["diag", "full"])
@pytest.mark.parametrize(("kind", "options"), [(hmm.GaussianHMM, {}), (hmm.GMMHMM, {"n_mix": 4})])
def test_fitted_models(timed, kind, options, covariance, side):
    rng = np.random.default_rng(0)
    frames = np.repeat(rng.normal(0, 1, (10, 13))[rng.integers(10, size=500)], 20, axis=0) + rng.normal(
        size=(10_000, 13)
    )
    model = kind(10, covariance_type=covariance, n_iter=2, random_state=0, **options).fit(frames)
    predict = model.predict if side != "tchmm" else lambda x: tchmm.from_hmmlearn(model).predict(x)
    work = f"`from_hmmlearn`, {kind.__name__}, {covariance}, 10 states, 10,000 × 13 features to path"
    assert np.array_equal(timed(work, side, lambda: predict(frames), 5), tchmm.from_hmmlearn(model).predict(frames))
