import os

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from reference import NEVER, enumerate_paths, left_to_right, path_score, plain_trellis, plain_viterbi
from trellises import BEAMS, SHAPES, as_sparse, tallied, tied, trellises, wide_trellis

import tchmm
from tchmm.kernels import viterbi


def check_against_reference(found_score, path, additions, emissions, *model, beam=None):
    score, counted = plain_viterbi(emissions, *model, beam=beam)
    assert (found_score, additions) == (pytest.approx(score, abs=1e-9), counted)
    if score > NEVER:
        assert path_score(path[: len(emissions)], emissions, *model) == pytest.approx(score, abs=1e-9)
    assert (path[len(emissions) if score > NEVER else 0 :] == -1).all()


def check_every_form(case, beam):
    """As dense and sparse transitions, and with tied columns."""
    emissions, transitions, *rest = case
    scores, columns = tied(emissions)
    forms = [(emissions, transitions, None), (scores, as_sparse(transitions), columns)]
    if plain_viterbi(*case, beam=beam)[0] == NEVER:
        for scores, graph, columns in forms:
            with pytest.raises(tchmm.NoPathError, match=r"no complete path: \w"):
                tchmm.viterbi(scores, graph, *rest, columns=columns, beam=beam)
        return
    first, second = (tallied(tchmm.viterbi, b, a, *rest, columns=c, beam=beam) for b, a, c in forms)
    check_against_reference(*first, *case, beam=beam)
    assert (second.score, second.path.tolist(), second.log_additions) == (first.score, first.path.tolist(), first[2])


@settings(max_examples=200)
@given(trellises(5, 3), BEAMS)
def test_the_reference_finds_the_best_of_all_paths(case, beam):
    beam = beam if beam != 0 else None  # rounding decides a tie there
    assert plain_viterbi(*case, beam)[0] == pytest.approx(enumerate_paths(*case, beam)[1].max())


@settings(max_examples=400)
@given(trellises(12, 5), BEAMS)
def test_the_kernel_matches_the_reference(case, beam):
    check_every_form(case, beam)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("n_states", [15, 16, 17, 33, 70])
def test_wide_graphs_match_the_reference(shape, n_states):
    for seed, (with_slots, beam) in enumerate([(False, None), (True, None), (False, 3.1), (True, 5.1)]):
        check_every_form(wide_trellis(shape, n_states, n_states + seed, with_slots), beam)


@pytest.mark.parametrize("shape", SHAPES)
def test_ties_go_to_staying_and_then_to_the_lowest_source(shape):
    emissions, transitions, _, start, end = wide_trellis(shape, 40, 0, False)
    delta = plain_trellis(emissions, transitions, None, start, end, None, max)[0]
    path = tchmm.viterbi(emissions, transitions, None, start, end).path
    for t in range(1, len(path)):
        terms = delta[t - 1] + transitions[:, path[t]]
        assert path[t - 1] == (path[t] if terms[path[t]] == terms.max() else terms.argmax())


@settings(max_examples=150)
@given(trellises(20, 5), st.integers(1, 19), st.sampled_from(["f4", "f8"]), st.booleans(), st.booleans(), BEAMS)
def test_each_item_of_a_batch_matches_the_reference(case, n_items, dtype, own_slots, own_transitions, beam):
    emissions, transitions, slots, start, end = case
    rng = np.random.default_rng(n_items)
    batch = (emissions - rng.integers(0, 3, (n_items, *emissions.shape))).astype(dtype)
    lengths = rng.integers(1, len(emissions) + 1, n_items)
    for item, length in zip(batch, lengths, strict=True):
        item[length:] = np.nan
    all_slots = [slots if slots is None else slots + own_slots * rng.integers(0, 3, slots.shape) for _ in batch]
    matrices = [transitions - own_transitions * rng.random(transitions.shape) for _ in batch]
    given_slots = all_slots if own_slots and slots is not None else slots
    model = (matrices if own_transitions else as_sparse(transitions), given_slots, start, end)
    found = tallied(tchmm.viterbi_batch, batch, *model, lengths=lengths, beam=beam)
    for i, item in enumerate(zip(*found, strict=True)):
        own = batch[i, : lengths[i]].astype(float), matrices[i], all_slots[i], start, end
        check_against_reference(*item, *own, beam=beam)
    scores, columns = tied(batch)
    unpathed = tallied(tchmm.viterbi_batch, scores, *model, lengths=lengths, paths=False, columns=columns, beam=beam)
    assert unpathed.path is None
    assert (unpathed.score.tolist(), unpathed.log_additions.tolist()) == (found.score.tolist(), found[2].tolist())


