"""The model file: a zip archive of one JSON header and NumPy arrays. `model_schema` says what they hold."""

import io
import json
import os
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import AnyArray
from tchmm.errors import FileError, ModelFileError
from tchmm.outputs import Kind, as_path, write_file
from tchmm.speech.model_schema import SCHEMAS, VERSION, StoredModel, checked

FORMAT, HEADER = "tchmm", "model.json"
MODEL = Kind("a tchmm model", rb"PK\x03\x04.{26}(model\.json|(models|network)\.\w+\.npy)")  # by its first member


def write(path: str | os.PathLike[str], model: StoredModel) -> None:
    schema, content = SCHEMAS[model.version][model.preset], io.BytesIO()
    arrays = {name: model.values[name] for name in schema.arrays if model.values[name] is not None}
    header = {
        "format": FORMAT,
        "version": model.version,
        "preset": model.preset,
        "words": model.words,
        "settings": {name: model.values[name] for name in schema.settings if name not in arrays},
        "training": model.training,
    }
    with zipfile.ZipFile(content, "w") as archive:
        # A ZipInfo has a fixed date, so the same model always gives the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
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
    if fortran_order or dtype.str not in ("|i1", "|u1", "<i2", "<i4", "<i8", "<f2", "<f4", "<f8"):
        raise ValueError(f"{name} is of type {dtype}")
    return np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape).astype(dtype.newbyteorder("="))


def _unpack(archive: zipfile.ZipFile, path: Path) -> StoredModel:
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
    return checked(header, arrays)


@contextmanager
def reading(place: str | os.PathLike[str]) -> Iterator[StoredModel]:
    """A file's checked content. Whatever goes wrong in building on it is the file's fault."""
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
