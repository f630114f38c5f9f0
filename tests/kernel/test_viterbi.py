import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reference import NEVER, enumerate_paths, left_to_right, path_score, plain_viterbi

import tchmm

WEIGHTS = st.sampled_from([0.0, -1.0, -1.0, -2.0, -0.5, -3.25, NEVER])  # few values, so that ties are common


@st.composite
def trellises(draw, most_frames, most_states):
    n_frames, n_states = draw(st.integers(1, most_frames)), draw(st.integers(1, most_states))

    def weights(*shape, elements=WEIGHTS):
        return draw(arrays(float, shape, elements=elements, fill=st.nothing()))

    emissions = weights(n_frames, n_states, elements=WEIGHTS | st.floats(-9, -0.1))
    transitions, shape = weights(n_states, n_states), draw(st.sampled_from(["chain", "skips", "forward", "any"]))
    if shape in ("chain", "skips"):
        transitions = left_to_right(n_states, shape == "skips")
    elif shape == "forward":
        transitions[np.tril_indices(n_states, -1)] = NEVER
    slots = draw(st.none() | arrays(int, (n_states, 2), elements=st.integers(0, n_frames + 1), fill=st.nothing()))
    if slots is not None and draw(st.integers(0, 3)):
        slots = np.sort(np.sort(slots, axis=1), axis=0)
    start = weights(n_states) if shape == "any" or draw(st.booleans()) else None
    return emissions, transitions, slots, start, weights(n_states) if draw(st.booleans()) else None


def check_against_reference(found_score, path, additions, emissions, *model):
    score, counted = plain_viterbi(emissions, *model)
    assert (found_score, additions) == (pytest.approx(score, abs=1e-9), counted)
    if score > NEVER:
        assert path_score(path[: len(emissions)], emissions, *model) == pytest.approx(score, abs=1e-9)
    assert (path[len(emissions) if score > NEVER else 0 :] == -1).all()


@settings(max_examples=200)
@given(trellises(5, 3))
def test_the_reference_finds_the_best_of_all_paths(case):
    assert plain_viterbi(*case)[0] == pytest.approx(enumerate_paths(*case))


@settings(max_examples=400)
@given(trellises(12, 5))
def test_the_kernel_matches_the_reference(case):
    if plain_viterbi(*case)[0] == NEVER:
        with pytest.raises(tchmm.NoPathError, match=r"no complete path: \w"):
            tchmm.viterbi(*case)
    else:
        check_against_reference(*tchmm.viterbi(*case), *case)


@settings(max_examples=150)
@given(trellises(20, 5), st.integers(1, 19), st.sampled_from([np.float32, np.float64]), st.booleans(), st.booleans())
def test_each_item_of_a_batch_matches_the_reference(case, n_items, dtype, own_slots, own_transitions):
    emissions, transitions, slots, start, end = case
    rng = np.random.default_rng(n_items)
    batch = (emissions - rng.integers(0, 3, (n_items, *emissions.shape))).astype(dtype)
    lengths = rng.integers(1, len(emissions) + 1, n_items)
    for item, length in zip(batch, lengths, strict=True):
        item[length:] = np.nan
    all_slots = [slots if slots is None else slots + own_slots * rng.integers(0, 3, slots.shape) for _ in batch]
    matrices = [transitions - own_transitions * rng.random(transitions.shape) for _ in batch]
    given_slots = all_slots if own_slots and slots is not None else slots
    model = (matrices if own_transitions else transitions, given_slots, start, end)
    found = tchmm.viterbi_batch(batch, *model, lengths=lengths)
    for i, item in enumerate(zip(*found, strict=True)):
        check_against_reference(*item, batch[i, : lengths[i]].astype(float), matrices[i], all_slots[i], start, end)
    unpathed = tchmm.viterbi_batch(batch, *model, lengths=lengths, paths=False)
    assert unpathed.path is None
    assert unpathed.score.tolist() == found.score.tolist()


@pytest.mark.parametrize("n_states", [16, 17, 18, 23, 24, 25, 33, 40])
@pytest.mark.parametrize("kind", ["dense", "no loops", "forward", "holes"])
def test_wide_matrices_match_the_reference(n_states, kind):
    rng = np.random.default_rng(n_states)
    transitions = -rng.integers(1, 9, (n_states, n_states)).astype(float)
    holes = {"dense": 0, "no loops": np.eye(n_states), "forward": np.tri(n_states, k=-1)}
    transitions[np.broadcast_to(holes.get(kind, rng.random(transitions.shape) < 0.05), transitions.shape) > 0] = NEVER
    slots = np.sort(rng.integers(0, 9, (n_states, 2)), axis=1) if n_states % 2 else None
    case = (rng.normal(size=(8, n_states)), transitions, slots, -rng.random(n_states), -rng.random(n_states))
    check_against_reference(*tchmm.viterbi(*case), *case)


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
