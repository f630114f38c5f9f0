import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays
from layouts import LAYOUTS
from reference import NEVER, left_to_right

import tchmm

SCORES = -np.random.default_rng(0).integers(0, 9, (7, 3)).astype(float)
CHAIN = left_to_right(3)
SLOTS = np.array([[0, 0], [1, 3], [3, 6]])


def changed(array, where, value):
    copy = np.array(array)
    copy[where] = value
    return copy


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_memory_layout_does_not_matter(layout):
    expected = tchmm.viterbi(SCORES, CHAIN, SLOTS)
    found = tchmm.viterbi(layout(SCORES), layout(CHAIN), layout(SLOTS))
    batch = tchmm.viterbi_batch(layout(np.stack([SCORES] * 9)), layout(CHAIN), lengths=layout(np.full(9, 7)))
    assert (found.score, found.path.tolist()) == (expected.score, expected.path.tolist())
    assert batch.score.tolist() == [tchmm.viterbi(SCORES, CHAIN).score] * 9


@pytest.mark.parametrize("dtype", [np.int8, np.int64, np.float16, np.float32, np.longdouble])
def test_any_real_type_gives_the_same_result(dtype):
    assert tchmm.viterbi(SCORES.astype(dtype), CHAIN).score == tchmm.viterbi(SCORES, CHAIN).score


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((changed(SCORES, (6, 2), np.nan), CHAIN), "log_emissions holds NaN"),
        ((changed(SCORES, (0, 1), np.inf), CHAIN), "log_emissions holds NaN"),
        ((changed(SCORES, (3, 1), 1e300), CHAIN), "log_emissions holds NaN"),
        ((SCORES, changed(CHAIN, (2, 2), np.nan)), "log_transitions holds NaN"),
        ((SCORES, np.exp(CHAIN)), "log_transitions holds plain probabilities"),
        ((np.full((7, 3), 1 / 3), CHAIN), "log_emissions holds plain probabilities"),
        ((SCORES, CHAIN, None, [1, 0, 0]), "log_start holds plain probabilities"),
        ((SCORES, CHAIN.T), "log_start must say"),
        ((SCORES[0], CHAIN), r"shape \(3,\)"),
        ((SCORES[:0], CHAIN), "at least one frame"),
        ((SCORES, CHAIN[:2]), r"needs \(3, 3\)"),
        ((SCORES, CHAIN, SLOTS / 7), "slots must be integers"),
        ((SCORES, CHAIN, SLOTS - 1), "slot of state 0 is negative"),
        ((SCORES, CHAIN, SLOTS.T), r"needs \(3, 2\)"),
        ((SCORES + 0j, CHAIN), "real numbers"),
        (([[0, 0], [0]], CHAIN), "rectangular"),
        (([[None] * 3], CHAIN), "real numbers"),
    ],
)
def test_bad_input_is_named(arguments, message):
    with pytest.raises(tchmm.InputError, match=message):
        tchmm.viterbi(*arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ((SCORES[:2], CHAIN), "2 frames are too few"),
        ((changed(SCORES, 4, NEVER), CHAIN), "every state at frame 4"),
        ((changed(SCORES, (..., 1), NEVER), CHAIN), "meets a score of -inf"),
        ((SCORES, CHAIN, [[0, 0], [3, 2], [4, 5]]), "state 1's slot"),
        ((SCORES, CHAIN, [[0, 0], [1, 2], [7, 2**62]]), "state 2's slot"),
        ((SCORES, CHAIN, [[0, 0], [4, 5], [1, 2]]), "order of the states"),
        ((SCORES, changed(CHAIN, (0, 1), NEVER)), "from no start state"),
    ],
)
def test_no_path_names_its_cause(arguments, cause):
    with pytest.raises(tchmm.NoPathError, match=cause):
        tchmm.viterbi(*arguments)


def test_a_batch_names_its_bad_item():
    batch = np.stack([SCORES] * 9)
    with pytest.raises(tchmm.InputError, match=r"log_emissions\[5\]"):
        tchmm.viterbi_batch(changed(batch, (5, 3, 0), np.nan), CHAIN)
    with pytest.raises(tchmm.InputError, match=r"lengths\[2\] is 8"):
        tchmm.viterbi_batch(batch, CHAIN, lengths=changed([7] * 9, 2, 8))
    assert tchmm.viterbi_batch(batch[:0], CHAIN).path.shape == (0, 7)


def test_a_trellis_past_the_limit_is_refused_before_it_is_copied():
    with pytest.raises(tchmm.LimitError, match="1,000,000,000"):
        tchmm.viterbi(np.broadcast_to(-1.0, (10**11, 3)), CHAIN)


@pytest.mark.parametrize(
    "arguments",
    [([[0, 0], [0.5, 0.2]], 9), ([[0, 0], [0, np.nan]], 9), ([0, 1], 9), ([[0, 0], [0, 1]], 1), ([[0, 1]], 9, -0.6)],
)
def test_scale_slots_refuses_what_makes_no_slots(arguments):
    with pytest.raises(tchmm.InputError):
        tchmm.scale_slots(*arguments)


@settings(max_examples=300)
@given(st.data(), st.integers(0, 3), st.booleans())
def test_any_numbers_give_a_sound_path_or_an_error(data, n, batched):
    def numbers(*shape):
        any_shape = st.sampled_from([shape] * 9 + [data.draw(array_shapes(min_dims=0, min_side=0, max_side=3))])
        return arrays(float, any_shape, elements=st.floats(max_value=0) | st.floats(-9, 0) | st.floats())

    slots = st.none() | arrays(np.int64, (n, 2), elements=st.integers(-1, 20) | st.integers(0, 2**63 - 1))
    scores = numbers(5, 18, n) if batched else numbers(18, n)
    arguments = data.draw(st.tuples(scores, numbers(n, n), slots, numbers(n), st.none() | numbers(n)))
    try:
        found = (tchmm.viterbi_batch if batched else tchmm.viterbi)(*arguments)
    except tchmm.TchmmError:
        return
    assert np.all(found.score < np.inf)
    assert np.all((found.path < n) & ((found.path >= 0) == np.isfinite(found.score)[..., None]))
