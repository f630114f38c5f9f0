"""The model file: a zip archive of one JSON header and NumPy arrays. `docs/model-file.md` describes it."""

import io
import json
import os
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields, is_dataclass
from pathlib import Path
from typing import Any

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import AnyArray
from tchmm.audio.cepstra import Cepstra
from tchmm.errors import FileError, ModelFileError
from tchmm.hmm.words import WordModels
from tchmm.outputs import Kind, as_path, write_file
from tchmm.speech.engine import NARROW_RATE, WIDE_RATE, Engine
from tchmm.speech.network import Network
from tchmm.speech.paper import PaperEngine
from tchmm.speech.robust import RobustEngine

FORMAT, VERSION, HEADER = "tchmm", 1, "model.json"
MODEL = Kind("a tchmm model", rb"PK\x03\x04.{26}(model\.json|(models|network)\.\w+\.npy)")  # by its first member
ENGINES: dict[str, type[PaperEngine] | type[RobustEngine]] = {"robust": RobustEngine, "paper": PaperEngine}
PARTS: dict[str, Any] = {"models": WordModels, "network": Network, "front_end": Cepstra}


def preset_of(engine: Engine) -> str:
    return next(name for name, kind in ENGINES.items() if isinstance(engine, kind))


def _flatten(value: Any, prefix: str = "") -> dict[str, Any]:
    flat = {}
    for field in fields(value):
        part = getattr(value, field.name)
        flat.update(_flatten(part, f"{field.name}.") if is_dataclass(part) else {prefix + field.name: part})
    return flat


def _build(kind: Any, values: dict[str, Any], prefix: str = "") -> Any:
    return kind(
        **{
            field.name: _build(PARTS[field.name], values, f"{field.name}.")
            if field.name in PARTS
            else values[prefix + field.name]
            for field in fields(kind)
        }
    )


def write(path: str | os.PathLike[str], words: Sequence[str], engine: Engine, summary: dict[str, Any]) -> None:
    values, content = _flatten(engine), io.BytesIO()
    arrays = {name: values.pop(name) for name in list(values) if isinstance(values[name], np.ndarray)}
    header = {"format": FORMAT, "version": VERSION, "preset": preset_of(engine), "words": words, "settings": values}
    with zipfile.ZipFile(content, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps({**header, "training": summary}, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, np.ascontiguousarray(array, array.dtype.newbyteorder("<")), allow_pickle=False)
    if content.tell() > limits.MODEL_BYTES:
        raise ModelFileError(f"the model takes {content.tell():,} bytes; the limit is {limits.MODEL_BYTES:,}")
    write_file(path, MODEL, content.getvalue())


def _array(name: str, content: bytes) -> AnyArray:
    """Unlike `numpy.load`, this allocates nothing on the word of the array's own header."""
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if fortran_order or dtype.str not in (("<i4", "<i8") if name == "models.offsets.npy" else ("<f4", "<f8")):
        raise ValueError(f"{name} is of type {dtype}")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))


def _check(words: Any, engine: Engine) -> None:
    engine.models.check()
    engine.check()
    if not (isinstance(words, list) and all(isinstance(word, str) for word in words)):
        raise ValueError("its words are not text")
    if not len(words) == len(set(words)) == len(engine.models.n_states):
        raise ValueError("its words do not match its word models")
    if checks.whole_number(engine.sample_rate, "sample_rate") not in (NARROW_RATE, WIDE_RATE):
        raise ValueError(f"its sample rate is {engine.sample_rate}")
    checks.slot_width(engine.alpha)
    checks.real_number(engine.threshold, "threshold", 0, 1)
    checks.real_number(engine.sharpness, "sharpness", 0, 1e6)
    checks.real_number(engine.pause, "pause", 0.1, 10)
    checks.real_number(engine.longest, "longest", 0.1, 60)


def _unpack(archive: zipfile.ZipFile, path: Path) -> tuple[list[str], Engine, dict[str, Any]]:
    members = {member.filename: member for member in archive.infolist()}
    if (size := sum(member.file_size for member in members.values())) > limits.MODEL_BYTES:
        raise ModelFileError(f"{path} unpacks to {size:,} bytes; the limit for a model is {limits.MODEL_BYTES:,}")

    def content(name: str) -> bytes:
        if members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise ValueError(f"{name} is compressed in an unknown way")
        with archive.open(members[name]) as member:
            return member.read(members[name].file_size)

    header = json.loads(content(HEADER)) if HEADER in members else None
    if not isinstance(header, dict) or header.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a tchmm model")
    if checks.whole_number(header["version"], "version") > VERSION:
        raise ModelFileError(f"{path} has format version {header['version']}, from a newer tchmm: upgrade to read it")
    arrays = {name.removesuffix(".npy"): _array(name, content(name)) for name in members if name.endswith(".npy")}
    engine = _build(ENGINES[header["preset"]], {**header["settings"], **arrays})
    _check(header["words"], engine)
    return header["words"], engine, header["training"]


@contextmanager
def reading(place: str | os.PathLike[str]) -> Iterator[tuple[list[str], Engine, dict[str, Any]]]:
    """A file's words, engine and training summary. Whatever goes wrong with them is the file's fault."""
    path = as_path(place)
    try:
        file = path.open("rb")
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    with file:
        if file.read(2) != b"PK":
            raise ModelFileError(f"{path} is not a tchmm model")
        try:
            yield _unpack(zipfile.ZipFile(file), path)
        except ModelFileError:
            raise
        except Exception as error:  # zip, JSON and NumPy each fail in many ways
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise ModelFileError(f"{path} is a damaged model ({cause}); copy or train it again") from error
