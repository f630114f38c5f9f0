"""What a model file holds, by name, type and shape. Released files depend on it, so a version never changes."""

from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tchmm import checks
from tchmm.arrays import AnyArray

Check = Callable[[Any, str], object]
"""Raises ValueError unless a value, which has this name, is sound."""

SINGLE, REAL, WHOLE = ("float32",), ("float32", "float64"), ("int32", "int64")
HALF, BYTES = ("float16",), ("int8",)


class Array(NamedTuple):
    types: tuple[str, ...]
    shape: tuple[str | int, ...]  # a name stands for the same size wherever it occurs
    forbids: bool = False  # whether it may hold -inf


class Schema(NamedTuple):
    """Names are in the order in which they are written."""

    settings: dict[str, Check]
    arrays: dict[str, Array]
    training: dict[str, Check]


class StoredModel(NamedTuple):
    """A file's content as plain data: the values of JSON, and arrays."""

    version: int
    preset: str
    words: list[str]
    values: dict[str, Any]  # settings and arrays; None for an array that is left out
    training: dict[str, Any]


def _between(least: float, most: float) -> Check:
    return partial(checks.real_number, least=least, most=most)


def _among(*choices: object) -> Check:
    def check(value: Any, name: str) -> None:
        if not any(type(value) is type(choice) and value == choice for choice in choices):
            raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}")

    return check


def _or_null(check: Check) -> Check:
    return lambda value, name: value is None or check(value, name)


def _list_of(each: Check) -> Check:
    def check(values: Any, name: str) -> None:
        if not isinstance(values, list):
            raise ValueError(f"{name} must be a list, not {values!r}")
        for value in values:
            each(value, f"each of {name}")

    return check


def _text(value: Any, name: str) -> None:
    if not isinstance(value, str):
        raise ValueError(f"{name} must be text, not {value!r}")


def _confusion(value: Any, name: str) -> None:
    said, heard, count = value
    _list_of(_text)([said, heard], name)
    checks.whole_number(count, name)


_COUNT = partial(checks.whole_number, least=0)
_RATE, _ALPHA = _among(8_000, 16_000), _or_null(_between(-0.5, np.inf))
_SHARPNESS, _THRESHOLD, _PAUSE, _LONGEST = _between(0, 1e6), _between(0, 1), _between(0.1, 10), _between(0.1, 60)
# V words, S states, D features, G scoring rows of K weights, P parameters.
_WORD_MODELS = {
    "models.offsets": Array(WHOLE, ("V + 1",)),
    "models.transitions": Array(REAL, ("S", 3), forbids=True),
    "models.slots": Array(REAL, ("S", 2)),
    "models.centre": Array(REAL, ("D",)),
    "models.scale": Array(REAL, ("D",)),
    "models.weights": Array(REAL, ("G", "K")),
    "models.bias": Array(REAL, ("G",)),
    "models.codeword_weights": Array(REAL, ("G", "S")),
}
_TRAINING: dict[str, Check] = {
    "clips": checks.whole_number,
    "speakers": _or_null(_COUNT),
    "held_out": _among(None, "speakers", "clips"),
    "held_out_clips": _COUNT,
    "held_out_accuracy": _or_null(_between(0, 100)),
    "confusions": _list_of(_confusion),
}
# A name that is both a setting and an array is an array that may be left out. Its setting is then null.
VERSION_1 = {
    "robust": Schema(
        {
            "sample_rate": _RATE,
            "network.n_bands": checks.whole_number,
            "network.dilations": _list_of(checks.whole_number),
            "models.codeword_weights": _among(None),
            "models.n_best": _COUNT,
            "pause": _PAUSE,
            "longest": _LONGEST,
            "alpha": _ALPHA,
            "sharpness": _SHARPNESS,
            "least_fit": _between(-1e3, 1e3),
            "threshold": _THRESHOLD,
        },
        {
            "network.parameters": Array(REAL, ("P",)),
            "network.detector": Array(SINGLE, ("D + 1",)),
            **_WORD_MODELS,
            "offsets": Array(REAL, ("S",)),
            "durations": Array(REAL, ("S", 2)),
        },
        _TRAINING,
    ),
    "paper": Schema(
        {
            "sample_rate": _RATE,
            "front_end.features": _among("mfcc", "lpcc"),
            "front_end.n_cepstra": checks.whole_number,
            "front_end.n_deltas": _among(0, 1, 2),
            "front_end.normalise": _among("mean", "level", "none"),
            "front_end.floor_db": _between(0, 120),
            "models.codeword_weights": _among(None),
            "models.n_best": _COUNT,
            "alpha": _ALPHA,
            "sharpness": _SHARPNESS,
            "threshold": _THRESHOLD,
            "pause": _PAUSE,
            "longest": _LONGEST,
        },
        _WORD_MODELS,
        _TRAINING,
    ),
}
ENCODER = "acoustics.encoder."


def _layer(name: str, *shape: str | int) -> dict[str, Array]:
    """Of 8-bit weights, with a scale and a bias for each output."""
    return {
        f"{name}.weights": Array(BYTES, shape),
        **{f"{name}.{p}": Array(SINGLE, shape[:-1]) for p in ("scale", "bias")},
    }


def _mixture(name: str, size: str) -> dict[str, Array]:
    arrays = {"counts": Array(WHOLE, (size,)), "means": Array(BYTES, (size, 192)), "spread": Array(HALF, (192, 192))}
    return {f"{name}.{part}": array for part, array in arrays.items()}


