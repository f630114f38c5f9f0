"""False words in users' own recordings."""

import csv
import io
import json
import os
import threading
import tracemalloc

import hard_clips
import numpy as np
import pytest
import soundfile
from voices import RATE, command, hiss, in_a_row

import tchmm
from tchmm import plots
from tchmm.audio.excerpts import excerpts_of
from tchmm.corpus.reading import synthetic_corpus_path
from tchmm.experiments.intervals import rate

MODEL = hard_clips.RELEASED / "version-1-english10.tchmm"
RECOGNIZER = tchmm.load(MODEL)
CLIPS, SAID = (column[:40] for column in hard_clips.hard_clips(hard_clips.MODELS[MODEL.name]))
TALK = [in_a_row(CLIPS[:30], gap=0.1)[0], in_a_row(CLIPS[30:], gap=0.1)[0]]


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/den").mkdir(parents=True)
    soundfile.write(tmp_path / "home/den/=radio.wav", TALK[0], RATE, "FLOAT")
    soundfile.write(tmp_path / "home/talk.wav", TALK[1], RATE, "FLOAT")
    (tmp_path / "home/notes.txt").write_text("not audio")
    return tmp_path / "home"


def spotted(samples, **settings):
    stream = RECOGNIZER.stream(RATE, **settings)
    return stream.feed(samples) + stream.flush()


@pytest.mark.parametrize("threshold", [0, 0.37, 0.9])
def test_the_count_in_use_and_at_0_is_what_streams_give(threshold):
    options = {"background": TALK, "sample_rate": RATE, "threshold": threshold}
    for record in tchmm.evaluate(RECOGNIZER, alpha=[-0.4, None], **options):
        heard = [
            {"file": f"background {i}", "start": r.start, "end": r.end, "word": r.word, "confidence": r.confidence}
            for i, samples in enumerate(TALK)
            for r in spotted(samples, alpha=record["alpha"], threshold=threshold)
        ]
        assert record["false_words"] == len(heard) > 0
        assert record["worst_false_words"] == sorted(heard, key=lambda word: -word["confidence"])[:20]
        assert record["background_hours"] == pytest.approx(sum(map(len, TALK)) / RATE / 3600)
        assert record["false_words_per_hour"] == pytest.approx(len(heard) / record["background_hours"])
        counts = {point["threshold"]: point["false_words"] for point in record["by_threshold"]}
        assert counts[0] == sum(len(spotted(samples, alpha=record["alpha"], threshold=0)) for samples in TALK)
        assert (counts[threshold], record["missed"], record["accuracy"]) == (len(heard), None, None)


def test_an_excerpt_may_be_longer_than_a_clip(tmp_path):
    talk = np.concatenate([TALK[1], hiss(125), TALK[1], TALK[1]])
    soundfile.write(tmp_path / "day.wav", talk, RATE, "FLOAT")
    end = len(talk) // RATE - 2
    spans = excerpts_of(tmp_path / "day.wav", [(1, end), (1, np.inf), (1, 999), (999, np.inf)])
    for span, samples in (((1, end), talk[RATE : end * RATE]), ((1, np.inf), talk[RATE:])):
        (record,) = tchmm.evaluate(RECOGNIZER, background=spans[span], threshold=0)
        assert record["background_hours"] == pytest.approx(len(samples) / RATE / 3600)
        assert record["false_words"] == len(spotted(samples, threshold=0)) > 0
    for span in ((1, 999), (999, np.inf)):
        with pytest.raises(tchmm.InputError, match="past the recording's end"):
            tchmm.evaluate(RECOGNIZER, background=spans[span])


def test_a_miss_is_a_clip_that_is_not_accepted_and_right():
    options = {"sample_rate": RATE, "unknown": [hiss(1)], "noise": [hiss(2, 0.1)], "snr": 0}
    clean, noisy = tchmm.evaluate(RECOGNIZER, CLIPS, SAID, background=TALK[1], **options)
    for point in [clean, *clean["by_threshold"]]:
        results = RECOGNIZER.recognize_many(CLIPS, RATE, threshold=point["threshold"])
        assert point["missed"] == pytest.approx(
            100 * np.mean([r.word != w for r, w in zip(results, SAID, strict=True)])
        )
    assert noisy["missed"] > clean["missed"]
    assert tchmm.evaluate(RECOGNIZER, CLIPS, SAID, **options)[0].items() < clean.items()


def test_the_interval_is_poissons():
    assert list(rate("r", 0, 2).values()) == pytest.approx([0, 0, 3.689 / 2], abs=1e-3)
    assert list(rate("r", 10, 1).values()) == pytest.approx([10, 4.795, 18.390], abs=1e-3)


