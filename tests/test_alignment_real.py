"""Alignment on wav2vec2's scores of real speech."""

import numpy as np
import pytest
from ctc_cases import assert_optimal

import tchmm

SPACE = 4


@pytest.fixture(scope="module")
def recordings(data):
    """For each set: its scores, its lines as tokens, and the frame at which each line's recording starts."""
    sets = {}
    for name in ("chapter", "learners"):
        stored = np.load(data / "ctc-scores" / f"{name}.npz")
        lines = [line[:-1] for line in tchmm.Transcript(stored["lines"], stored["labels"]).tokens]
        sets[name] = stored["log_probs"], lines, stored["starts"]
    return sets


def as_one(lines):
    return [token for line in lines for token in (*line, SPACE)][:-1]


@pytest.mark.parametrize(("name", "noise"), [("chapter", 0), *(("learners", noise) for noise in (0, 1, 2, 3, 5))])
def test_the_score_is_the_optimum(recordings, name, noise):
    scores, lines, _ = recordings[name]
    assert_optimal(scores + np.random.default_rng(0).normal(0, noise, scores.shape) if noise else scores, as_one(lines))


@pytest.mark.parametrize("n_written", [19, 20, 21])
def test_a_refrain_sung_twenty_times(recordings, n_written):
    scores, lines, starts = recordings["learners"]
    sung = [*range(20), *[20] * 20, *range(21, 40)]
    scores = np.vstack([scores[starts[i] : starts[i + 1]] for i in sung])
    scores = scores + np.random.default_rng(0).normal(0, 0.5, scores.shape)
    assert_optimal(scores, as_one(lines[:20] + [lines[20]] * n_written + lines[21:40]))


def test_one_list_that_disagrees_with_the_audio(recordings):
    scores, lines, _ = recordings["chapter"]
    assert_optimal(scores, as_one(lines[:8] + lines[11:25] + recordings["learners"][1][:9] + lines[25:]))


@pytest.mark.parametrize("form", [as_one, list])
def test_logits_give_the_same_path(recordings, form):
    scores, lines, _ = recordings["learners"]
    logits = scores + np.random.default_rng(0).integers(-30, 30, (len(scores), 1)).astype(float)
    found, shifted = tchmm.align(scores, form(lines)), tchmm.align(logits, form(lines))
    assert (shifted.starts.tolist(), shifted.ends.tolist()) == (found.starts.tolist(), found.ends.tolist())
    assert shifted.confidences == pytest.approx(found.confidences, abs=1e-5)


def with_a_tenth_replaced(lines, foreign, seed):
    """The new lines, and the number that each had; -1 for a foreign one."""
    rng, n = np.random.default_rng(seed), round(len(lines) / 10)
    kept = np.sort(rng.permutation(len(lines))[n:])
    numbers = np.insert(kept, rng.integers(len(kept) + 1, size=n), -1)
    return [lines[i] if i >= 0 else foreign[rng.integers(len(foreign))] for i in numbers], numbers


@pytest.mark.parametrize("seed", range(10))
def test_clear_speech_stays_put_when_lines_come_and_go(recordings, seed):
    scores, lines, _ = recordings["chapter"]
    text, numbers = with_a_tenth_replaced(lines, [line[::-1] for line in lines], seed)
    before, found, own = tchmm.align(scores, lines), tchmm.align(scores, text), numbers >= 0
    assert found.spoken.tolist() == own.tolist()
    assert np.abs(found.line_starts[own] - before.line_starts[numbers[own]]).max() <= 2
    assert np.abs(found.line_ends[own] - before.line_ends[numbers[own]]).max() <= 2


@pytest.mark.parametrize("seed", range(10))
def test_learners_lines_stay_in_their_recordings(recordings, seed):
    scores, lines, starts = recordings["learners"]
    text, numbers = with_a_tenth_replaced(lines, [line[:30] for line in recordings["chapter"][1]], seed)
    found, own = tchmm.align(scores, text), numbers >= 0
    inside = (found.line_starts[own] >= starts[numbers[own]]) & (found.line_ends[own] <= starts[numbers[own] + 1])
    assert inside.mean() >= 0.95
    assert found.spoken[~own].sum() <= 1


def test_two_minutes_of_introduction_are_passed_over(recordings):
    scores, lines, _ = recordings["chapter"]
    found = tchmm.align(np.vstack([recordings["learners"][0][:6000], scores]), lines)
    assert (found.starts - 6000).tolist() == tchmm.align(scores, lines).starts.tolist()


def test_confidence_is_lower_for_speech_that_is_misheard(recordings):
    clear, unclear = (tchmm.align(*recordings[name][:2]).line_confidences for name in ("chapter", "learners"))
    assert clear.min() > 0.9 > np.median(unclear)


def test_short_foreign_lines_are_seldom_found_in_clear_speech_that_the_text_lacks(recordings):
    scores, lines, _ = recordings["chapter"]
    texts = [[*lines[:i], recordings["learners"][1][i], *lines[i + 1 :]] for i in range(len(lines))]
    spoken = np.array([tchmm.align(scores, text).spoken for text in texts])
    assert spoken[~np.eye(len(lines), dtype=bool)].all()
    assert spoken.trace() <= 1
