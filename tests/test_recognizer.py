import pickle

import numpy as np
import pytest
import soundfile
import soxr
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays, scalar_dtypes
from layouts import LAYOUTS
from voices import RATE, WORDS, hiss, in_a_row, synthetic

import tchmm
from tchmm.audio.noise import generated_noises, word_span

CLIPS, SAID, _ = synthetic("test")


def share_right(results, said=SAID):
    return np.mean([result.word == word for result, word in zip(results, said, strict=True)])


def test_a_result_describes_the_word(recognizer):
    padded = np.concatenate([hiss(1), CLIPS[0], hiss(2)])
    result, span = recognizer.recognize(padded, RATE), word_span(padded, RATE)
    words, probabilities = zip(*result.ranking, strict=True)
    assert (result.word, result.reason, words[0], sorted(words)) == (SAID[0], None, SAID[0], list(WORDS))
    assert list(probabilities) == sorted(probabilities, reverse=True)
    assert sum(probabilities) == pytest.approx(1)
    assert (result.start, result.end) == pytest.approx((span.start / RATE, span.stop / RATE), abs=0.12)
    assert 0 < result.log_additions < recognizer.recognize(padded, RATE, alpha=None).log_additions


CHANGES = {
    "as it is": (np.asarray, RATE),
    "trimmed": (lambda x: x[word_span(x, RATE)], RATE),
    "room noise": (lambda x: np.pad(x, 5 * RATE) + hiss(10 + len(x) / RATE, 0.002), RATE),
    "digital silence": (lambda x: np.pad(x, 5 * RATE), RATE),
    "quiet": (lambda x: x / 1000, RATE),
    "offset": (lambda x: x + 0.3, RATE),
    "int16": (lambda x: (x * 30000).astype(np.int16), RATE),
    "uint8": (lambda x: (x * 120 + 128).astype(np.uint8), RATE),
    "a dead channel": (lambda x: np.outer(soxr.resample(x, RATE, 44100), [0, 1]), 44100),
    "opposite channels": (lambda x: np.outer(x, [1, -1]), RATE),
    "a typed buffer": (memoryview, RATE),
    "channels first": (lambda x: np.stack([x, x]), RATE),
    "telephone": (lambda x: soxr.resample(x, RATE, 8000), 8000),
}


@pytest.mark.parametrize(("change", "rate"), CHANGES.values(), ids=CHANGES)
def test_words_survive_how_they_are_recorded(recognizer, change, rate):
    assert share_right(recognizer.recognize_many([change(clip) for clip in CLIPS], rate)) > 0.9


@pytest.mark.parametrize(("suffix", "subtype"), [("wav", "PCM_24"), ("flac", None), ("ogg", None), ("mp3", None)])
def test_files_of_each_format(recognizer, tmp_path, suffix, subtype):
    soundfile.write(
        tmp_path / f"a.{suffix}", np.outer(soxr.resample(CLIPS[0], RATE, 48000), [0.9, 0.5]), 48000, subtype
    )
    assert recognizer.recognize(tmp_path / f"a.{suffix}").word == SAID[0]


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_memory_layout_does_not_matter(recognizer, layout):
    assert recognizer.recognize(layout(CLIPS[0]), RATE) == recognizer.recognize(CLIPS[0], RATE)


def test_it_says_none_of_these(recognizer):
    fan = generated_noises(RATE)["generated fan"]
    beep = np.pad(np.sin(np.arange(5000) / 5), RATE)
    for result in recognizer.recognize_many([np.zeros(RATE), hiss(3, 0.1), beep, fan, *fan.reshape(-1, RATE)], RATE):
        assert (result.word, len(result.ranking)) == (None, len(WORDS))
    others = synthetic("test", ("two", "three", "eight", "yes", "zero"))[0]
    assert share_right(recognizer.recognize_many(others, RATE), [None] * len(others)) > 0.6
    assert recognizer.recognize(in_a_row([CLIPS[0], CLIPS[-1]], 2)[0], RATE).reason == "several utterances"
    assert {recognizer.recognize(CLIPS[0][:n], RATE).reason for n in (0, 1, 500)} == {"too short"}


