"""Write a file whole or not at all, and never over a file of another kind."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from tchmm.errors import FileError, InputError

Place = str | os.PathLike[str]


class Kind(NamedTuple):
    name: str  # such as "a PNG picture"
    signature: bytes | None  # a pattern for the first bytes; None if such a file cannot be told from others


def as_path(place: object) -> Path:
    if not isinstance(place, str | os.PathLike) or "\0" in os.fsdecode(place):
        raise InputError(f"a file's place must be a path, not {place!r}")
    return Path(os.fsdecode(place))


def _refuse_other_files(place: Place, target: Path, kind: Kind) -> None:
    if target.is_dir() or os.path.basename(os.fsdecode(place)) in ("", "."):  # noqa: PTH119 (Path drops a last slash)
        raise OSError("that names a folder; add a file's name")
    if not target.parent.is_dir():
        raise OSError(f"there is no folder {as_path(place).parent}")
    if not target.exists():
        return
    if not target.is_file():
        raise OSError("it is not a regular file")
    with target.open("r+b") as file:  # for writing too, as a rename would replace even a read-only file
        head = file.read(1024)
    if head and not (kind.signature and re.match(kind.signature, head, re.DOTALL)):
        raise OSError(f"it would replace a file that does not seem to be {kind.name}; choose another name")


@contextmanager
def _draft(place: Place, kind: Kind) -> Iterator[tuple[Path, Path]]:
    """A new, empty file beside the target, and the target."""
    target = Path(os.path.realpath(as_path(place)))
    draft = target.parent / f".tchmm-{os.urandom(6).hex()}.tmp"
    try:
        _refuse_other_files(place, target, kind)
        draft.touch(exist_ok=False)
        yield draft, target
    except OSError as error:
        raise FileError(f"cannot write {os.fsdecode(place)}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


def check_target(place: Place, kind: Kind) -> None:
    """Fail as `write_file` would, but before the long work."""
    with _draft(place, kind):
        pass


def write_file(place: Place, kind: Kind, content: bytes) -> None:
    with _draft(place, kind) as (draft, target):
        with draft.open("wb") as file:
            with suppress(FileNotFoundError):
                draft.chmod(target.stat().st_mode)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
