import numpy as np
import pandas as pd
import pytest
import soxr
from voices import RATE, hiss, in_a_row, synthetic

import tchmm
from tchmm.audio.noise import add_noise, generated_noises, noise_piece, speech_power, word_span
from tchmm.speech import robust_training
from tchmm.speech.cutting import are_takes, cut_takes, find_parts
from tchmm.speech.robust_tuning import usual_confidence

pytestmark = pytest.mark.filterwarnings("error::tchmm.TakeWarning")


def takes(clip, n, seed):
    """One voice saying a word again and again."""
    rng = np.random.default_rng(seed)
    return [soxr.resample(clip, RATE, RATE * rng.uniform(0.94, 1.06)) for _ in range(n)]


def one_voice(*words):
    clips, said, speakers = synthetic("train", words)
    return {word: clip for clip, word, speaker in zip(clips, said, speakers, strict=True) if speaker == speakers[0]}


def few(sounds, n=3, seed=0):
    return [take for clip in sounds.values() for take in takes(clip, n, seed)], np.repeat(list(sounds), n).tolist()


def test_the_summary_reports_held_out_speakers(recognizer):
    summary = recognizer.summary
    assert (summary.clips, summary.speakers, summary.held_out, summary.held_out_clips) == (80, 20, "speakers", 16)
    assert summary.held_out_accuracy > 85


def test_three_takes_of_words_and_phrases_work_in_clips_and_streams():
    voice = {
        word: clip[word_span(clip, RATE)]
        for word, clip in one_voice("no", "one", "two", "seven", "stop", "six").items()
    }

    def phrase(*words, gap):
        return in_a_row([voice[word] for word in words], gap)[0]

    sounds = {
        "no": phrase("no", gap=0.2),
        "stop": phrase("stop", gap=0.2),
        "stop seven": phrase("stop", "seven", gap=0.4),
        "long": phrase("one", "two", "seven", "six", "two", "one", gap=0.08),
    }
    recognizer = tchmm.train(*few(sounds), sample_rate=RATE)
    clips, words = few(sounds, seed=1)
    assert [result.word for result in recognizer.recognize_many(clips, RATE)] == words
    stream = recognizer.stream(RATE)
    assert [result.word for result in stream.feed(in_a_row(clips, 0.8)[0]) + stream.flush()] == words