def test_a_file_counts_once_however_it_is_named_and_spread(home):
    (record,) = tchmm.evaluate(RECOGNIZER, background=home)
    assert tchmm.evaluate(RECOGNIZER, background=[home, home / "den/../talk.wav"], n_jobs=2) == [record]
    assert record["by_threshold"] == tchmm.evaluate(RECOGNIZER, background=TALK, sample_rate=RATE)[0]["by_threshold"]


@pytest.mark.skipif(os.name != "posix", reason="needs a named pipe")
def test_a_pipe_is_heard_from_its_start(home):
    os.mkfifo(home / "pipe")
    threading.Thread(target=(home / "pipe").write_bytes, args=[(home / "talk.wav").read_bytes()], daemon=True).start()
    assert tchmm.evaluate(RECOGNIZER, background=home / "pipe")[0]["false_words"] == len(spotted(TALK[1]))


def test_memory_does_not_grow_with_a_recording(tmp_path):
    peaks = []
    for seconds in (50, 50, 200):  # the first loads what is needed
        soundfile.write(tmp_path / "long.wav", np.resize(TALK[0], seconds * RATE), RATE)
        tracemalloc.start()
        (record,) = tchmm.evaluate(RECOGNIZER, background=tmp_path / "long.wav", threshold=0)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert record["background_hours"] == pytest.approx(seconds / 3600)
    assert peaks[2] < 1.3 * peaks[1]


def test_every_recording_that_cannot_be_read_is_named(home):
    (home / "empty.wav").touch()
    with pytest.raises(tchmm.FileError, match=r"(?s)2 recordings.*empty\.wav.*missing\.mp3"):
        tchmm.evaluate(RECOGNIZER, background=[home, home / "missing.mp3"])
    (home / "cut.wav").write_bytes((home / "talk.wav").read_bytes()[:99_999])
    with pytest.raises(tchmm.FileError, match=r"cut\.wav is cut short"):
        tchmm.evaluate(RECOGNIZER, background=home / "cut.wav")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({}, "no clips to evaluate"),
        ({"background": []}, "background is empty"),
        ({"background": "."}, "holds no recordings"),
        ({"background": TALK}, "needs sample_rate"),
        ({"background": np.zeros(0), "sample_rate": RATE}, "no samples"),
        ({"background": TALK, "sample_rate": RATE, "noise": TALK}, "give a corpus too"),
    ],
)
def test_a_mistake_gets_its_remedy(options, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(tchmm.InputError, match=message):
        tchmm.evaluate(RECOGNIZER, **options)


def test_the_picture_has_the_curve_and_keeps_names_as_text():
    options = {"sample_rate": RATE, "noise": {r"$\fan$": hiss(2, 0.1)}, "snr": 0}
    records = tchmm.evaluate(RECOGNIZER, CLIPS, SAID, background=TALK[1], **options)
    figure = plots.plot_false_words(records)
    figure.savefig(io.BytesIO())
    points = [[point["false_words_per_hour"], point["missed"]] for point in records[0]["by_threshold"]]
    assert figure.axes[0].lines[0].get_xydata().tolist() == points
    assert len(plots.plot_false_words(tchmm.evaluate(RECOGNIZER, background=hiss(1), sample_rate=RATE)).axes) == 1
    with pytest.raises(tchmm.InputError, match="count no false words"):
        plots.plot_false_words(tchmm.evaluate(RECOGNIZER, CLIPS, SAID, **options))


def test_the_command_in_each_format(home):
    line = ["evaluate", MODEL, "--background", "=radio.wav"]
    (record,) = json.loads(command(*line, "--json", cwd=home / "den").stdout)
    assert record["false_words"] == len(spotted(TALK[0]))
    rows = list(csv.DictReader(io.StringIO(command(*line, "--csv", cwd=home / "den").stdout)))
    assert [(row["file"], float(row["start"]), row["word"]) for row in rows if row["row"] == "worst_false_words"] == [
        ("'=radio.wav", word["start"], word["word"]) for word in record["worst_false_words"]
    ]
    assert sum(row["row"] == "by_threshold" for row in rows) == len(record["by_threshold"])
    # A corpus may follow an option.
    table = command(*line, "--plot", "--seed", 0, synthetic_corpus_path(), cwd=home / "den").stdout
    assert all(text in table for text in ("33.1 s", "0.5 (in use)", "missed %, clean", "=radio.wav  0:00:", "by word"))
    assert (home / "den/false-words.png").read_bytes().startswith(b"\x89PNG")
    done = command("evaluate", MODEL)
    assert (done.returncode, "give a CORPUS, --background" in done.stderr) == (2, True)