# B blocks, U units of speech, M and N Gaussians, W generated words of P coded frames in all.
_ENCODER = {
    **_layer("stem", 128, 480),
    **_layer("widen", "B", 256, 128),
    **_layer("narrow", "B", 128, 256),
    "taps": Array(SINGLE, ("B", 5, 128)),
    "ahead": Array(BYTES, ("B",)),
    **_layer("detail", 64, 384),
    "sources": Array(BYTES, (3, 2)),
    "clarity": Array(SINGLE, (385,)),
    "units.weights": Array(HALF, ("U", 128)),
    "units.bias": Array(SINGLE, ("U",)),
    **_mixture("speech", "M"),
    **_mixture("background", "N"),
    "words.books": Array(HALF, (4, 256, 40)),
    "words.codes": Array(("uint8",), ("P", 4)),
    "words.lengths": Array(("int16",), ("W",)),
}
VERSION_2 = {
    "robust": Schema(
        {
            "acoustics.sample_rate": _RATE,
            "alpha": _ALPHA,
            "threshold": _THRESHOLD,
            "word_cost": _between(0, 1e3),
            "pause": _between(0, 10),
            "calibration.sharpness": _between(1e-9, 1e3),
            "calibration.steepness": _between(0, 100),
            "calibration.least_speech": _between(0, 1e6),
            "calibration.most_speech_beside": _between(0, 1e6),
        },
        {
            "chains.offsets": Array(WHOLE, ("V + 1",)),
            "chains.slots": Array(REAL, ("S", 2)),
            "calibration.weights": Array(SINGLE, (8, 2)),
            "calibration.priors": Array(SINGLE, (4, 2)),
            "memory.means": Array(HALF, ("S", 192)),
            "memory.spread": Array(HALF, (192, 192)),
            **_layer("acoustics.hidden", 256, 192),
            **_layer("acoustics.output", "S + 2", 256),
            **{ENCODER + name: array for name, array in _ENCODER.items()},
        },
        _TRAINING,
    )
}
VERSION_3 = {
    "robust": Schema(
        {name: check for name, check in VERSION_2["robust"].settings.items() if name != "calibration.steepness"},
        {
            **VERSION_2["robust"].arrays,
            "calibration.weights": Array(SINGLE, (4, 8, 2)),
            "calibration.clear_weights": Array(SINGLE, (4, 8, 2)),
            "calibration.grammar_weights": Array(SINGLE, (3,)),
        },
        _TRAINING,
    )
}
VERSION_4 = {
    "robust": VERSION_3["robust"]._replace(
        arrays=VERSION_3["robust"].arrays
        | {f"calibration.{name}": Array(SINGLE, (4, 9, 2)) for name in ("weights", "clear_weights")}
    )
}
# R upper blocks.
VERSION_5 = {
    "robust": VERSION_4["robust"]._replace(
        arrays=VERSION_4["robust"].arrays
        | _layer(ENCODER + "stand_in", "R", 128, 128)
        | {ENCODER + "waking": Array(SINGLE, (129,))}
    )
}
SCHEMAS = {1: VERSION_1, 2: VERSION_2, 3: VERSION_3, 4: VERSION_4, 5: VERSION_5}
VERSION = max(SCHEMAS)
NEWEST = {preset: version for version, presets in SCHEMAS.items() for preset in presets}  # which are written


def _check_array(array: AnyArray, name: str, expected: Array, sizes: dict[str, int]) -> None:
    """`sizes` gains those that this array is the first to give."""
    if array.dtype.name not in expected.types:
        raise ValueError(f"{name} is of type {array.dtype}")
    shape = []
    for size, wanted in zip(array.shape, expected.shape, strict=False):
        if isinstance(wanted, str):
            letter, _, more = wanted.partition(" + ")
            wanted = sizes.setdefault(letter, size - int(more or 0)) + int(more or 0)
        shape.append(wanted)
    if array.ndim != len(expected.shape) or array.shape != tuple(shape):
        raise ValueError(f"its arrays disagree: {name} has the shape {array.shape}")
    if not np.isfinite(array[array != -np.inf] if expected.forbids else array).all():
        raise ValueError(f"{name} holds values out of range")


def _checked(values: Mapping[str, Any], expected: dict[str, Check]) -> dict[str, Any]:
    for name, check in expected.items():
        check(values[name], name)
    return {name: values[name] for name in expected}


def checked(header: Mapping[str, Any], arrays: Mapping[str, AnyArray]) -> StoredModel:
    """What the header's version names, and nothing else. Raises KeyError or ValueError unless it is all sound."""
    presets, words = SCHEMAS[header["version"]], header["words"]
    schema = presets[checks.one_of(header["preset"], "preset", presets)]
    given = arrays.keys() & schema.arrays.keys()
    values = _checked(header["settings"], {name: c for name, c in schema.settings.items() if name not in given})
    sizes: dict[str, int] = {}
    for name, expected in schema.arrays.items():
        if name not in values:
            _check_array(arrays[name], name, expected, sizes)
            values[name] = arrays[name]
    _list_of(_text)(words, "its words")
    if not len(words) == len(set(words)) == sizes["V"]:
        raise ValueError("its words do not match its word models")
    training = _checked(header["training"], schema.training)
    return StoredModel(header["version"], header["preset"], words, values, training)
