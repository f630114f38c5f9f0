"""The figures on the public recordings. Training differs a little between machines, so the default's have slack."""

import numpy as np
import pytest
from model_edits import RELEASED

import tchmm


@pytest.fixture(scope="module")
def noises(data):
    return [data / "noise/babble.flac", data / "noise/machine.flac"]


def test_the_papers_experiment(data, noises):
    records = tchmm.compare(data / "arabic14", noise=noises)
    clean = {record["alpha"]: record for record in records if record["noise"] is None}
    assert clean[None]["accuracy"] >= 95
    assert clean[0]["load_ratio"] <= 0.48
    assert clean[-0.15]["load_ratio"] <= 0.36
    assert clean[-0.15]["heavy_noise_gain_low"] > 0


@pytest.mark.parametrize(("name", "as_released"), [("arabic14", 99.29), ("english10", 95.85)])
def test_released_models_keep_their_accuracy(data, name, as_released):
    (record,) = tchmm.evaluate(tchmm.load(RELEASED / f"version-1-{name}.tchmm"), data / name)
    assert record["accuracy"] >= as_released - 1


def test_the_default_recognizer(data, noises):
    corpus = tchmm.read_corpus(data / "arabic14", "train")
    recognizer = tchmm.train(corpus.files, corpus.words, corpus.speakers, n_jobs=-1)
    others = tchmm.read_corpus(data / "arabic26", "test").files
    records = tchmm.evaluate(recognizer, data / "arabic14", noise=noises, unknown=others, alpha=["auto", None])
    own, plain = records[:7], records[7:]
    for snr, least in {None: 98, 20: 97.5, 10: 96, 0: 83}.items():
        assert np.mean([record["accuracy"] for record in own if record["snr"] == snr]) >= least
    assert np.mean([a["accuracy"] - b["accuracy"] for a, b in zip(own, plain, strict=True)]) > -0.5
    assert own[0]["load_ratio"] < 0.9
    assert tchmm.evaluate(recognizer, data / "arabic14", alpha=0)[0]["load_ratio"] < 0.8
    assert own[0]["accepted"] >= 95
    assert own[0]["unknown_rejected"] >= 87
    assert max(record["calibration_error"] for record in own if record["snr"] != 0) < 0.07
    # Near 0 dB a word is hard to tell from other speech, and these clips hold none.
    assert max(record["calibration_error"] for record in own) < 0.15
