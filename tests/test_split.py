import json

import numpy as np
import pytest
import soundfile
from voices import RATE, command, hiss, in_a_row, synthetic

import tchmm
from tchmm.audio.noise import generated_noises, word_span
from tchmm.audio.sound import Audio
from tchmm.corpus.escaping import escape, unescape
from tchmm.corpus.writing import TakeWriter
from tchmm.speech.splitting import TOO_LONG, UNLIKE_THE_OTHERS, split_takes


def trimmed(word):
    return [0.3 * clip[word_span(clip, RATE)] / np.abs(clip).max() for clip in synthetic("test", (word,))[0]]


NO, SEVEN, STOP = map(trimmed, ("no", "seven", "stop"))


def assert_whole(cuts, spans):
    """Each cut holds one take, all of it, and little else."""
    times = np.array([(cut.start, cut.end) for cut in cuts if not cut.fault])
    assert times.shape == spans.shape
    assert (np.abs((times - spans) * [-1, 1] - 0.25) < 0.27).all()


def cuts_of(samples, text):
    return list(split_takes([Audio(samples.astype(np.float32), RATE)], text))


@pytest.mark.parametrize("noise", [0, 0.3])
def test_takes_are_whole_and_clicks_and_breaths_are_dropped(noise):
    click, breath = hiss(0.02, 0.4) * np.exp(-np.arange(320) / 50), hiss(0.4, 0.02) * np.hanning(6400)
    samples, spans = in_a_row([SEVEN[0], click, SEVEN[1], breath, SEVEN[2], click, SEVEN[3]], 0.6)
    assert_whole(
        cuts_of(samples + noise * generated_noises(RATE)["generated fan"][: len(samples)], "seven"), spans[::2]
    )


@pytest.mark.parametrize(
    ("text", "parts", "inner", "n_takes"),
    [
        ("no seven", (NO, SEVEN), 0.5, 4),
        ("no seven", (NO, SEVEN), 0.5, 1),
        ("no no", (NO, NO), 0.25, 4),
        ("不七", (NO, SEVEN), 0.3, 4),
    ],
)
def test_a_phrase_keeps_its_pause(text, parts, inner, n_takes):
    samples, spans = in_a_row([np.concatenate([a, hiss(inner), b]) for a, b in zip(*parts, strict=True)][:n_takes])
    assert_whole(cuts_of(samples, text), spans)


def test_a_phrase_without_a_pause_is_not_joined_to_the_next():
    samples, spans = in_a_row([np.concatenate(pair) for pair in zip(NO, SEVEN, strict=True)])
    assert_whole(cuts_of(samples, "no seven"), spans)


def test_other_speech_is_left_out_and_named():
    samples, spans = in_a_row([np.concatenate([STOP[0], SEVEN[0]]), *NO[:4], np.concatenate(SEVEN * 4)], 0.8)
    cuts = cuts_of(samples, "no")
    assert [cut.fault for cut in cuts] == [UNLIKE_THE_OTHERS, None, None, None, None, TOO_LONG]
    assert [cut.fault for cut in cuts_of(samples, None)] == [None] * 5 + [TOO_LONG]
    assert_whole(cuts, spans[1:5])


def test_a_recording_past_the_clip_limit_in_any_blocks():
    samples, spans = in_a_row(SEVEN * 14, 0.9)
    assert len(samples) > 150 * RATE
    cuts = list(split_takes((Audio(block, RATE) for block in np.array_split(samples, 37)), "seven"))
    assert_whole(cuts, spans)
    assert all(
        np.array_equal(cut.audio.samples, samples[round(cut.start * RATE) : round(cut.end * RATE)]) for cut in cuts
    )


def test_the_command_adds_each_take_once_and_goes_on_past_bad_files(tmp_path):
    samples = Audio(in_a_row(SEVEN[:4])[0], RATE).at(44_100)
    soundfile.write(tmp_path / "memo.ogg", np.stack([samples, samples], axis=1), 44_100)
    soundfile.write(tmp_path / "quiet.wav", hiss(2), RATE)
    line = ["--word", "seven", "-o", "words", "--speaker", "anna"]
    done = command("split", "missing.wav", "quiet.wav", "memo.ogg", "memo.ogg", *line, "--json", cwd=tmp_path)
    assert (done.returncode, "missing.wav" in done.stderr, "quiet.wav holds no take" in done.stderr) == (1, True, True)
    assert [r["file"] for r in json.loads(done.stdout)] == [f"words/seven/anna_NO_0{n}.wav" for n in (1, 2, 3, 4)]
    again = command("split", "memo.ogg", *line, cwd=tmp_path)
    assert (again.returncode, again.stdout.count("already in the folder")) == (0, 4)
    corpus = tchmm.read_corpus(tmp_path / "words", "train")
    assert (corpus.words, corpus.speakers) == (["seven"] * 4, ["anna"] * 4)
    assert soundfile.info(corpus.files[0]).samplerate == 44_100


@pytest.mark.parametrize(
    "word", ["test", "on/off", "..", ".net", "_x", "CON", "what?", "a%2Fb", "100%", "開燈", "anna", "__MACOSX"]
)
@pytest.mark.parametrize("speaker", [None, "anna", "anna lee", "../x_y", "voice"])
def test_any_word_and_speaker_read_back(tmp_path, word, speaker):
    file = TakeWriter(tmp_path / "words", [word], speaker).add(word, Audio(hiss(0.01), RATE))
    assert file.resolve().parents[1] == (tmp_path / "words").resolve()
    corpus = tchmm.read_corpus(tmp_path / "words", "train")
    assert (corpus.words, corpus.speakers) == ([word], speaker and [speaker])


def test_names_that_need_no_escape_stay_as_they_are():
    assert [escape(name) for name in ("light on", "نعم", "50%")] == ["light on", "نعم", "50%"]
    assert [unescape(name) for name in ("light%20on", "%ff", "on%2Foff")] == ["light%20on", "%ff", "on/off"]


def test_takes_join_the_training_part_and_its_spelling(tmp_path):
    for folder in ("train/Cafe\u0301", "test/Cafe\u0301"):
        (tmp_path / folder).mkdir(parents=True)
        (tmp_path / folder / "take_07.flac").touch()
    writer = TakeWriter(tmp_path, ["café"], None)
    assert writer.add(*writer.words, Audio(NO[0], RATE)) == tmp_path / "train/Cafe\u0301/take_08.wav"


@pytest.mark.parametrize(
    ("place", "words", "speaker", "message"),
    [
        ("new", ["yes", "Yes"], None, "differ only in case"),
        ("new", [" "], None, "blank"),
        ("new", ["yes"], "", "speaker's name"),
        ("new", ["é" * 200], None, "too long"),
        ("new", ["_noise"], None, "whole recordings"),
        (".", ["yes"], None, "holds recordings itself"),
        ("yes_anna_1.wav", ["yes"], None, "is a file"),
        ("yes_anna_1.wav/new", ["yes"], None, "no folder"),
    ],
)
def test_what_would_not_read_back_is_refused_at_once(tmp_path, place, words, speaker, message):
    (tmp_path / "yes_anna_1.wav").touch()
    with pytest.raises(tchmm.TchmmError, match=message):
        TakeWriter(tmp_path / place, words, speaker)
    assert [file.name for file in tmp_path.iterdir()] == ["yes_anna_1.wav"]
