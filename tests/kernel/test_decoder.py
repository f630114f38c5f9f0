from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import default_ends, left_to_right, live_cells, path_score, plain_viterbi, word_emissions, word_matrix
from scipy.linalg import block_diag
from trellises import tallied

import tchmm
from tchmm.hmm.gaussians import Gaussians
from tchmm.hmm.words import WordModels, expectations, path_of, transitions_from_counts

KINDS = [(1, 0), (2, 0), (3, 0), (4, 0), (7, 0), (1, 1), (5, 5), (19, 3), (33, 8), (20, 11)]  # Gaussians, n_best


def random_models(rng, n_states, n_dimensions, size, n_best, skips=False):
    total = sum(n_states)
    shape = (size if n_best else size * total, n_dimensions)
    rows = Gaussians(rng.normal(size=shape), rng.uniform(0.3, 2, shape)).linear()
    return WordModels(
        np.cumsum([0, *n_states]),
        np.concatenate([transitions_from_counts(rng.random((n, 3)), skips) for n in n_states]),
        np.concatenate([np.sort(np.sort(rng.random((n, 2)), axis=1), axis=0) for n in n_states]),
        rng.normal(size=n_dimensions),
        rng.uniform(0.5, 2, n_dimensions),
        rows[:, :-1],
        rows[:, -1],
        rng.dirichlet(np.ones(size), total).T if n_best else None,
        n_best,
    )


