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
    header, arrays = unpack(path)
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


def mutated(plan):
    """A released model, with an edit for each three bytes of the plan after the first."""
    header, arrays = unpack(SMALL_MODELS[plan[0] % len(SMALL_MODELS)])
    places = [(owner, name) for owner in (arrays, header["settings"], header["training"], header) for name in owner]
    for place, how, amount in zip(plan[1::3], plan[2::3], plan[3::3], strict=False):
        owner, name = places[place % len(places)]
        owner[name] = changed_array(owner[name], how, amount) if owner is arrays else VALUES[amount % len(VALUES)]
    return pack(header, arrays)
