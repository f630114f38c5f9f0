"""Word errors against jiwer, and their interval against simulation."""

import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import tchmm
from tchmm.experiments.word_errors import word_errors

WORDS = st.sampled_from(["a", "b", "go", "左"])


@given(st.lists(st.tuples(st.lists(WORDS, min_size=1), st.lists(WORDS)), min_size=1))
def test_the_counts_are_jiwers(pairs):
    theirs = pytest.importorskip("jiwer").process_words(*([" ".join(pair[side]) for pair in pairs] for side in (0, 1)))
    ours = word_errors(pairs)
    for kind in ("substitutions", "deletions", "insertions"):
        assert ours[kind] == getattr(theirs, kind)
    assert ours["word_errors"] == pytest.approx(100 * theirs.wer)
    assert 0 <= ours["word_errors_low"] <= ours["word_errors"] < ours["word_errors_high"]


def test_a_report_is_plain_values():
    pairs = [(["go", "left"], ["go"]), *[(["turn on"], ["turn off"])] * 2, ([], ["go"]), (["go"], ["go"])]
    report = json.loads(json.dumps(word_errors(pairs)))
    assert [report[key] for key in ("sentences", "words", "word_errors", "sentence_errors")] == [5, 5, 80, 80]
    assert report["confusions"] == [
        {"said": "turn on", "heard": "turn off", "count": 2},
        {"said": "left", "heard": None, "count": 1},
        {"said": None, "heard": "go", "count": 1},
    ]


def test_no_errors_leave_room_for_lost_sentences():
    report = word_errors([(["a"] * 4, ["a"] * 4)] * 100)
    assert report["word_errors"] == report["word_errors_low"] == 0
    assert report["word_errors_high"] == pytest.approx(-np.log(0.025))


@pytest.mark.parametrize("pairs", [[], [([], ["a"])]])
def test_no_words_have_no_rate(pairs):
    assert word_errors(pairs)["word_errors"] is None


def test_a_string_is_no_sentence():
    with pytest.raises(tchmm.InputError, match="list of words"):
        word_errors([("go left", ["go"])])


@pytest.mark.parametrize(("bad_sentences", "bad_words"), [(1, 0.06), (0.1, 0.6), (0.03, 1)])
def test_the_interval_covers_the_truth_when_errors_cluster(bad_sentences, bad_words):
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        lengths = rng.integers(1, 10, 100)
        lost = rng.binomial(lengths, bad_words) * (rng.random(100) < bad_sentences)
        report = word_errors((["a"] * n, ["a"] * (n - k)) for n, k in zip(lengths, lost, strict=True))
        covered.append(report["word_errors_low"] <= 100 * bad_sentences * bad_words <= report["word_errors_high"])
    assert 0.93 <= np.mean(covered) < 1
