from functools import cache

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from interrupts import assert_interrupted, needs_a_timer, needs_speed
from scipy.signal import resample

from tchmm.audio.spectra import frame_sizes, mel_analyser, mel_edges, upsampled_analyser
from tchmm.kernels import acoustics
from tchmm.speech.acoustics import HIDDEN, MOST_HIDDEN, NEVER, EncoderAcoustics, Layer
from tchmm.speech.encoder import FRAMES_A_STEP, N_BANDS, Encoder, pretrained

WIDTH, N_OUTPUTS, N_SILENT = 192, 70, 2
RNG = np.random.default_rng(0)
FIRST = Layer.of(RNG.normal(0, 0.1, (HIDDEN, WIDTH)), RNG.normal(0.5, 1, HIDDEN))
SECOND = Layer.of(RNG.normal(0, 0.1, (N_OUTPUTS, HIDDEN)), RNG.normal(0, 1, N_OUTPUTS))
# A lower block and two upper ones run as all of them do, and sooner under the sanitizers.
KEPT = dict.fromkeys(("widen", "narrow", "taps", "ahead"), slice(2, 5)) | {"stand_in": slice(2)}
ARRAYS = {name: array[KEPT.get(name.split(".")[0], ...)] for name, array in pretrained().arrays.items()}
ENCODER = Encoder({**ARRAYS, "sources": ARRAYS["sources"] % 2, "waking": RNG.normal(0, 1, 129)})


@cache
def model(rate=16_000, encoder=ENCODER):
    return EncoderAcoustics(rate, encoder, FIRST, SECOND)


def sound(n_samples):
    t = np.arange(n_samples)
    return (np.random.default_rng(n_samples).normal(0, 0.1, n_samples) * np.sin(t / 700) ** 2).astype(np.float32)


def n_samples_of(n_steps, rate):
    window, hop = frame_sizes(rate)
    return (n_steps * FRAMES_A_STEP - 1) * hop + window


def plain_head(features):
    (first, first_bias), (second, second_bias) = FIRST.plain(), SECOND.plain()
    return np.clip(np.clip(features, -4, 4) @ first.T + first_bias, 0, MOST_HIDDEN) @ second.T + second_bias


@pytest.mark.parametrize("n_steps", [1, 2, 3, 40, 41, 85])
def test_the_integer_head_is_within_its_rounding_of_the_reference(n_steps):
    """Inputs, hidden values and weights are rounded to 7 bits, which leaves about 0.055 in scores of about 2."""
    features = np.random.default_rng(n_steps).normal(0, 1.5, (n_steps, WIDTH))
    found = model().of_features([features]).rows
    errors = found[:, :N_OUTPUTS] - plain_head(features)
    assert np.sqrt(np.mean(errors**2, axis=1)).max() < 0.075
    assert abs(errors.mean()) < 0.01
    assert found.shape == (n_steps, 128)
    assert (found[:, N_OUTPUTS:-1] == NEVER).all()
    clarity = np.c_[features, np.abs(features), np.ones(n_steps)] @ ENCODER.arrays["clarity"]
    assert found[:, -1] == pytest.approx(clarity, abs=1e-4)


@pytest.mark.parametrize("signs", [[1], [-1], [1, 1, -1], [1] * 16 + [0] * 16])
def test_the_largest_weights_and_inputs_do_not_overflow(signs):
    saturated = Layer.of(np.zeros((HIDDEN, WIDTH)), np.full(HIDDEN, 9.0))
    weights = np.tile(np.resize(signs, HIDDEN), (N_OUTPUTS, 1))
    head = EncoderAcoustics(16_000, ENCODER, saturated, Layer.of(weights, np.zeros(N_OUTPUTS)))
    found = head.of_features([np.zeros((7, WIDTH))]).rows[:, :N_OUTPUTS]
    assert found == pytest.approx(MOST_HIDDEN * weights[0].sum(), rel=0.03)


def assert_streams_as_clips(scorer, recordings, cut):
    expected, stream = scorer.of_clips(recordings), scorer.stream()
    for number, samples in enumerate(recordings):
        *chunks, last = np.split(samples, cut(len(samples)))
        found = np.concatenate([*map(stream.feed, chunks), stream.feed(last, True)])
        assert np.array_equal(found, expected.rows[expected.starts[number] : expected.starts[number + 1]])


@settings(max_examples=25)
@given(st.sampled_from([8_000, 16_000]), st.lists(st.sampled_from([0, 1, 2, 3, 7, 32, 33]), max_size=3), st.data())
def test_a_stream_scores_as_clips_do_in_any_chunks_and_starts_afresh(rate, lengths, data):
    recordings = [sound(n_samples_of(n, rate) + data.draw(st.sampled_from([-1, 0, 99]))) for n in lengths]

    def cut(n):
        return sorted(data.draw(st.lists(st.integers(0, n) | st.just(n), max_size=5)))

    assert_streams_as_clips(model(rate), [*recordings, sound(0)], cut)


