import itertools

import numpy as np
import pytest
from ctc_cases import assert_optimal, collapsed, spoken
from trellises import tallied

import tchmm


@pytest.mark.parametrize("tokens", [[], [1], [2, 2], [1, 2, 1], [1, 1, 2]])
def test_no_labelling_of_the_frames_scores_better(tokens):
    scores = np.random.default_rng(len(tokens)).normal(size=(5, 3))
    labellings = [np.array(labels) for labels in itertools.product(range(3), repeat=5)]
    best = max(scores[range(5), labels].sum() for labels in labellings if collapsed(labels) == tokens)
    assert assert_optimal(scores, tokens).score == pytest.approx(best)


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize(("n_columns", "blank"), [(2, 1), (5, 2), (32, 0), (33, 32)])
def test_any_width_of_float_and_any_blank(dtype, n_columns, blank):
    rng = np.random.default_rng(n_columns)
    tokens = rng.choice(np.delete(np.arange(n_columns), blank), 50)
    scores = spoken(tokens, rng, n_columns, blank)[0].astype(dtype)
    found = assert_optimal(scores, np.delete(tokens, 20), blank)
    odds = np.exp(scores.astype(float))
    shares = odds / odds.sum(axis=1, keepdims=True)
    spans = zip(np.delete(tokens, 20), found.starts, found.ends, strict=True)
    assert found.confidences == pytest.approx([shares[a:b, token].mean() for token, a, b in spans], abs=1e-4)


def test_every_float16_is_read_exactly():
    values = np.arange(2**16, dtype=np.uint16).view(np.float16)
    for value in values[np.isfinite(values)][::97]:
        assert tchmm.align(np.array([[-np.inf, value]], np.float16), [1]).score == float(value)


@pytest.mark.parametrize("as_lines", [False, True])
def test_a_long_text_is_searched_only_round_its_mistakes(as_lines):
    rng = np.random.default_rng(0)
    tokens = rng.integers(1, 29, 900)
    scores, starts = spoken(tokens, rng)
    text = np.delete(tokens, [450, 456, 462])
    found = tallied(tchmm.align, scores, np.array_split(text, 9) if as_lines else text)
    assert (found.starts.tolist(), found.proved) == (np.delete(starts, [450, 456, 462]).tolist(), False)
    assert found.log_additions < found.full_additions / 50


def test_anchors_that_leave_no_path_are_passed_over():
    rng = np.random.default_rng(1)
    tokens = rng.integers(1, 28, 120)
    scores, starts = spoken(tokens, rng)
    scores[:, 28] = -np.inf
    scores[starts[90], 28] = 0
    assert assert_optimal(scores, np.insert(tokens, 70, 28)).starts[70] == starts[90]
    scores[:, 28] = -np.inf
    with pytest.raises(tchmm.NoPathError, match="meets a score of -inf"):
        tchmm.align(scores, np.insert(tokens, 70, 28))


@pytest.mark.parametrize(("dtype", "n_columns"), [("f2", 29), ("f4", 16), ("f8", 32)])
def test_lines_are_skipped_and_speech_is_passed_over(dtype, n_columns):
    rng = np.random.default_rng(2)
    said, foreign = rng.integers(1, n_columns, (2, 6, 14))
    scores, starts = spoken(said.ravel(), rng, n_columns)
    lines = [foreign[0], said[1], *foreign[1:3], [], said[2], *said[4:], foreign[3]]
    expected = [-1, starts[14], -1, -1, -1, starts[28], starts[56], starts[70], -1]
    assert tallied(tchmm.align, scores.astype(dtype), lines).line_starts.tolist() == expected


def test_times_choose_between_two_takes():
    line = np.arange(1, 21)
    take, starts = spoken(line, np.random.default_rng(3))
    scores, step = np.vstack([take] * 8), len(take)
    for wanted in (0, 5):
        times = [(wanted * step * 0.1, (wanted + 1) * step * 0.1)]
        found = tallied(tchmm.align, scores, [line], times=times, frame_seconds=0.1)
        assert found.starts.tolist() == (starts + wanted * step).tolist()


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8"])
@pytest.mark.parametrize("value", [np.nan, np.inf])
@pytest.mark.parametrize("place", [(0, 0), (3, 17), (6, 18)])
def test_a_score_that_is_no_number_is_found_wherever_it_is(dtype, value, place):
    scores = np.full((7, 19), -1, dtype)
    scores[place] = value
    with pytest.raises(tchmm.InputError, match=f"NaN.* at frame {place[0]};"):
        tchmm.align(scores, [1])
