"""Model files that are sound as archives but wrong inside, for the tests and the fuzzer."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

RELEASED = Path(__file__).parent / "released"
SMALL_MODELS = [RELEASED / f"version-1-{preset}.tchmm" for preset in ("paper", "robust")]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    3,
    17,
    8000,
    2**31,
    2**70,
    -0.5,
    0.5,
    1e-40,
    1e11,
    1e38,
    np.inf,
    np.nan,
    "",
    "paper",
    "lpcc",
    [],
    [1, 99],
    {},
]


def unpack(path):
    with np.load(path) as archive:
        arrays = dict(archive)
    return json.loads(arrays.pop("model.json")), arrays


def pack(header, arrays):
    buffer = io.BytesIO()
    np.savez(buffer, **arrays)
    with zipfile.ZipFile(buffer, "a") as archive:
        archive.writestr("model.json", json.dumps(header))
    return buffer.getvalue()


def edited(path, name, change):
    return with_edits(path, {name: change})


def with_edits(path, changes):
    header, arrays = unpack(path)
    for name, change in changes.items():
        owner = arrays if name in arrays else header
        owner[name] = change(owner[name])
    return pack(header, arrays)


def changed_array(array, how, amount):
    value = VALUES[amount % len(VALUES)]
    if how % 6 < 2 and array.size and isinstance(value, float | int) and value != 2**70:
        array = array.copy()
        with np.errstate(all="ignore"):
            array.flat[slice(None) if how % 6 else how * amount % array.size] = np.array(value).astype(array.dtype)
        return array
    with np.errstate(all="ignore"):
        forms = [array.T, array[..., :amount], array[: amount % 5], array.ravel(), array[None], array[::-1]]
        return array.astype(["f4", "f8", "i4", "i8"][amount % 4]) if how % 6 == 2 else forms[how // 6 % 6]


def resized(arrays, old, new):
    """All the arrays of one length, so that they still agree."""
    return {name: np.resize(a, (new, *a.shape[1:])) for name, a in arrays.items() if len(a) == old}


def mutated(plan, models):
    """One of the models, with an edit for each three bytes of the plan after the first."""
    header, arrays = unpack(models[plan[0] % len(models)])
    places = [(owner, name) for owner in (arrays, header["settings"], header["training"], header) for name in owner]
    for place, how, amount in zip(plan[1::3], plan[2::3], plan[3::3], strict=False):
        owner, name = places[place % len(places)]
        if owner is not arrays:
            owner[name] = VALUES[amount % len(VALUES)]
        elif how % 6 == 3:
            arrays |= resized(arrays, len(arrays[name]), amount % 20)
        else:
            arrays[name] = changed_array(arrays[name], how, amount)
    return pack(header, arrays)


def assert_it_works(recognizer, samples, rate):
    """In every way that its preset has, but for learning. With no threshold, whatever is found is looked at."""
    assert 0 <= recognizer.recognize(samples, rate).confidence <= 1
    results, ways = [], [{}]
    if recognizer.preset == "robust":
        grammar = f'#JSGF V1.0; grammar all; public <all> = ("{recognizer.words[0]}" | "{recognizer.words[-1]}")+;'
        ways += [{"anywhere": True}, {"grammar": grammar}]
        for own in (None, grammar):
            results += recognizer.transcribe(samples, rate, own, threshold=0)
    for options in ways:
        stream = recognizer.stream(rate, threshold=0, **options)
        results += stream.feed(samples) + stream.feed(samples) + stream.flush()
    for result in results:
        assert set(result.word.split()) <= set(recognizer.words)
        assert 0 <= result.confidence <= 1
        assert 0 <= result.start <= result.end


def assert_it_learns(recognizer, samples, rate):
    grown = recognizer.learn([samples], ["another"], rate)
    assert grown.words == (*recognizer.words, "another")
    assert_it_works(grown, samples, rate)