def test_takes_recorded_in_noise_work_in_quiet_too():
    voice, fan = one_voice("no", "seven", "stop"), generated_noises(RATE)["generated fan"]
    (clips, words), rng = few({word: np.pad(clip, RATE // 2) for word, clip in voice.items()}), np.random.default_rng(0)
    noisy = [add_noise(clip, speech_power(clip, RATE), noise_piece(fan, len(clip), rng), 12) for clip in clips]
    weakest = []
    for seed in range(3):  # the fan hides the start of "stop", so that its confidence varies much
        results = tchmm.train(noisy, words, sample_rate=RATE, seed=seed).recognize_many([*voice.values(), *noisy], RATE)
        assert [result.ranking[0][0] for result in results] == [*voice, *words]
        weakest.append(min(result.confidence if result.word else 0 for result in results))
    assert np.median(weakest) >= 0.5


def test_a_model_of_one_word_rejects_the_others():
    voice = one_voice("seven", "two", "stop", "five", "yes")
    recognizer = tchmm.train(takes(voice["seven"], 3, 0), ["seven"] * 3, sample_rate=RATE)
    assert {word: recognizer.recognize(clip, RATE).word for word, clip in voice.items()} == {
        **dict.fromkeys(voice),
        "seven": "seven",
    }


def test_own_noise_and_speech_to_ignore_and_threads_give_one_model(tmp_path):
    voice = one_voice("nine", "five", "one")
    options = {"sample_rate": RATE, "noise": hiss(2, 0.1), "unknown": takes(voice.pop("one"), 3, 0)}
    for n_jobs in (1, 2):
        tchmm.train(*few(voice), **options, n_jobs=n_jobs).save(tmp_path / f"{n_jobs}")
    assert (tmp_path / "1").read_bytes() == (tmp_path / "2").read_bytes()
    heard = tchmm.load(tmp_path / "1").recognize_many([*voice.values(), *options["unknown"]], RATE)
    assert [result.word for result in heard] == [*voice, None, None, None]


def test_bad_takes_are_named_and_left_out():
    voice = one_voice("no", "seven", "stop")
    clips, words = few(voice, 4)
    bad = [
        np.zeros(RATE),
        hiss(1, 0.01),
        clips[0],
        in_a_row([voice["stop"], voice["seven"], voice["no"]], 0)[0],
        voice["stop"],
    ]
    with pytest.warns(tchmm.TakeWarning) as caught:
        recognizer = tchmm.train(clips + bad, words + ["no"] * 5, sample_rate=RATE)
    causes = [
        "12 holds no speech",
        "13 holds no speech",
        "14 is a copy of clip 0",
        "15 is much longer",
        "16 is labelled 'no' but sounds like 'stop'",
    ]
    assert [cause in str(warning.message) for cause, warning in zip(causes, caught, strict=True)] == [True] * 5
    assert recognizer.summary.clips == 12


def test_sentences_given_as_phrases_are_doubted_before_any_work(recognizer):
    texts = [f"go {a} {b}" for a in "abcdef" for b in "uvwxyz"]
    for learn in (tchmm.train, recognizer.learn):
        with pytest.raises(tchmm.TakeWarning, match="look like sentences"):
            learn([np.zeros(RATE)] * len(texts), texts, sample_rate=RATE)


def test_a_suspect_take_stays_if_the_model_hears_its_word(monkeypatch):
    monkeypatch.setattr(robust_training, "find_suspects", lambda *_: np.array([0, 5]))
    recognizer = tchmm.train(*few(one_voice("no", "seven"), 4), sample_rate=RATE)
    assert recognizer.summary.clips == 8


@pytest.mark.parametrize("preset", ["robust", "paper"])
def test_a_recording_that_repeats_its_word_is_cut_into_takes(preset):
    voice = one_voice("no", "seven", "stop")
    recordings = [in_a_row(takes(clip, 4, 0), 0.4)[0] for clip in voice.values()]
    recognizer = tchmm.train(recordings, list(voice), ["jo"] * 3, RATE, preset=preset)
    clips, words = few(voice, seed=1)
    assert [result.word for result in recognizer.recognize_many(clips, RATE)] == words
    assert (recognizer.summary.clips, recognizer.summary.speakers) == (12, 1)
    assert recognizer.alpha >= 0  # three held-out takes cannot show that narrower slots are safe


@pytest.mark.parametrize(
    ("said", "pauses", "text", "n_takes"),
    [
        ("no no", [0.6], "no", 2),
        ("six six six six six", [0.15] * 4, "six", 5),
        ("stop seven", [0.4], "stop seven", 1),
        ("no no", [0.4], "no no", 1),
        ("no no no no", [0.3, 0.9, 0.3], "no no", 2),
        ("stop seven stop seven stop seven", [0.3, 0.8, 0.3, 0.8, 0.3], "stop seven", 3),
        ("stop seven stop seven stop seven", [0.5] * 5, "stop seven", 3),
    ],
)
def test_takes_are_cut_at_their_pauses_and_phrases_stay_whole(said, pauses, text, n_takes):
    voice = {word: clip[word_span(clip, RATE)] for word, clip in one_voice("no", "six", "seven", "stop").items()}
    parts = [
        [takes(voice[word], 1, i)[0], hiss(pause)]
        for i, (word, pause) in enumerate(zip(said.split(), [*pauses, 0.2], strict=True))
    ]
    recording = np.concatenate([hiss(0.2), *(part for pair in parts for part in pair)])
    cuts = cut_takes(recording, RATE, text)
    assert (len(cuts), sum(len(recording[cut]) for cut in cuts)) == (n_takes, len(recording))
    assert all(np.abs(recording[cut.start :][:160]).max() < 1e-3 for cut in cuts)


def test_takes_are_cut_where_faint_talk_fills_the_pauses():
    voice = one_voice("no", "one", "seven", "six")
    recording, spans = in_a_row(takes(voice.pop("no"), 4, 0), 0.4)
    talk = np.resize(np.concatenate([clip[word_span(clip, RATE)] for clip in voice.values()]), len(recording))
    cuts = cut_takes(recording + talk / 10, RATE, "no")
    assert [cut.start / RATE for cut in cuts[1:]] == pytest.approx(spans[1:, 0] - 0.2, abs=0.15)


def test_a_phrase_of_similar_words_under_one_name_is_told_by_its_order():
    voice = one_voice("five", "nine", "one")
    recordings = [in_a_row([takes(clip, 1, seed)[0] for clip in voice.values()], 0.2)[0] for seed in range(3)]
    assert are_takes([find_parts(recording, RATE, "pin") for recording in recordings]) == [False] * 3


def test_an_8_khz_corpus_of_one_take_each_trains_an_8_khz_model():
    voice = one_voice("no", "seven")
    recognizer = tchmm.train(
        [soxr.resample(clip, RATE, 8000) for clip in voice.values()], ["e\u0301", "=1+1"], sample_rate=8000
    )
    assert (recognizer.sample_rate, recognizer.summary.held_out_accuracy) == (8000, None)
    assert [result.word for result in recognizer.recognize_many(list(voice.values()), RATE)] == ["\u00e9", "=1+1"]


def test_the_paper_preset_has_the_same_interface(tmp_path):
    tchmm.train(*synthetic("train"), RATE, preset="paper").save(tmp_path / "paper")
    recognizer, (clips, words, _) = tchmm.load(tmp_path / "paper"), synthetic("test")
    assert (
        np.mean([r.word == word for r, word in zip(recognizer.recognize_many(clips, RATE), words, strict=True)]) > 0.9
    )
    assert [recognizer.recognize(clip, RATE).word for clip in (np.zeros(0), np.zeros(RATE), hiss(1))] == [None] * 3
    assert [result.word for result in recognizer.stream(RATE).feed(in_a_row(clips[::8])[0])] == words[::8]


def test_progress_reaches_its_total_and_warnings_point_at_the_caller():
    clip, reached = one_voice("no")["no"], {}
    model = tchmm.train([clip], ["no"], sample_rate=RATE, progress=lambda stage, *ends: reached.update({stage: ends}))
    assert [done == total for done, total in reached.values()] == [True, True]
    with pytest.warns(tchmm.TakeWarning, match="clip 1 holds no speech") as caught:
        model.learn([clip, hiss(1)], ["no", "no"], RATE)
    assert caught[0].filename == __file__


def test_all_unreadable_recordings_are_named_before_training(tmp_path):
    stages = []
    (tmp_path / "b.wav").write_text("not audio")
    with pytest.raises(tchmm.FileError, match=r"(?s)2 recordings.*a\.wav.*b\.wav"):
        tchmm.train(
            [tmp_path / "a.wav", tmp_path / "b.wav"], ["a", "b"], progress=lambda stage, *_: stages.append(stage)
        )
    assert "training" not in stages


@pytest.mark.parametrize(
    ("words", "options", "message"),
    [
        (["a"], {}, "1 words for 2 items"),
        (["yes", "Yes"], {}, "differ only in case"),
        (["a", " \u200b"], {}, "every clip needs a word"),
        (["a", None], {}, "item 1 has None"),
        ((word for word in ["a", None]), {}, "item 1 has None"),
        (["a", pd.NA], {}, "item 1 has <NA>"),
        ([[["a"]], ["b"]], {}, "flat list"),
        ([["a", "b"], []], {}, "sentence 1 has no words"),
        ([["a", "b"], "a"], {"preset": "paper"}, "isolated words only"),
        ([("a", "b"), b"c"], {}, "must be a string"),
        (["a", "a"], {"speakers": ["jo", None]}, "among the speakers"),
        (["a", "b"], {}, "no usable recording of 'b'"),
        (["a", "a"], {"preset": "best"}, "preset"),
        (["a", "a"], {"noise": [np.zeros(RATE)]}, "cannot serve as noise"),
    ],
)
def test_bad_input_is_named(words, options, message):
    with pytest.raises(tchmm.TchmmError, match=message):
        tchmm.train([synthetic("train")[0][0], np.zeros(RATE)], words, sample_rate=RATE, **options)


def test_the_prior_falls_with_the_words_only_as_far_as_it_was_fitted():
    usual = usual_confidence()
    few, most, more = (usual.for_model(n).priors[0, 0] for n in (2, usual.most_words, 1000))
    assert few > most == more
