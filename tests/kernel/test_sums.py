import pickle

import numpy as np
import pytest
from hypothesis import given, settings
from reference import NEVER, enumerate_paths, left_to_right, plain_sums
from trellises import BEAMS, SHAPES, as_sparse, tallied, tied, trellises, wide_trellis

import tchmm

SUM_BEAMS = BEAMS.filter(lambda beam: beam != 0)  # rounding decides a tie there


def check_against_reference(case, beam):
    emissions, transitions, *rest = case
    scores, columns = tied(emissions)
    score, expected, n_forward, n_backward = plain_sums(*case, beam)
    for arguments, tying in (((emissions, transitions), None), ((scores, as_sparse(transitions)), columns)):
        if score == NEVER:
            for function in (tchmm.forward, tchmm.posteriors):
                with pytest.raises(tchmm.NoPathError, match=r"no complete path: \w"):
                    function(*arguments, *rest, columns=tying, beam=beam)
            continue
        summed = tallied(tchmm.forward, *arguments, *rest, columns=tying, beam=beam)
        found = tallied(tchmm.posteriors, *arguments, *rest, columns=tying, beam=beam)
        assert summed == (pytest.approx(score, abs=1e-8), n_forward)
        assert (found.score, found.log_additions) == (summed.score, n_forward + n_backward)
        assert np.allclose(found.posteriors, expected, rtol=1e-8, atol=1e-30)
        assert not found.posteriors[expected == 0].any()
        assert np.array_equal(found.sparse.toarray(), found.posteriors)


@settings(max_examples=200)
@given(trellises(5, 3), SUM_BEAMS)
def test_the_reference_sums_all_paths(case, beam):
    paths, scores = enumerate_paths(*case, beam, np.logaddexp)
    score, posteriors, *_ = plain_sums(*case, beam)
    assert score == pytest.approx(np.logaddexp.reduce(scores))
    if score > NEVER:
        visits = paths[:, :, None] == np.arange(len(case[1]))
        assert posteriors == pytest.approx(np.tensordot(np.exp(scores - score), visits, 1))


@settings(max_examples=300)
@given(trellises(12, 5), SUM_BEAMS)
def test_the_kernel_matches_the_reference(case, beam):
    check_against_reference(case, beam)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_states", [16, 17, 50])
def test_wide_graphs_match_the_reference(shape, n_states):
    for seed, (with_slots, beam) in enumerate([(False, None), (True, None), (False, 3.1), (True, 5.1)]):
        check_against_reference(wide_trellis(shape, n_states, n_states + seed, with_slots), beam)


@pytest.mark.parametrize("shape", ["chain", "dense", "complete"])
@pytest.mark.parametrize("size", [300, 1e5])
def test_a_path_far_behind_can_still_win(shape, size):
    """Scaled probabilities would lose it."""
    emissions, transitions, _, start, end = wide_trellis(shape, 9, 1, False)
    emissions = np.tile(emissions, (3, 1)) * size * np.random.default_rng(0).uniform(0.5, 1, (3 * len(emissions), 9))
    for weights in (transitions, transitions * size):
        score, expected, *_ = plain_sums(emissions, weights, None, start, end)
        found = tchmm.posteriors(emissions, weights, None, start, end)
        assert found.score == pytest.approx(score, rel=1e-12)
        assert np.allclose(found.posteriors, expected, atol=1e-7)


@pytest.mark.parametrize("forbidden", [-1e4, -1e30, -1e300])
def test_a_huge_penalty_is_as_good_as_forbidden(forbidden):
    emissions, transitions, _, start, end = case = wide_trellis("band", 20, 2, False)
    found = tchmm.posteriors(emissions, *(x if x is None else np.maximum(x, forbidden) for x in case[1:]))
    assert np.allclose(found.posteriors, plain_sums(emissions, transitions, None, start, end)[1], atol=1e-9)


@pytest.mark.parametrize("transitions", [left_to_right(6, True), np.log(np.full((6, 6), 0.05) + 0.7 * np.eye(6))])
def test_a_hundred_thousand_frames_stay_exact(transitions):
    compiled = pytest.importorskip("hmmlearn._hmmc")
    emissions = np.random.default_rng(3).normal(0, 0.2, (100_000, 6))
    start, moves = np.eye(6)[0], np.exp(transitions)
    score, alpha = compiled.forward_log(start, moves, emissions)
    expected = np.exp(alpha + compiled.backward_log(start, moves, emissions) - score)
    found = tchmm.posteriors(emissions - 700, transitions, None, np.where(start, 0, NEVER), np.zeros(6))
    assert found.score == pytest.approx(score - 7e7, rel=1e-11)
    assert np.allclose(found.posteriors, expected, rtol=1e-6, atol=1e-100)


def test_posteriors_survive_pickling():
    found = tchmm.posteriors(*wide_trellis("chain", 20, 0, True))
    assert np.array_equal(pickle.loads(pickle.dumps(found)).posteriors, found.posteriors)
