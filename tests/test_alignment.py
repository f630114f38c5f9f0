import doctest
import pickle

import numpy as np
import pytest
from ctc_cases import assert_optimal, random_case, spoken

import tchmm
from tchmm.alignment import search, transcript


@pytest.mark.parametrize("seed", range(120))
def test_random_cases_reach_the_whole_trellis_optimum(seed):
    assert_optimal(*random_case(seed))


def test_a_long_text_is_searched_in_slots_that_widen_where_it_is_wrong():
    rng = np.random.default_rng(0)
    tokens = rng.integers(1, 29, 900)
    scores = spoken(tokens, rng)[0]
    text = np.insert(tokens, 450, rng.integers(1, 29, 40))
    found = assert_optimal(scores, text)
    widths = np.diff(found.slots).ravel()
    assert widths[470] > 2 * widths[100]
    assert ((found.slots[:, 0] <= found.starts) & (found.starts <= found.slots[:, 1])).all()
    assert found.log_additions < found.full_additions / 10
    proved = tchmm.align(scores, text, exact=True)
    assert (proved.proved, found.proved, proved.score) == (True, False, pytest.approx(found.score))


def test_lines_in_slots_score_as_in_the_whole_trellis():
    rng = np.random.default_rng(2)
    said, foreign = rng.integers(1, 29, (2, 34, 25))
    scores, starts = spoken(said.ravel(), rng, pause=3)
    lines, firsts = [*foreign[:2], *said[3:10], *foreign[2:7], *said[10:20], *said[22:], foreign[7]], [*starts[::25]]
    found = tchmm.align(scores, lines)
    assert found.line_starts.tolist() == [-1] * 2 + firsts[3:10] + [-1] * 5 + firsts[10:20] + firsts[22:] + [-1]
    assert (found.proved, found.score) == (False, pytest.approx(tchmm.align(scores, lines, exact=True).score))


def test_scores_that_say_nothing_get_the_whole_trellis():
    rng = np.random.default_rng(0)
    assert assert_optimal(rng.normal(size=(4000, 20)), rng.integers(1, 20, 1000)).proved


def test_a_text_that_only_just_fits():
    tokens = np.random.default_rng(0).integers(1, 4, 1500)
    n_frames = len(tokens) + (np.diff(tokens) == 0).sum()
    scores = spoken(tokens, np.random.default_rng(0), 4)[0]
    assert (np.diff(assert_optimal(scores[:n_frames], tokens).ends) <= 2).all()
    with pytest.raises(tchmm.NoPathError, match=f"too long for the audio.* need {n_frames:,} frames"):
        tchmm.align(scores[: n_frames - 1], tokens)


@pytest.fixture(scope="module")
def reading():
    """Thirty lines, their scores, and the frame at which each starts."""
    rng = np.random.default_rng(0)
    lines = rng.integers(1, 29, (30, 40))
    scores, starts = spoken(lines.ravel(), rng)
    return scores, lines.tolist(), starts[::40]


class Tensor:
    """As much of PyTorch's as matters: NumPy cannot have it until it is detached."""

    def __init__(self, array, is_attached=True):
        self.array, self.is_attached, self.dtype = np.asarray(array), is_attached, "torch.float32"

    def detach(self):
        return Tensor(self.array, False)

    def cpu(self):
        return self

    def __array__(self, dtype=None, copy=None):
        assert not self.is_attached
        return self.array


