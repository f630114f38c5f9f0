import io
import json
import os
import signal
import subprocess
import sys
import zipfile
from dataclasses import field, make_dataclass
from pathlib import Path

import hard_clips
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from model_edits import (
    RELEASED,
    SMALL_MODELS,
    assert_it_learns,
    assert_it_works,
    edited,
    mutated,
    pack,
    unpack,
    with_edits,
)
from voices import RATE, synthetic

import tchmm
from tchmm.speech import model_engines, version_1
from tchmm.speech import recognizer as recognizer_module
from tchmm.speech.encoder import FEWEST_WORDS, MOST_UNITS, MOST_WORD_STEPS
from tchmm.speech.model_schema import ENCODER, VERSION

CLIP = synthetic("test")[0][0]
ROBUST = RELEASED / "version-1-robust.tchmm"
LAYER_PARTS = ("weights", "scale", "bias")
CONFIDENCES = {  # on the first hard clips, by version
    2: [0.96, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 1.0, 0.99, 0.0, 1.0, 0.83],
    3: [0.93, 1.0, 1.0, 0.98, 0.99, 1.0, 0.99, 0.99, 0.98, 0.01, 1.0, 0.66],
    4: [0.97, 0.99, 1.0, 0.99, 1.0, 1.0, 1.0, 1.0, 0.99, 0.58, 1.0, 0.94],
}


def test_a_loaded_model_gives_the_same_results(recognizer, model_file):
    loaded, clips = tchmm.load(model_file), synthetic("test")[0]
    assert (loaded.words, loaded.summary, loaded.alpha) == (recognizer.words, recognizer.summary, recognizer.alpha)
    for before, after in zip(recognizer.recognize_many(clips, RATE), loaded.recognize_many(clips, RATE), strict=True):
        assert (before, before.ranking) == (after, after.ranking)
    assert model_file.stat().st_size < 2_500_000


@pytest.mark.parametrize("name", [path.name for path in SMALL_MODELS])
def test_released_models_still_give_their_results(name):
    """The clip is noisy, so that any change in the features shows in the probabilities."""
    expected = json.loads((RELEASED / "results.json").read_text())[name]
    result = tchmm.load(RELEASED / name).recognize(RELEASED / "clip.wav")
    assert [result.start, result.end] == [expected["start"], expected["end"]]
    assert {word: np.log(p) for word, p in result.ranking} == pytest.approx(
        expected["log_probabilities"], rel=0.1, abs=0.01
    )


def test_the_released_paper_model_gives_its_exact_results_on_hard_clips():
    name, n = "version-1-paper.tchmm", hard_clips.N_EXACT
    expected, rows = json.loads(hard_clips.RECORD.read_text())[name]["exact"], hard_clips.exact_results(name)
    assert rows[:n] == [pytest.approx(row, abs=1e-3) for row in expected[:n]]


@pytest.mark.parametrize("name", hard_clips.MODELS)
def test_released_models_accept_about_as_many_hard_clips_and_streams(name):
    expected, rows = json.loads(hard_clips.RECORD.read_text())[name]["exact"], hard_clips.exact_results(name)
    said = hard_clips.hard_clips(hard_clips.MODELS[name])[1]

    def n_right(some):
        return sum(word == said[int(str(place).split()[-1])] for place, word, *_ in some)

    for part in (slice(hard_clips.N_EXACT), slice(hard_clips.N_EXACT, None)):
        assert n_right(rows[part]) >= 0.9 * n_right(expected[part]) > 0


@pytest.mark.parametrize("name", hard_clips.MODELS)
def test_released_models_keep_their_accuracy_on_hard_clips(name):
    assert hard_clips.accuracy(name) >= json.loads(hard_clips.RECORD.read_text())[name]["accuracy"] - 1


@pytest.mark.parametrize("version", [2, 3, 4, 5])
def test_released_models_on_the_encoder_still_hear_their_words(version):
    recognizer, (clips, said, _) = tchmm.load(RELEASED / f"version-{version}-robust.tchmm"), synthetic("test")
    assert [result.word for result in recognizer.recognize_many(clips, RATE)] == said
    assert recognizer.transcribe(np.concatenate(clips[::8]), RATE).text == " ".join(said[::8])


@pytest.mark.parametrize("version", CONFIDENCES)
def test_a_migrated_model_is_as_confident_as_it_was_and_is_saved_whole(tmp_path, version):
    recognizer = tchmm.load(RELEASED / f"version-{version}-robust.tchmm")
    clips = hard_clips.hard_clips(("no", "stop"))[0][:12]
    results = recognizer.recognize_many(clips, RATE)
    assert [result.confidence for result in results] == pytest.approx(CONFIDENCES[version], abs=0.05)
    recognizer.save(tmp_path / "again")
    again = tchmm.load(tmp_path / "again")
    assert (again.recognize_many(clips, RATE), again.summary) == (results, recognizer.summary)
    assert_it_learns(again, CLIP, RATE)