@pytest.mark.parametrize("size", [1, 481, 10**6])
def test_so_it_does_with_the_whole_look_ahead(size):
    recordings = [sound(n_samples_of(n, 16_000)) for n in ((1, 6) if size == 1 else (64, 1))]
    assert_streams_as_clips(model(16_000, pretrained()), recordings, lambda n: range(size, n, size))


@pytest.mark.parametrize("n_steps", [0, 1, 32, 45])
def test_features_give_the_same_scores_as_their_samples(n_steps):
    samples = sound(n_samples_of(n_steps, 16_000))
    features = ENCODER.of_powers([mel_analyser(16_000, N_BANDS).powers(samples)], as_scored=True)
    found, expected = model().of_features(features), model().of_clips([samples])
    assert found.starts.tolist() == expected.starts.tolist() == [0, n_steps + N_SILENT]
    assert np.array_equal(found.rows, expected.rows)


@pytest.mark.parametrize("value", [np.nan, np.inf, 3e38])
def test_any_input_gives_finite_scores(value):
    assert np.isfinite(model().of_clips([np.where(np.arange(2000) % 3, sound(2000), value)]).rows).all()
    assert np.isfinite(model().of_features([np.full((2, WIDTH), value)]).rows[:, :-1]).all()


def test_narrow_bands_are_close_to_those_of_the_upsampled_audio():
    spectrum = np.fft.rfft(np.random.default_rng(0).normal(size=8000)) * (np.arange(4001) < 3800)
    narrow = np.fft.irfft(spectrum)
    found = upsampled_analyser(8_000, 16_000, N_BANDS).powers(narrow.astype(np.float32))
    expected = mel_analyser(16_000, N_BANDS).powers(resample(narrow, 16_000).astype(np.float32))
    heard, decibels = mel_edges(16_000, N_BANDS)[2:] < 3800, 10 * np.log10(found / expected)
    # A narrow window sums half as many samples, and the encoder takes no notice of the gain.
    gain = np.median(decibels[heard])
    assert np.quantile(np.abs(decibels[heard] - gain), 0.95) < 0.5
    assert np.abs(10 * np.log10(found.mean(axis=1) / expected.mean(axis=1)) - gain).max() < 3


def scorer_of(n_bands=N_BANDS, encoder=ENCODER, hidden=None, output=None):
    layers = hidden or FIRST.padded(HIDDEN), output or SECOND.padded(128)
    return acoustics.Scorer(mel_analyser(16_000, n_bands), encoder.compiled, *layers, ARRAYS["clarity"])


@pytest.mark.parametrize(
    "options",
    [
        {"n_bands": 39},
        {"encoder": Encoder({**ENCODER.arrays, "ahead": np.array([4, 4, 0])})},
        {"hidden": FIRST.padded(HIDDEN + 64)},
        {"hidden": [FIRST.weights.astype(np.int16), FIRST.scale, FIRST.bias]},
        {"hidden": [FIRST.weights[:, 1:], FIRST.scale, FIRST.bias]},
        {"hidden": [FIRST.weights, FIRST.scale[1:], FIRST.bias]},
        {"output": SECOND.padded(N_OUTPUTS)},
        {"output": FIRST.padded(HIDDEN)},
    ],
)
def test_parts_that_do_not_fit_are_refused(options):
    with pytest.raises(ValueError, match="not fit"):
        scorer_of(**options)


def test_so_is_input_of_another_shape():
    with pytest.raises(ValueError, match="192 features"):
        model().of_features([np.zeros((3, WIDTH - 1))])
    with pytest.raises(ValueError, match="too small depth"):
        model().of_features([np.zeros(WIDTH)])
    with pytest.raises(ValueError, match="too deep"):
        model().of_clips([np.zeros((900, 2))])
    with pytest.raises(ValueError, match="too deep"):
        model().stream().feed(np.zeros((900, 2)))


@needs_a_timer
@needs_speed
def test_ctrl_c_is_heard_and_leaves_a_stream_usable():
    scorer, samples = model(16_000, pretrained()), np.zeros(10**7, np.float32)
    stream = scorer.stream()
    assert_interrupted(lambda: scorer.of_clips([samples]), 2)
    assert_interrupted(lambda: stream.feed(samples), 2)
    stream.feed(samples[:0], True)
    assert np.array_equal(stream.feed(sound(2000), True), scorer.of_clips([sound(2000)]).rows)
