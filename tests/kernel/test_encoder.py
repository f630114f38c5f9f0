import pickle

import numpy as np
import pytest

from pretraining.features import contrast
from tchmm.speech.encoder import NEVER_AT_REST, PRETRAINED, Encoder, pretrained

ARRAYS = pretrained().arrays


def powers(n_frames, seed=0, n_sounding=90):
    """Swelling and fading sound, with digital silence at the end of every 100 frames."""
    rng = np.random.default_rng(seed)
    levels = 4 * np.sin(np.arange(n_frames) / 9 + np.arange(40)[:, None] / 7) + rng.normal(size=(40, n_frames))
    return (np.exp(levels) * (np.arange(n_frames) % 100 < n_sounding)).astype(np.float32)


def plain_encoder(clip, arrays):
    """In float64, and with no rounding between the layers; and the odds that wake the upper blocks."""

    def layer(name, x, *block):
        weights, scale, bias = (arrays[f"{name}.{part}"][block] for part in ("weights", "scale", "bias"))
        return x @ weights.T * scale + bias

    def delays(x, n_taps):
        return [np.pad(x, ((n_taps - 1 - tap, 0), (0, 0)))[: len(x)] for tap in range(n_taps)]

    def normalised(x):
        return np.clip(x / np.sqrt(np.mean(x**2, axis=1, keepdims=True) + 1e-6), -4, 4)

    ahead = 1 + int(ARRAYS["ahead"].sum())
    frames = np.pad(clip.T[: clip.shape[1] // 3 * 3].astype(float), ((0, 3 * ahead), (0, 0)))
    x = layer("stem", np.hstack(delays(np.round(np.minimum(contrast(frames[None], 0.75)[0], 2.54) * 50) / 50, 3)))
    inputs, n_lower, odds = [], len(ARRAYS["taps"]) - len(arrays["stand_in.bias"]), np.zeros(0)
    for block, taps in enumerate(ARRAYS["taps"]):
        if block == n_lower:
            lower = normalised(x)
            odds = (lower @ arrays["waking"][:-1] + arrays["waking"][-1])[ahead:]
            awake = np.any(delays(np.pad(odds > 0, (ahead, 0))[:, None], 3), axis=0)
        inputs.append(delays(x, 5))
        filtered = np.einsum("kc,ktc->tc", taps, delays(x, 5))
        hidden = np.clip(layer("widen", normalised(filtered), block), 0, 4)
        x = delays(x, 5)[4 - ARRAYS["ahead"][block]] + layer("narrow", hidden, block)
        if block >= n_lower:
            x = np.where(awake, x, layer("stand_in", lower, block - n_lower))
    details = layer("detail", np.hstack([normalised(inputs[block][4 - delay]) for block, delay in ARRAYS["sources"]]))
    return np.hstack([normalised(x), np.clip(details, -4, 4)])[ahead:], odds


def largest_error(found, expected):
    return np.sqrt(np.mean((found - expected) ** 2, axis=1)).max()


@pytest.mark.parametrize("n_frames", [3, 14, 109, 125])
def test_the_integer_kernel_is_within_its_rounding_of_the_reference(n_frames):
    arrays = ARRAYS | NEVER_AT_REST
    (found,), (expected, _) = Encoder(arrays).of_powers([powers(n_frames)]), plain_encoder(powers(n_frames), arrays)
    assert found.shape == expected.shape == (n_frames // 3, 192)
    assert largest_error(found, expected) < 0.08


def test_the_upper_blocks_rest_in_silence_as_in_the_reference():
    clip = powers(250, 6, n_sounding=55)
    (found,), (expected, odds) = pretrained().of_powers([clip]), plain_encoder(clip, ARRAYS)
    assert 0.25 < np.mean(odds > 0) < 0.75
    assert np.abs(odds).min() > 0.1, "rounding could decide whether a step wakes; choose another seed"
    assert largest_error(found, expected) < 0.1


def test_the_gain_changes_nothing_but_rounding():
    loud, quiet = pretrained().of_powers([powers(60) * np.float32(1e6), powers(60) * np.float32(1e-9)])
    assert np.sqrt(np.mean((loud - quiet) ** 2)) < 0.05


@pytest.mark.parametrize("value", [0, 3e38, np.inf, np.nan, -1])
def test_any_powers_give_bounded_features(value):
    assert (np.abs(pretrained().of_powers([np.full((40, 12), value)])[0]) <= 4).all()


@pytest.mark.parametrize(
    "name",
    [
        "stem.weights",
        "widen.weights",
        "narrow.scale",
        "stem.bias",
        "taps",
        "detail.weights",
        "stand_in.weights",
        "waking",
    ],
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
