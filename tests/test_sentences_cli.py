"""Sentences and grammars through the commands. They run in this process, which saves each one's start."""

import csv
import io
import itertools
import json
import shutil
from types import SimpleNamespace

import hard_clips
import numpy as np
import pytest
import soundfile
from microphones import with_virtual_microphone
from voices import RATE, WORDS, command, hiss, in_a_row, synthetic

import tchmm
from tchmm import limits, plots
from tchmm.cli.main import main
from tchmm.corpus.labels import Label
from tchmm.experiments.spotting import Scorer
from tchmm.hmm.grammar import read_grammar

GRAMMAR = "public <c> = <w> <w> {done, at last}; <w> = five {=5+0} | no {N} | seven {7} | stop;"
SAID = [["five", "no"], ["seven", "stop"], ["no", "seven"]]


def spoken(words, voice, part="train"):
    clips, said, _ = synthetic(part)
    return np.concatenate([clips[said.index(word) + voice] for word in words])


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


@pytest.fixture
def run(model_file, tmp_path, monkeypatch, capsys):
    """In a folder with the model `m`, a grammar, three sentences and their table, and all three in `long.wav`."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(model_file, "m")
    (tmp_path / "clips").mkdir()
    (tmp_path / "g.jsgf").write_text(GRAMMAR)
    clips = [spoken(words, voice) for voice, words in enumerate(SAID)]
    for number, clip in enumerate(clips):
        soundfile.write(f"clips/{number}.wav", clip, RATE, "FLOAT")
    lines = [f"clips/{i}.wav,{' '.join(words).capitalize()}.,{'ab'[i % 2]}" for i, words in enumerate(SAID)]
    (tmp_path / "said.csv").write_text("\n".join(["file,text,speaker", *lines]))
    recording, spans = in_a_row(clips, gap=2)
    soundfile.write("long.wav", recording, RATE, "FLOAT")

    def run(line):
        status = main(line.split())
        return SimpleNamespace(status=status, **capsys.readouterr()._asdict())

    run.spans = spans
    return run


def test_transcribe_in_each_format(run, recognizer):
    expected = [recognizer.transcribe(f"clips/{i}.wav", grammar=GRAMMAR, threshold=0) for i in range(3)]
    line = "transcribe m clips --grammar g.jsgf --threshold 0"
    records = json.loads(run(f"{line} --json").out)
    assert [record["text"].split() for record in records] == SAID
    assert [record["tags"] for record in records] == [list(sentence.tags) for sentence in expected]
    words = [word for record in records for word in record["words"]]
    assert [(w["start"], w["end"]) for w in words] == [(r.start, r.end) for sentence in expected for r in sentence]
    first = rows(run(f"{line} --csv").out)[0]
    assert (first["word"], json.loads(first["tags"])) == ("five", ["=5+0", "N", "done, at last"])
    assert "{=5+0} {N} {done, at last}" in run(line).out
    labels = run("transcribe m clips/1.wav --audacity --grammar g.jsgf --threshold 0").out
    assert [label.split("\t")[2] for label in labels.splitlines()] == SAID[1]


def test_a_bad_or_long_file_costs_only_its_row(run, monkeypatch):
    monkeypatch.setattr(limits, "CLIP_SECONDS", 5)
    monkeypatch.setattr("tchmm.speech.batches.BATCH_SAMPLES", 2 * RATE)
    soundfile.write("quiet.wav", np.zeros(RATE), RATE)
    done = run(f"transcribe m missing.wav quiet.wav long.wav {'clips ' * 6} --threshold 0 --json -j 2")
    records = json.loads(done.out)
    assert (done.status, [bool(record["error"]) for record in records]) == (1, [True, False, True] + [False] * 18)
    assert "spot --grammar" in records[2]["error"]
    assert [record["text"] for record in records[3:]] == [record["text"] for record in records[3:6]] * 6
    table = run("transcribe m missing.wav quiet.wav").out
    assert [line.split()[1] for line in table.splitlines()] == ["word", "(error)", "(nothing)"]


def test_spot_gives_a_sentence_a_row(run):
    line = "spot m long.wav --grammar g.jsgf --threshold 0.01"
    records = list(map(json.loads, run(f"{line} --json").out.splitlines()))
    assert [[word["word"] for word in record["words"]] for record in records] == SAID
    assert [(row["word"], json.loads(row["tags"])) for row in rows(run(f"{line} --csv").out)] == [
        (record["word"], record["tags"]) for record in records
    ]
    assert "five no  {=5+0} {N}" in run(line).out


def test_spot_anywhere_is_the_streams(run, recognizer):
    stream = recognizer.stream(RATE, threshold=0, anywhere=True)
    expected = stream.feed(soundfile.read("long.wav", dtype="float32")[0]) + stream.flush()
    found = rows(run("spot m long.wav --anywhere --threshold 0 --csv").out)
    assert [(row["word"], float(row["start"])) for row in found] == [(r.word, r.start) for r in expected] != []


def test_spot_scores_labels_of_sentences_or_of_their_words(run, tmp_path):
    def outcomes(labels):
        (tmp_path / "long.txt").write_text("".join(f"{a:f}\t{b:f}\t{text}\n" for (a, b), text in labels))
        done = run("spot m long.wav --grammar g.jsgf --threshold 0.01 --score --csv")
        return [row["outcome"] for row in rows(done.out)], done.err

    found, messages = outcomes(zip(run.spans, ["Five, no!", "seven seven", "no seven no"], strict=True))
    assert (found, "nothing should be found there: no seven no" in messages) == (["hit", "wrong", "false"], True)
    by_word = [(span, word) for span, words in zip(run.spans, SAID, strict=True) for word in words]
    assert outcomes(by_word)[0] == ["hit"] * 6


def test_a_label_may_join_a_models_phrases():
    words = ["turn on", "light", "fan"]
    labels = [Label((0, 1), text) for text in ("Turn on light.", "turn on", "turn on fan", "_noise")]
    scorer = Scorer({"a": labels}, words, read_grammar("public <c> = turn on light;", words))
    assert scorer.others == ["turn on", "turn on fan"]


def test_listen_under_a_grammar(run, tmp_path):
    np.pad(soundfile.read("long.wav")[0], (0, 9 * RATE)).astype("<f4").tofile("sound.raw")
    line = ["listen", "m", "--grammar", GRAMMAR, "--threshold", 0.01, "--csv", "--seconds", 12, "--device", "virtual"]
    done = command(*line, env=with_virtual_microphone(tmp_path, tmp_path / "sound.raw"))
    assert [(row["word"].split(), "done" in row["tags"]) for row in rows(done.stdout)] == [(s, True) for s in SAID]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("transcribe m missing.wav --json --grammar bad.jsgf", "lacks these words"),
        ("spot m missing.wav other.wav --csv --grammar bad.jsgf", "lacks these words"),
        ("listen m --device missing --grammar bad.jsgf", "lacks these words"),
        ("evaluate m --background missing.wav --grammar bad.jsgf", "lacks these words"),
        ("transcribe paper missing.wav --json", "isolated words only"),
        ("spot paper missing.wav --anywhere", "isolated words only"),
        ("evaluate paper said.csv --sentences", "isolated words only"),
        ("transcribe m clips --audacity", "one recording"),
        ("evaluate m said.csv --anywhere", "how the background is searched"),
        ("evaluate m said.csv --phrases --grammar g.jsgf", "leave out --phrases"),
        ("train said.csv --from m -o m", "--sentences"),
        ("train said.csv --from m -o m --preset paper", "cannot learn more"),
        ("train said.csv --sentences -o m --preset paper", "isolated words only"),
    ],
)
def test_a_mistake_is_refused_before_any_audio(run, tmp_path, line, message):
    (tmp_path / "bad.jsgf").write_text("public <c> = five | maybe;")
    shutil.copy(hard_clips.RELEASED / "version-1-paper.tchmm", "paper")
    done = run(line)
    assert (done.status, done.out, message in done.err, "missing" in done.err) == (1, "", True, False)


def test_train_on_sentences_and_grow_in_place(run, tmp_path):
    lines = []
    for number, words in enumerate(list(itertools.permutations(WORDS[:3], 2)) * 2 + [("no",)]):
        soundfile.write(f"{number}.wav", spoken(words, number), RATE)
        lines.append(f"{number}.wav,{' '.join(words).capitalize()}!")
    (tmp_path / "train.csv").write_text("\n".join(lines))
    assert "five (8), no (9), seven (8)" in run("train train.csv --sentences -o new -j 1").err
    before = (tmp_path / "new").read_bytes()
    (tmp_path / "more/stop").mkdir(parents=True)
    for voice in range(3):
        soundfile.write(f"more/stop/{voice}.wav", spoken(["stop"], voice), RATE)
    (tmp_path / "more/stop/empty.wav").touch()
    assert (run("train more --from new -o new").status, (tmp_path / "new").read_bytes()) == (1, before)
    (tmp_path / "more/stop/empty.wav").unlink()
    done = run("train more --from new -o new --json -j 1")
    assert (json.loads(done.out)[0]["words"], "new words: stop" in done.err) == (4, True)
    assert tchmm.load("new").words == WORDS


def test_word_errors_are_jiwers(recognizer):
    jiwer = pytest.importorskip("jiwer")
    clips = [spoken(words, voice, "test") for voice, words in enumerate(SAID * 2)]
    # Some are wrong on purpose, to make errors of each kind.
    said = [["five"], ["seven", "stop", "no"], ["no", "maybe"], *SAID]
    options = {"sample_rate": RATE, "noise": [hiss(2, 0.1)], "snr": -20, "unknown": [np.zeros(RATE)]}
    records = tchmm.evaluate(recognizer, clips, said, list("ababab"), alpha=["auto", None], **options)
    for clean, noisy in (records[:2], records[2:]):
        heard = [recognizer.transcribe(clip, RATE, alpha=clean["alpha"]) for clip in clips]
        texts = list(map(" ".join, said)), [sentence.text for sentence in heard]
        theirs = jiwer.process_words(*texts)
        for kind in ("substitutions", "deletions", "insertions"):
            assert clean[kind] == getattr(theirs, kind)
        assert clean["word_errors_low"] < clean["word_errors"] == pytest.approx(100 * theirs.wer)
        assert clean["sentence_errors"] == pytest.approx(100 * np.mean(np.not_equal(*texts)))
        assert clean["by_speaker"][1]["word_errors"] == pytest.approx(100 * jiwer.wer(texts[0][1::2], texts[1][1::2]))
        assert (clean["unknown_words"], clean["unknown_clips"], clean["unknown_rejected"]) == (1, 1, 100)
        assert noisy["word_errors"] > clean["word_errors"] > 0
    assert records[0]["log_additions"] < records[2]["log_additions"]
    assert "(nothing)" in [label.get_text() for label in plots.plot_confusions(records).axes[0].get_xticklabels()]


def test_evaluate_knows_sentences_in_each_format(run, recognizer):
    files = [f"clips/{i}.wav" for i in range(3)]
    (record,) = json.loads(run("evaluate m said.csv --json").out)
    for said in (SAID, ["Five no.", "SEVEN STOP", "no, seven"]):
        assert tchmm.evaluate(recognizer, files, said)[0]["word_errors"] == record["word_errors"]
    assert (record["sentences"], record["words"], record["unknown_words"]) == (3, 6, 0)
    table = rows(run("evaluate m said.csv --sentences --csv").out)
    assert [(row["speaker"], row["words"]) for row in table if row["row"] == "by_speaker"] == [("a", "4"), ("b", "2")]
    assert sum(int(row["count"]) for row in table if row["row"] == "by_word") == 6
    assert json.loads(run("evaluate m said.csv --phrases --json").out)[0]["unknown_clips"] == 3
    text = run("evaluate m said.csv --grammar g.jsgf --background long.wav --anywhere").out
    assert all(part in text for part in ("3 sentences of 6 words", "by speaker", "False sentences", "missed %"))


@pytest.mark.parametrize("search", [{}, {"grammar": GRAMMAR}, {"grammar": GRAMMAR, "anywhere": True}])
def test_false_words_at_every_threshold_are_the_streams(recognizer, search):
    clips = synthetic("test", ("four", "nine", "no", "six", "start", "seven"))[0][::5]
    talk = np.concatenate([in_a_row(pair, gap=0.02)[0] for pair in zip(clips[::2], clips[1::2], strict=True)])
    talk = np.concatenate([talk, in_a_row([spoken(words, 0, "test") for words in SAID], gap=1)[0]])
    (record,) = tchmm.evaluate(recognizer, background=talk, sample_rate=RATE, **search)
    for point in record["by_threshold"][::3]:
        stream = recognizer.stream(RATE, threshold=point["threshold"], **search)
        assert point["false_words"] == len(stream.feed(talk) + stream.flush())
    assert record["by_threshold"][0]["false_words"] > 0