@settings(max_examples=60)
@given(
    st.lists(st.integers(1, 18), min_size=1, max_size=3),
    st.integers(1, 9),
    st.sampled_from(KINDS),
    st.booleans(),
    st.sampled_from([None, -0.5, -0.15, 0, 1]),
    st.sampled_from([1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33]),
    st.integers(0, 18),
)
def test_scores_paths_and_counts_match_the_reference(n_states, n_dimensions, kind, skips, alpha, n_sequences, spare):
    rng = np.random.default_rng([spare, n_dimensions])
    models = random_models(rng, n_states, n_dimensions, *kind, skips)
    lengths = max(n_states) + spare + rng.integers(0, 4, n_sequences)
    sequences = [rng.normal(size=(n, n_dimensions)).astype(rng.choice(["f4", "f8"])) for n in lengths]
    found = tallied(models.trace, sequences, alpha)
    assert found.scores.tolist() == models.decode(sequences, alpha).scores.tolist()
    for i in {0, n_sequences // 2, n_sequences - 1}:
        alone = tallied(models.trace, [sequences[i]], alpha)
        assert np.allclose(alone.scores[0], found.scores[i], rtol=1e-6)
        assert (alone.log_additions[0].tolist(), alone.gaussians[0]) == (
            found.log_additions[i].tolist(),
            found.gaussians[i],
        )
        cells = 0
        for word in range(len(n_states)):
            states, matrix = models.states(word), word_matrix(models, word)
            emissions = word_emissions(models, word, sequences[i])
            slots = None if alpha is None else tchmm.scale_slots(models.slots[states], lengths[i], alpha)
            score, additions = plain_viterbi(emissions, matrix, slots)
            path = path_of(found.durations[i, states])
            assert (found.scores[i, word], found.log_additions[i, word]) == (pytest.approx(score, abs=0.01), additions)
            assert path_score(path, emissions, matrix, slots) == pytest.approx(score, abs=0.01)
            cells += live_cells(lengths[i], matrix, slots, *default_ends(matrix, None, None)).sum()
        assert found.gaussians[i] == kind[0] * (lengths[i] if kind[1] else cells)


@pytest.mark.parametrize("kind", [(1, 0), (4, 0), (32, 8)])
def test_long_sequences_beside_short_ones(kind):
    rng = np.random.default_rng(0)
    models = random_models(rng, [5], 3, *kind)
    sequences = [rng.normal(size=(n, 3)) for n in [2] * 17 + [900] * 17 + [5000]]
    scores = models.decode(sequences, None).scores[:, 0]
    assert (scores[:17] == -np.inf).all()
    for i in (17, 34):
        expected = tchmm.viterbi(word_emissions(models, 0, sequences[i]), word_matrix(models, 0)).score
        assert scores[i] == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("value", [np.nan, np.inf, -np.inf, 1e300])
@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_sequence_that_is_not_finite_is_named(value, n_jobs):
    models, sequences = random_models(np.random.default_rng(0), [3], 2, 2, 0), list(np.zeros((40, 9, 2)))
    sequences[37][8, 1] = value
    with pytest.raises(tchmm.InputError, match="sequence 37 "):
        models.decode(sequences, 0, n_jobs)


@pytest.mark.parametrize("table", ["offsets", "transitions", "slots", "centre", "weights", "bias", "codeword_weights"])
def test_tables_that_disagree_never_run(table):
    models = random_models(np.random.default_rng(0), [3, 4], 2, 6, 2)
    with pytest.raises(tchmm.InputError, match="disagree"):
        replace(models, **{table: getattr(models, table)[:-1]}).decode([np.zeros((9, 2))], None)


@pytest.mark.parametrize("skips", [False, True])
def test_forward_backward_matches_a_sum_over_all_paths(skips):
    scores, matrix = np.random.default_rng(0).normal(0, 3, (6, 4)).astype(np.float32), left_to_right(4, skips)
    paths = np.array(list(np.ndindex(*[4] * 6)))
    weights = np.exp([path_score(path, scores, matrix) for path in paths])
    into = np.array([[matrix[j - back, j] if back <= j else -np.inf for back in range(3)] for j in range(4)])
    occupancy, counts, likelihood = expectations(np.ascontiguousarray(scores.T), np.array([6], np.intp), into)
    assert likelihood == pytest.approx(np.log(weights.sum()), abs=1e-5)
    weights /= weights.sum()
    assert occupancy == pytest.approx(np.array([weights @ (paths == j) for j in range(4)]), abs=1e-5)
    assert counts.sum(axis=0) == pytest.approx(
        [weights @ (np.diff(paths) == k).sum(axis=1) for k in range(3)], abs=1e-5
    )


def test_baum_welch_refuses_a_sequence_without_a_path():
    with pytest.raises(tchmm.NoPathError, match="sequence 1"):
        expectations(np.zeros((4, 9), np.float32), np.array([6, 3]), transitions_from_counts(np.ones((4, 3)), False))


@pytest.mark.parametrize("kind", [(1, 0), (4, 0), (19, 8)])
@pytest.mark.parametrize("alpha", [None, 0.2])
def test_a_beam_spans_the_whole_vocabulary(kind, alpha):
    rng = np.random.default_rng(3)
    models = random_models(rng, rng.integers(2, 7, 19).tolist(), 3, *kind, skips=True)
    sequences = [rng.normal(size=(35, 3)) for _ in range(17)]
    found, words = tallied(models.decode, sequences, alpha, beam=9.0), range(19)
    matrix = block_diag(*(np.exp(word_matrix(models, word)) for word in words))
    ends = [np.isin(np.arange(len(matrix)), states) for states in (models.offsets[:-1], models.offsets[1:] - 1)]
    with np.errstate(divide="ignore"):
        matrix, start, end = np.log(matrix), *np.log(np.array(ends, float))
    slots = np.concatenate([tchmm.scale_slots(models.slots[models.states(w)], 35, alpha or 0) for w in words])
    for i in (0, 16):
        emissions = np.hstack([word_emissions(models, word, sequences[i]) for word in words])
        score, additions = plain_viterbi(emissions, matrix, None if alpha is None else slots, start, end, 9.0)
        assert (found.scores[i].max(), found.log_additions[i].sum()) == (pytest.approx(score, abs=0.01), additions)
    assert kind[1] or (found.gaussians < models.decode(sequences, alpha).gaussians).all()


def test_many_words_alone_and_in_a_batch_agree():
    rng = np.random.default_rng(4)
    models = random_models(rng, rng.integers(1, 9, 37).tolist(), 3, 2, 0)
    sequences = [rng.normal(size=(450, 3)) for _ in range(16)]
    together, alone = models.decode(sequences, 0.1), models.decode(sequences[5:6], 0.1)
    assert alone.scores[0] == pytest.approx(together.scores[5], rel=1e-6)
    assert (alone.log_additions[0].tolist(), alone.gaussians[0]) == (together[1][5].tolist(), together.gaussians[5])
