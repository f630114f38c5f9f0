import numpy as np
import pytest
from scipy.linalg import solve_toeplitz
from scipy.signal import lfilter
from voices import RATE, hiss

from tchmm.audio.cepstra import Cepstra, deltas
from tchmm.audio.endpoints import find_endpoints
from tchmm.audio.noise import add_noise, noise_piece, speech_power


def vowel(seconds):
    time = np.arange(round(seconds * RATE)) / RATE
    return sum(np.sin(2 * np.pi * 150 * k * time) / (10 * k) for k in range(1, 6)).astype(np.float32)


def in_quiet(*parts):
    samples = np.concatenate([np.zeros(RATE // 2, np.float32), *parts, np.zeros(RATE // 2, np.float32)])
    return samples + hiss(len(samples) / RATE)


def test_endpoints_keep_a_weak_fricative():
    fricative = np.diff(hiss(0.15, 5e-4, seed=1), prepend=np.float32(0))  # 41 dB below the vowel
    span = find_endpoints(in_quiet(fricative, vowel(0.3)), RATE)
    assert (span.start, span.stop) == pytest.approx((49, 95), abs=2)


def test_endpoints_ignore_a_click_and_bridge_a_closure():
    samples = in_quiet(vowel(0.2), np.zeros(2400, np.float32), vowel(0.15))
    samples[6000:6040] = 1
    span = find_endpoints(samples, RATE)
    assert (span.start, span.stop) == pytest.approx((49, 100), abs=2)
    assert find_endpoints(np.pad(np.ones(40, np.float32), RATE), RATE) is None


@pytest.mark.parametrize("snr", [20, 0, -5])
def test_snr_is_taken_over_the_word_alone(snr):
    clip = in_quiet(vowel(1))
    piece = noise_piece(hiss(0.7, 3), len(clip), np.random.default_rng(0))
    added = add_noise(clip, speech_power(clip, RATE), piece, snr) - clip
    assert 10 * np.log10(vowel(1).var() / added.var()) == pytest.approx(snr, abs=0.2)


def test_lpc_cepstra_describe_the_all_pole_model():
    samples = lfilter([1], [1, -1.2, 0.7], hiss(0.025, 1)).astype(np.float32)
    frame = samples - samples.mean()
    frame = (frame - 0.97 * np.append(frame[0], frame[:-1])) * np.hamming(400)
    lags = np.correlate(frame, frame, "full")[399 : 399 + 19]
    spectrum = np.fft.rfft(np.append(1, -solve_toeplitz(lags[:-1], lags[1:])), 4096)
    expected = np.fft.irfft(-2 * np.log(np.abs(spectrum)))[1:13]
    assert Cepstra("lpcc", 13, 0, "none", 120)(samples, RATE)[0, 1:] == pytest.approx(expected, abs=0.01)


@pytest.mark.parametrize("features", ["mfcc", "lpcc"])
def test_cepstra_ignore_the_gain_and_survive_silence(features):
    clip, front_end = in_quiet(vowel(0.3)), Cepstra(features)
    assert front_end(clip / 100, RATE) == pytest.approx(front_end(clip, RATE), abs=0.01)
    assert front_end(clip * 0, RATE) == pytest.approx(np.zeros((128, 39)), abs=1e-3)


def test_deltas_are_the_slope():
    assert deltas(np.arange(9.0)[:, None] * 3)[2:-2] == pytest.approx(3)
