import threading
from pathlib import Path

import numpy as np
import pytest
from joblib import parallel_config
from voices import RATE, hiss, synthetic

import tchmm
from tchmm import plots
from tchmm.corpus.reading import synthetic_corpus_path
from tchmm.experiments import sweep
from tchmm.experiments.intervals import paired_gain, share

NOISE = {"hiss": hiss(3, 0.1)}
RELEASED = Path(__file__).parent / "released" / "version-2-robust.tchmm"


def figures(records):
    return [{name: value for name, value in record.items() if name != "decode_seconds"} for record in records]


def run_both(recognizer, **options):
    common = {"sample_rate": RATE, "noise": NOISE, "snr": [5, -5], **options}
    compared = tchmm.compare(*synthetic("train"), folds=2, n_components=32, **common)
    return figures(compared), tchmm.evaluate(recognizer, *synthetic("test"), alpha=["auto", None], **common)


def test_pieces_threads_and_a_dask_cluster_give_the_same_figures(recognizer, monkeypatch):
    distributed = pytest.importorskip("distributed")
    serial = run_both(recognizer)
    monkeypatch.setattr(sweep, "PIECE_CLIPS", 7)
    assert run_both(recognizer, n_jobs=2) == serial
    cluster = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.Client(**cluster) as client, parallel_config(backend="dask"):
        assert run_both(recognizer) == serial
        assert min(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) > 0


def test_the_configured_number_of_jobs_run_at_once():
    meeting = threading.Barrier(4, timeout=20)
    with parallel_config(n_jobs=4):
        assert sorted(sweep.run_tasks([meeting.wait] * 4, None, lambda *_: None, "")) == [0, 1, 2, 3]


def test_evaluation_counts_add_up(recognizer):
    clean, noisy = tchmm.evaluate(recognizer, synthetic_corpus_path(), noise=NOISE, sample_rate=RATE, snr=-20)
    assert (clean["clips"], clean["unknown_clips"], clean["synthetic"]) == (32, 80, True)
    assert clean["accuracy_low"] < clean["accuracy"] <= clean["accuracy_high"]
    assert clean["accuracy"] > 90 > noisy["accuracy"]
    assert sum(row["clips"] for row in noisy["confusions"]) == round(32 * (1 - noisy["accuracy"] / 100))
    for groups in ("by_word", "by_speaker"):
        assert np.mean([row["accuracy"] for row in noisy[groups]]) == pytest.approx(noisy["accuracy"])


def test_feature_sequences_are_compared_too():
    rng = np.random.default_rng(0)
    sequences = [np.linspace(0, slope, 40)[:, None] + rng.normal(0, 0.2, (40, 2)) for slope in (1, -1) * 20]
    records = tchmm.compare(sequences, ["up", "down"] * 20, alpha=0, snr=-30, n_states=4)
    assert [(r["alpha"], r["noise"]) for r in records] == [(None, None), (None, "white"), (0, None), (0, "white")]
    plain, drowned, slotted, _ = records
    assert (plain["accuracy"], plain["log_additions"], plain["nominal_log_additions"]) == (
        100,
        2 * 39 * 7,
        2 * 40 * 4 * 2,
    )
    assert slotted["load_ratio"] < slotted["open_load_ratio"] < plain["load_ratio"] == 1
    assert drowned["accuracy"] < 100


@pytest.mark.parametrize("options", [{"n_components": 32}, {"emission": "gaussian"}, {"preset": "robust"}])
def test_beams_are_compared_alone_and_with_slots(options):
    clips, words, _ = synthetic("train")
    few = {"test": synthetic("test")[:2], "sample_rate": RATE, "noise": {}}
    records = tchmm.compare(clips[::5], words[::5], alpha=0, beam=[1e9, 15, 0], **few, **options)
    found = {(record["alpha"], record["beam"]): record for record in records}
    assert list(found) == [(alpha, beam) for beam in (None, 1e9, 15, 0) for alpha in (None, 0)]
    for alpha in (None, 0):
        exact, wide, narrow, greedy = (found[alpha, beam] for beam in (None, 1e9, 15, 0))
        assert exact["accuracy"] == wide["accuracy"] >= greedy["accuracy"]
        assert exact["load_ratio"] >= wide["load_ratio"] > narrow["load_ratio"] > greedy["load_ratio"] > 0
    assert [line.get_label() for line in plots.plot_comparison(records).axes[0].lines][1:] == [
        "beam, as it varies",
        "beam and α = 0",
    ]


def test_a_clip_whose_words_are_all_lost_is_an_error():
    rising = [np.linspace(0, 1, 20)[:, None] + np.random.default_rng(i).normal(0, 0.02, (20, 1)) for i in range(6)]
    records = tchmm.compare(rising, ["up"] * 6, test=([np.zeros((20, 1))], ["up"]), alpha=[], beam=1, n_states=4)
    assert [record["accuracy"] for record in records] == [100, 0]


@pytest.mark.parametrize(
    "options", [{"preset": "robust", "n_states": 3}, {"colour": 1}, {"snr": np.nan}, {"alpha": -1}, {"beam": -1}]
)
def test_bad_options_are_refused(options):
    with pytest.raises(tchmm.InputError, match=list(options)[-1]):
        tchmm.compare(**options)


def test_arguments_that_would_be_passed_over_are_refused():
    pair = [np.ones((9, 1))] * 4, ["a", "b"] * 2
    with pytest.raises(tchmm.InputError, match="test or folds"):
        tchmm.compare(*pair, test=pair, folds=2)
    with pytest.raises(tchmm.InputError, match="a corpus has its own"):
        tchmm.compare(synthetic_corpus_path(), test=pair)
    with pytest.raises(tchmm.InputError, match="a corpus has its own"):
        tchmm.evaluate(tchmm.load(RELEASED), synthetic_corpus_path(), ["no"])


def test_a_path_is_no_recognizer_and_none_is_no_corpus():
    with pytest.raises(tchmm.InputError, match=r"tchmm\.load"):
        tchmm.evaluate(RELEASED, synthetic_corpus_path())
    with pytest.raises(tchmm.InputError, match="must be a path"):
        tchmm.read_corpus(None, "test")


def test_intervals():
    assert list(share("a", np.arange(100) < 90).values()) == pytest.approx([90, 82.56, 94.48], abs=0.01)
    twice = np.tile(np.arange(100) < 10, (2, 1)).astype(float)
    assert (
        paired_gain("a", twice)
        == paired_gain("a", twice[:1])
        == pytest.approx({"a": 10, "a_low": 4.09, "a_high": 15.91}, abs=0.01)
    )