def test_arguments_in_their_usual_forms(reading):
    scores, tokens = reading[0][:140], reading[1][0]
    expected = tchmm.align(scores, tokens).starts.tolist()
    forms = [scores[None], scores[:, None], Tensor(scores[None]), scores.tolist(), np.asfortranarray(scores)]
    for form in [*forms, scores.astype(">f2"), np.repeat(scores, 2, axis=0)[::2]]:
        assert tchmm.align(form, tokens).starts.tolist() == expected
    for form in [tuple(tokens), iter(tokens), np.uint8(tokens), list(np.int32(tokens)), Tensor([tokens])]:
        found = tchmm.align(scores, form, np.int64(0))
        assert (found.starts.tolist(), found.line_offsets) == (expected, None)
    assert tchmm.align(np.roll(scores, -1, axis=1), np.subtract(tokens, 1), -1).starts.tolist() == expected


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"log_probs": np.zeros((2, 9, 4))}, "one by one"),
        ({"log_probs": np.zeros((0, 4))}, "at least one"),
        ({"log_probs": None, "tokens": [[1]]}, "has shape"),
        ({"log_probs": [[0], [0, 0]]}, "rectangular"),
        ({"log_probs": np.full((9, 4), 0.25, np.float16)}, "plain probabilities"),
        ({"log_probs": np.broadcast_to(np.float32(0), (60_000_000, 2))}, "the limit is 50,000,000"),
        ({"tokens": [1, 0]}, "token 1 is 0, the blank"),
        ({"tokens": [[1], [4]]}, "token 1 is 4, but"),
        ({"tokens": [-100]}, "token 0 is -100"),
        ({"tokens": "hello"}, "Transcript"),
        ({"tokens": ["hello"]}, "Transcript"),
        ({"tokens": [1.5]}, "list of ids"),
        ({"tokens": [1, [2]]}, "tokens must be"),
        ({"blank": 4}, "blank is 4"),
        ({"blank": 10**30}, "blank"),
        ({"blank": None}, "blank must be"),
        ({"times": [(0, 1)]}, "times are for lines"),
        ({"tokens": [[1]], "times": [(0, 1)]}, "frame_seconds"),
        ({"tokens": [[1]], "times": [(0, 1)] * 2, "frame_seconds": 0.02}, "1 lines need"),
        ({"tokens": [[1]], "times": [(2, 1)], "frame_seconds": 0.02}, "ends before it starts"),
        ({"tokens": [[1]], "times": [(2000, 3000)], "frame_seconds": 0.02}, "in seconds"),
    ],
)
def test_bad_input_is_refused_with_its_cause(change, message):
    with pytest.raises(tchmm.InputError, match=message):
        tchmm.align(**{"log_probs": np.zeros((9, 4)), "tokens": [1, 2], **change})


def test_a_frame_at_which_everything_is_impossible():
    with pytest.raises(tchmm.NoPathError, match="every token at frame 1"):
        tchmm.align([[0, 0], [-np.inf, -np.inf]], [1])


def test_hours_that_match_nothing_are_refused_at_once():
    rng = np.random.default_rng(0)
    with pytest.raises(tchmm.LimitError, match=r"agree too little.*times="):
        tchmm.align(rng.standard_normal((400_000, 8), np.float32), rng.integers(1, 8, 100_000))


def test_lines_that_were_all_spoken_align_as_one_list(reading):
    scores, lines, starts = reading
    found, as_one = tchmm.align(scores, lines), tchmm.align(scores, np.ravel(lines))
    assert (found.starts.tolist(), found.score) == (as_one.starts.tolist(), pytest.approx(as_one.score))
    assert found.line_starts.tolist() == starts.tolist()
    assert found.line_ends.tolist() == found.ends[39::40].tolist()
    assert pickle.loads(pickle.dumps(found)).line_confidences == pytest.approx(1, abs=0.01)


def test_empty_lines_and_lines_without_room_are_not_spoken(reading):
    scores, lines, _ = reading
    assert tchmm.align(scores, [[], []]).line_starts.tolist() == [-1, -1]
    assert tchmm.align(scores, [[], lines[4], []]).spoken.tolist() == [False, True, False]
    found = tchmm.align(scores[:1], lines)
    assert {*found.starts, *found.ends, *found.line_ends} == {-1}
    assert not found.line_confidences.any()


def test_a_chapter_is_found_in_the_text_of_a_book(reading):
    scores, lines, starts = reading
    book = np.random.default_rng(1).integers(1, 29, (3000, 40)).tolist()
    found = tchmm.align(scores, book[:1234] + lines + book[1234:])
    assert found.line_starts.tolist() == [-1] * 1234 + starts.tolist() + [-1] * 1766


@pytest.mark.parametrize("error", [0, 1.5, -4, 30])
def test_times_that_are_rough_missing_or_wrong_change_nothing(reading, error):
    scores, lines, starts = reading
    times = (np.column_stack([starts, starts + 110]) * 0.02 + error).tolist()
    times[3], times[7], times[20] = None, (np.nan, np.nan), times[2]
    found = tchmm.align(scores, lines, times=times, frame_seconds=0.02)
    assert found.starts.tolist() == tchmm.align(scores, lines).starts.tolist()


def test_times_serve_as_slots_where_the_scores_give_no_anchors():
    rng = np.random.default_rng(0)
    scores, starts = spoken(np.tile(np.arange(1, 21), 60), rng, clarity=5)
    lines, times = [range(1, 21)] * 60, np.column_stack([starts[::20], starts[19::20]]) * 0.02
    free, timed = tchmm.align(scores, lines), tchmm.align(scores, lines, times=times, frame_seconds=0.02, slack=0.5)
    assert timed.starts.tolist() == free.starts.tolist()
    assert timed.log_additions < free.log_additions / 3


def test_docstring_examples():
    assert [tuple(doctest.testmod(module)) for module in (search, transcript)] == [(0, 2), (0, 1)]