def test_items_may_have_their_own_ends_and_columns():
    emissions, transitions, *_ = wide_trellis("band", 6, 0, False)
    rng = np.random.default_rng(0)
    starts, ends, columns = -rng.random((21, 6)), -rng.random((21, 6)), rng.integers(6, size=(21, 6))
    found = tchmm.viterbi_batch(np.tile(emissions, (21, 1, 1)), transitions, None, starts, ends, columns=columns)
    for i, item in enumerate(zip(*found, strict=True)):
        check_against_reference(*item, emissions[:, columns[i]], transitions, None, starts[i], ends[i])


def test_the_papers_model_makes_the_additions_that_it_reports():
    slots = tchmm.scale_slots(np.clip(np.arange(10)[:, None] / 10 + [-0.17, 0.17], 0, 1), 51, -0.15)
    case = np.zeros((51, 10)), left_to_right(10), slots
    assert tallied(tchmm.viterbi, *case).log_additions == plain_viterbi(*case)[1] < 0.4 * 50 * 19
    # The tallying build is the one that `make sanitize` asks for; without this, its check could pass by default.
    assert (viterbi.take_tally() is not None) == ("TCHMM_TALLY" in os.environ)


def test_the_documented_count():
    emissions, transitions = np.zeros((6, 3)), left_to_right(3)
    assert tchmm.viterbi(emissions, transitions, [[0, 0], [1, 2], [3, 4]]).log_additions == 9
    assert tchmm.viterbi(emissions, transitions).log_additions == 25


@pytest.mark.parametrize("dense", [False, True])
def test_hmmlearn_agrees_on_the_conventional_trellis(dense):
    compiled = pytest.importorskip("hmmlearn._hmmc")
    rng = np.random.default_rng(1)
    transitions = rng.dirichlet(np.ones(30), 30) if dense else np.exp(left_to_right(30, skips=True))
    start, emissions = rng.dirichlet(np.ones(30)), rng.normal(size=(300, 30))
    score, path = compiled.viterbi(start, transitions, emissions)
    with np.errstate(divide="ignore"):
        found = tchmm.viterbi(emissions, np.log(transitions), log_start=np.log(start), log_end=np.zeros(30))
    assert found.score == pytest.approx(score)
    assert found.path.tolist() == path.tolist()


@pytest.mark.parametrize("offset", [-1e10, 1e10])
def test_a_million_frames_with_a_large_offset_keep_the_best_path(offset):
    emissions = np.random.default_rng(2).integers(-1024, 0, (1_000_000, 4)) / 1024
    model = (np.log(np.full((4, 4), 0.1) + 0.6 * np.eye(4)), None, np.zeros(4))
    best = tchmm.viterbi(emissions, *model).score
    found = tchmm.viterbi(emissions + offset, *model)
    assert path_score(found.path, emissions, *model) == pytest.approx(best, abs=0.01)
    assert found.score == pytest.approx(best + offset * len(emissions), rel=1e-10)


@given(st.integers(1, 12), st.integers(0, 40), st.floats(-0.5, 3), st.integers(0, 1000))
def test_scaled_slots_always_leave_a_path(n_states, spare, alpha, seed):
    fractions = np.sort(np.random.default_rng(seed).random((n_states, 2)), axis=1)
    slots = tchmm.scale_slots(fractions, n_states + spare, alpha)
    assert tchmm.viterbi(np.zeros((n_states + spare, n_states)), left_to_right(n_states), slots).score > NEVER


def test_alpha_moves_both_ends_of_a_slot_by_its_width():
    fractions = [[0, 0], [0.07, 0.27], [0.5, 0.9]]
    assert tchmm.scale_slots(fractions, 100).tolist() == [[0, 0], [7, 27], [50, 90]]
    assert tchmm.scale_slots(fractions, 100, -0.25).tolist() == [[0, 0], [12, 22], [60, 80]]
    assert tchmm.scale_slots(fractions, 100, 0.5).tolist() == [[0, 0], [1, 37], [30, 99]]