@pytest.mark.parametrize("path", sorted(RELEASED.glob("version-[15]-*.tchmm")), ids=lambda path: path.name)
def test_released_models_are_written_byte_for_byte(path, tmp_path):
    tchmm.load(path).save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


@pytest.mark.parametrize("path", SMALL_MODELS, ids=lambda path: path.name)
def test_a_new_field_with_a_default_changes_no_file(path, monkeypatch, tmp_path):
    before = tchmm.load(path).recognize(CLIP, RATE)
    owners = dict.fromkeys(("PaperEngine", "Cepstra"), model_engines)
    for name, module in {**owners, "RobustEngine": version_1, "Summary": recognizer_module}.items():
        added, old = [("added", int, field(default=7))], getattr(module, name)
        monkeypatch.setattr(module, name, make_dataclass(name, added, bases=(old,), frozen=True, eq=False))
    recognizer = tchmm.load(path)
    assert (recognizer.engine.added, recognizer.summary.added, recognizer.recognize(CLIP, RATE)) == (7, 7, before)
    recognizer.save(tmp_path / "again")
    assert (tmp_path / "again").read_bytes() == path.read_bytes()


def zipped(name, content):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr(name, content)
    return buffer.getvalue()


DAMAGE = {
    "empty": (lambda: b"", "not a tchmm model"),
    "audio": (lambda: (RELEASED / "clip.wav").read_bytes(), "not a tchmm model"),
    "another zip": (lambda: zipped("a.txt", "a"), "not a tchmm model"),
    "cut": (lambda: ROBUST.read_bytes()[:-999], "damaged"),
    "a flipped bit": (lambda: bytes(b ^ (i == 50_000) for i, b in enumerate(ROBUST.read_bytes())), "damaged"),
    "newer": (lambda: edited(ROBUST, "version", lambda _: VERSION + 1), "newer tchmm"),
    "a word short": (lambda: edited(ROBUST, "words", lambda words: words[1:]), "do not match"),
    "offsets": (lambda: edited(ROBUST, "models.offsets", lambda a: a * 999), "disagree"),
    "fractional offsets": (lambda: edited(ROBUST, "models.offsets", lambda a: a * 1.0), "type float64"),
    "reversed slots": (lambda: edited(SMALL_MODELS[0], "models.slots", np.fliplr), "slots"),
    "summary": (lambda: edited(ROBUST, "training", lambda was: {**was, "held_out_accuracy": {}}), "accuracy"),
    "no settings": (lambda: edited(ROBUST, "settings", lambda _: {}), "it lacks 'sample_rate'"),
    "a setting": (lambda: edited(ROBUST, "settings", lambda was: {**was, "pause": "0.3"}), "pause must be"),
    "another preset": (lambda: edited(ROBUST, "preset", lambda _: "best"), "preset must be one of"),
    "short durations": (lambda: edited(ROBUST, "durations", lambda a: a[1:]), r"durations has the shape \(18, 2\)"),
    "NaN durations": (lambda: edited(ROBUST, "durations", lambda a: a * np.nan), "out of range"),
    "weights": (lambda: edited(ROBUST, "models.weights", lambda a: a[:, 1:]), "disagree"),
    "NaN": (lambda: edited(ROBUST, "network.parameters", lambda a: a * np.nan), "out of range"),
    "network": (lambda: edited(ROBUST, "network.parameters", lambda a: a[:99]), "too few parameters"),
    "no sharpness": (lambda: edited(ROBUST, "settings", lambda was: {**was, "sharpness": 0}), "sharpness"),
    "overflow": (lambda: edited(ROBUST, "models.centre", lambda a: np.full(len(a), 1e300)), "out of range"),
    "the last bias": (lambda: edited(ROBUST, "models.bias", lambda a: np.append(a[:-2], [1e9, 0])), "out of range"),
    "pickle": (lambda: edited(ROBUST, "offsets", lambda a: a.astype(object)), "type object"),
    "bomb": (lambda: zipped("model.json", bytes(2**28 + 1)), "the limit"),
}


@pytest.mark.parametrize(("content", "message"), DAMAGE.values(), ids=DAMAGE)
def test_a_bad_file_is_refused(tmp_path, content, message):
    (tmp_path / "model").write_bytes(content())
    with pytest.raises(tchmm.ModelFileError, match=message):
        tchmm.load(tmp_path / "model")


def filled(value):
    return lambda array: np.full_like(array, value)


def of_length(n):
    return lambda array: np.resize(array, (n, *array.shape[1:]))


def imagining(lengths):
    return {ENCODER + "words.lengths": lambda _: np.int16(lengths), ENCODER + "words.codes": of_length(sum(lengths))}


