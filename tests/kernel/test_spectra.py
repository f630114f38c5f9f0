import numpy as np
import pytest

from tchmm.audio.spectra import bin_hertz, frame_sizes, mel_analyser, mel_filters
from tchmm.kernels import spectra


def plain_powers(samples, rate, n_bands):
    length, hop = frame_sizes(rate)
    frames = np.array([samples[i : i + length] for i in range(0, len(samples) - length + 1, hop)], float)
    frames = frames.reshape(-1, length)
    frames -= frames.mean(axis=1, keepdims=True)
    frames -= 0.97 * np.column_stack([frames[:, 0], frames[:, :-1]])
    power = np.abs(np.fft.rfft(frames * np.hamming(length), 2 * (len(bin_hertz(rate)) - 1))) ** 2
    return mel_filters(rate, n_bands) @ power.T


@pytest.mark.parametrize("rate", [8000, 16000, 22050])
@pytest.mark.parametrize("n_frames", [0, 1, 3, 4, 5, 7, 8, 9, 15, 16, 17, 33])
def test_band_powers_match_numpy(rate, n_frames):
    length, hop = frame_sizes(rate)
    samples = np.random.default_rng(n_frames).normal(0.3, 1, length + (n_frames - 1) * hop).astype(np.float32)
    powers = mel_analyser(rate, 24).powers(samples)
    assert powers.shape == (24, n_frames)
    assert powers == pytest.approx(plain_powers(samples, rate, 24), rel=1e-3)


def test_a_constant_signal_is_silent():
    assert not mel_analyser(16000, 24).powers(np.full(4000, 0.1, np.float32)).any()


@pytest.mark.parametrize("n", [1, 15, 16, 31, 32, 33, 63, 64, 65, 200])
def test_energy_sees_every_sample(n):
    assert spectra.energy(np.arange(n, dtype=np.float32)) == pytest.approx(sum(i * i for i in range(n)))
