import pickle

import numpy as np
import pytest

from pretraining.features import contrast
from tchmm.speech.encoder import PRETRAINED, Encoder, pretrained

ARRAYS = pretrained().arrays


def powers(n_frames, seed=0):
    """Swelling and fading sound, with digital silence in it."""
    rng = np.random.default_rng(seed)
    levels = 4 * np.sin(np.arange(n_frames) / 9 + np.arange(40)[:, None] / 7) + rng.normal(size=(40, n_frames))
    return (np.exp(levels) * (np.arange(n_frames) % 100 < 90)).astype(np.float32)


def plain_encoder(clip):
    """In float64, and with no rounding between the layers."""

    def layer(name, x, *block):
        weights, scale, bias = (ARRAYS[f"{name}.{part}"][block] for part in ("weights", "scale", "bias"))
        return x @ weights.T * scale + bias

    def delays(x, n_taps):
        return [np.pad(x, ((n_taps - 1 - tap, 0), (0, 0)))[: len(x)] for tap in range(n_taps)]

    def normalised(x):
        return np.clip(x / np.sqrt(np.mean(x**2, axis=1, keepdims=True) + 1e-6), -4, 4)

    ahead = 1 + int(ARRAYS["ahead"].sum())
    frames = np.pad(clip.T[: clip.shape[1] // 3 * 3].astype(float), ((0, 3 * ahead), (0, 0)))
    x = layer("stem", np.hstack(delays(np.round(np.minimum(contrast(frames[None], 0.75)[0], 2.54) * 50) / 50, 3)))
    inputs = []
    for block, taps in enumerate(ARRAYS["taps"]):
        inputs.append(delays(x, 5))
        filtered = np.einsum("kc,ktc->tc", taps, delays(x, 5))
        hidden = np.clip(layer("widen", normalised(filtered), block), 0, 4)
        x = delays(x, 5)[4 - ARRAYS["ahead"][block]] + layer("narrow", hidden, block)
    details = layer("detail", np.hstack([normalised(inputs[block][4 - delay]) for block, delay in ARRAYS["sources"]]))
    return np.hstack([normalised(x), np.clip(details, -4, 4)])[ahead:]


@pytest.mark.parametrize("n_frames", [3, 14, 109, 125])
def test_the_integer_kernel_is_within_its_rounding_of_the_reference(n_frames):
    (found,), expected = pretrained().of_powers([powers(n_frames)]), plain_encoder(powers(n_frames))
    assert found.shape == expected.shape == (n_frames // 3, 192)
    assert np.sqrt(np.mean((found - expected) ** 2, axis=1)).max() < 0.08


def test_the_gain_changes_nothing_but_rounding():
    loud, quiet = pretrained().of_powers([powers(60) * np.float32(1e6), powers(60) * np.float32(1e-9)])
    assert np.sqrt(np.mean((loud - quiet) ** 2)) < 0.05


@pytest.mark.parametrize("value", [0, 3e38, np.inf, np.nan, -1])
def test_any_powers_give_bounded_features(value):
    assert (np.abs(pretrained().of_powers([np.full((40, 12), value)])[0]) <= 4).all()


@pytest.mark.parametrize(
    "name", ["stem.weights", "widen.weights", "narrow.scale", "stem.bias", "taps", "detail.weights"]
)
def test_arrays_that_do_not_fit_never_run(name):
    with pytest.raises(ValueError, match=r"fit|range"):
        Encoder({**ARRAYS, name: ARRAYS[name][..., 1:]}).of_powers([powers(9)])
    with pytest.raises(ValueError, match="shape"):
        pretrained().of_powers([powers(9)[1:]])


def test_it_is_small_and_survives_pickling():
    assert PRETRAINED.stat().st_size < 2_000_000
    copy = pickle.loads(pickle.dumps(pretrained()))
    assert np.array_equal(copy.of_powers([powers(9)]), pretrained().of_powers([powers(9)]))
