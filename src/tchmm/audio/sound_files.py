"""soundfile, for reading a file once from start to end."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import soundfile

from tchmm.errors import FileError


class SoundReader(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read, which garbles the next few frames of an MP3."""
        return False

    @property
    def known_frames(self) -> int:
        """0 for a pipe or a stream, whose header claims the greatest length it can."""
        return int(self.frames) if super().seekable() and self.frames < 2**62 else 0


@contextmanager
def opened(path: str) -> Iterator[SoundReader]:
    """Failures, on opening or later, become a `FileError` with the file's name."""
    if "\0" in path:
        raise FileError(f"cannot read {path!r}: that is not a file's name")
    try:
        # Python's open names the cause, which libsndfile would not. Given a descriptor, it goes by the content and
        # not the extension; but on Windows a descriptor cannot pass between libraries.
        with Path(path).open("rb", 0) as file, SoundReader(path if os.name == "nt" else os.dup(file.fileno())) as sound:
            yield sound
    except soundfile.LibsndfileError as error:
        cause = error.error_string.rstrip(".")
        raise FileError(f"{path} is not readable audio ({cause}); convert it to WAV, FLAC, OGG or MP3") from None
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror or error}") from None