DAMAGE_TO_VERSION_5 = {
    "an empty word": ({"chains.offsets": lambda a: a[[0, 0, 2, 3, 4]]}, "disagree"),
    "reversed slots": ({"chains.slots": np.fliplr}, "slots"),
    "endless slots": ({"chains.slots": lambda a: a * 1e6}, "slots"),
    "a state short": ({"memory.means": lambda a: a[1:]}, "disagree"),
    "wide weights": ({"acoustics.hidden.weights": lambda a: a.astype(np.int16)}, "type int16"),
    "a huge scale": ({"acoustics.output.scale": filled(1e38)}, "out of range"),
    "a long look-ahead": ({ENCODER + "ahead": filled(4)}, "look-ahead"),
    "a look back": ({ENCODER + "ahead": filled(-1)}, "do not fit"),
    "deafening words": ({ENCODER + "words.books": filled(99)}, "out of range"),
    "counts that overflow": ({ENCODER + "speech.counts": lambda a: np.full(len(a), 2**62)}, "out of range"),
    "few imagined words": (imagining([5, 5]), "sizes"),
    "empty imagined words": (imagining([0] * FEWEST_WORDS + [5]), "out of range"),
    "endless imagined words": (imagining([MOST_WORD_STEPS // 100] * 101), "sizes"),
    "too many stand-ins": ({f"{ENCODER}stand_in.{part}": of_length(11) for part in LAYER_PARTS}, "do not fit"),
    "many units": ({f"{ENCODER}units.{part}": of_length(MOST_UNITS + 1) for part in ("weights", "bias")}, "sizes"),
}


@pytest.mark.parametrize(("changes", "message"), DAMAGE_TO_VERSION_5.values(), ids=DAMAGE_TO_VERSION_5)
def test_a_bad_file_of_version_5_is_refused(model_file, tmp_path, changes, message):
    (tmp_path / "model").write_bytes(with_edits(model_file, changes))
    with pytest.raises(tchmm.ModelFileError, match=message):
        tchmm.load(tmp_path / "model")


def test_a_stray_array_hides_no_setting(model_file, tmp_path):
    header, arrays = unpack(model_file)
    header["settings"]["threshold"] = 0.25
    (tmp_path / "model").write_bytes(pack(header, {**arrays, "threshold": np.zeros(1)}))
    assert tchmm.load(tmp_path / "model").threshold == 0.25


def test_a_model_at_the_edge_of_what_loads_can_learn(model_file, tmp_path):
    changes = {
        **imagining([2] * FEWEST_WORDS),
        **{f"{ENCODER}speech.spread": filled(0), "memory.means": filled(65_000), "memory.spread": filled(65_000)},
        "chains.offsets": lambda a: np.append(np.arange(len(a) - 1), a[-1]),
        "chains.slots": lambda a: np.tile([0.0, 4000], (len(a), 1)),
    }
    (tmp_path / "model").write_bytes(with_edits(model_file, changes))
    assert_it_learns(tchmm.load(tmp_path / "model"), CLIP, RATE)


@pytest.mark.parametrize("version", [1, 4])
@settings(max_examples=80)
@given(plan=st.binary(min_size=4, max_size=9))
def test_any_edit_gives_a_working_model_or_an_error(model_file, tmp_path, version, plan):
    (tmp_path / "model").write_bytes(mutated(plan, SMALL_MODELS if version == 1 else [model_file]))
    try:
        recognizer = tchmm.load(tmp_path / "model")
    except tchmm.ModelFileError:
        return
    assert_it_works(recognizer, CLIP, RATE)


@pytest.mark.skipif(os.name != "posix", reason="needs a limit on file size")
@pytest.mark.parametrize("killed", [False, True])
def test_a_full_disk_or_a_kill_leaves_the_old_model_whole(tmp_path, killed):
    old = ROBUST.with_name("version-1-paper.tchmm").read_bytes()
    (tmp_path / "model").write_bytes(old)
    script = f"""
import resource, signal, tchmm
recognizer = tchmm.load({str(ROBUST)!r})
signal.signal(signal.SIGXFSZ, signal.SIG_DFL if {killed} else signal.SIG_IGN)
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
resource.setrlimit(resource.RLIMIT_FSIZE, (99_000, 99_000))
recognizer.save("model")"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (tmp_path / "model").read_bytes() == old
    if killed:
        assert done.returncode == -signal.SIGXFSZ
    else:
        assert "FileError: cannot write model" in done.stderr
        assert list(tmp_path.iterdir()) == [tmp_path / "model"]


def test_saving_keeps_a_link_and_the_permissions(tmp_path):
    (tmp_path / "real").touch(mode=0o600)
    (tmp_path / "link").symlink_to("real")
    tchmm.load(ROBUST).save(tmp_path / "link")
    assert (tmp_path / "link").readlink() == Path("real")
    assert ((tmp_path / "real").stat().st_mode & 0o777, tchmm.load(tmp_path / "real").preset) == (0o600, "robust")