def test_the_threshold_applies_to_the_confidence(recognizer):
    confidence = recognizer.recognize(CLIPS[0], RATE).confidence
    assert recognizer.recognize(CLIPS[0], RATE, threshold=confidence).word == SAID[0]
    assert recognizer.recognize(CLIPS[0], RATE, threshold=confidence + 1e-6).reason == "low confidence"


def test_a_clip_does_not_depend_on_its_batch(recognizer):
    clips = [*CLIPS, np.zeros(0), np.pad(CLIPS[3], 60 * RATE)[: 119 * RATE], *CLIPS[::-1] * 3]
    batched = pickle.loads(pickle.dumps(recognizer)).recognize_many(clips, RATE, n_jobs=2)
    for clip, result in zip(clips, batched, strict=True):
        alone = recognizer.recognize(clip, RATE)
        assert (alone.word, alone.log_additions, alone.start) == (result.word, result.log_additions, result.start)
        assert dict(alone.ranking) == pytest.approx(dict(result.ranking), abs=1e-4)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ((CLIPS[0],), "needs sample_rate"),
        ((np.full(999, np.nan), RATE), "NaN"),
        ((np.full(999, 1e300), RATE), "too large"),
        ((np.zeros((2, 2, 999)), RATE), "array of samples"),
        *(((kind(CLIPS[0].tobytes()), RATE), "numpy.frombuffer") for kind in (bytes, bytearray, memoryview)),
        ((CLIPS[0], RATE, 0, 50), "threshold must be from 0 to 1"),
        ((CLIPS[0], 16), "sample rate of 16 Hz"),
        ((CLIPS[0], RATE, -1), "alpha"),
        ((CLIPS[0], RATE, 0, "high"), "threshold"),
    ],
)
def test_bad_input_is_named(recognizer, arguments, message):
    with pytest.raises(tchmm.InputError, match=message):
        recognizer.recognize(*arguments)


def test_a_batch_names_its_bad_clip(recognizer):
    with pytest.raises(tchmm.InputError, match="clip 1 holds NaN"):
        recognizer.recognize_many([CLIPS[0], np.full(999, np.inf)], RATE)
    with pytest.raises(tchmm.InputError, match="put a single one in a list"):
        recognizer.recognize_many(CLIPS[0], RATE)
    assert recognizer.recognize_many([], RATE) == []


@settings(max_examples=150)
@given(
    arrays(scalar_dtypes(), array_shapes(min_dims=0, max_dims=2, min_side=0, max_side=70)),
    st.integers(1, 200),
    st.sampled_from([4000, RATE, 44100.0]),
)
def test_any_array_gives_a_sound_result_or_an_error(recognizer, samples, repeats, rate):
    samples = np.repeat(samples, repeats, axis=0) if samples.ndim else samples
    try:
        result = recognizer.recognize(samples, rate)
    except tchmm.InputError:
        return
    assert 0 <= result.confidence <= 1
    assert 0 <= result.start <= result.end
    assert all(found.word in WORDS for found in recognizer.stream(rate).feed(samples))


def test_a_phrase_with_one_other_word_is_not_accepted():
    clips, words, speakers = synthetic("train")
    takes = {}
    for clip, word, speaker in zip(clips, words, speakers, strict=True):
        takes.setdefault(speaker, {})[word] = clip[word_span(clip, RATE)]

    def said(text):
        return [np.pad(np.concatenate([own[word] for word in text.split()]), RATE // 4) for own in takes.values()]

    texts = ["seven five seven no", "no five five seven"]
    recognizer = tchmm.train([clip for text in texts for clip in said(text)], np.repeat(texts, len(takes)), None, RATE)
    assert {result.word for result in recognizer.recognize_many(said(texts[0]), RATE)} == {texts[0]}
    assert {result.word for result in recognizer.recognize_many(said("seven stop seven no"), RATE)} == {None}
