"""Open a file or a pipe, and give it to the one library that reads its format."""

import os
import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import BinaryIO

from tchmm.arrays import Floats
from tchmm.audio.channels import Mixer
from tchmm.audio.sound import Sound, check_channels, check_rate
from tchmm.errors import FileError

HEAD_BYTES = 32
# WAV and CAF may also wrap another codec, such as MP3.
_UNCOMPRESSED = re.compile(
    rb"(RIFF|RF64)....WAVE(?!fmt ....[^\x01\x03\x06\x07\xfe])|RIFX|riff|FORM|\.snd|caff.{24}lpcm", re.DOTALL
)
_NEEDS_SEEKING = re.compile(rb"....(ftyp|moov|mdat|wide|free)|caff|FORM|riff|RF64|MAC |wvpk", re.DOTALL)
_STREAMED = re.compile(rb"RIFF|fLaC|OggS|ID3[\x02-\x04]|\x1aE\xdf\xa3|NIST|#!AMR|0&\xb2u")


def is_audio_file(head: bytes) -> bool:
    """Whether these first bytes are surely no raw samples."""
    return any(kind.match(head) for kind in (_UNCOMPRESSED, _NEEDS_SEEKING, _STREAMED))


def _relay(head: bytes, source: int, sink: int) -> None:
    with suppress(OSError), open(source, "rb", 0) as rest, open(sink, "wb") as pipe:
        while head:
            pipe.write(head)
            pipe.flush()
            head = rest.read(1 << 16)


def _from_the_start(pipe: BinaryIO, stack: ExitStack) -> tuple[BinaryIO, bytes]:
    """A pipe's first bytes, and a file that still has them: another pipe, or a copy if the decoder has to seek."""
    import shutil
    import tempfile
    import threading

    head = b""
    while len(head) < HEAD_BYTES and (more := pipe.read(HEAD_BYTES - len(head))):
        head += more
    if _NEEDS_SEEKING.match(head) or os.name == "nt":
        copy = stack.enter_context(tempfile.TemporaryFile(buffering=0))  # noqa: SIM115
        copy.write(head)
        shutil.copyfileobj(pipe, copy)
        copy.seek(0)
        return copy, head
    reader, writer = os.pipe()
    threading.Thread(target=_relay, args=(head, os.dup(pipe.fileno()), writer), daemon=True).start()
    return stack.enter_context(os.fdopen(reader, "rb", 0)), head


def _mono(sound: Sound, name: str) -> Sound:
    def blocks() -> Iterator[Floats]:
        mixer = Mixer(name)
        for block in sound.blocks:
            yield mixer.feed(block, axis=1)
        if len(rest := mixer.flush()):
            yield rest

    check_channels(sound.n_channels, name)
    return Sound(check_rate(sound.rate, name), 1, sound.seconds, blocks())


@contextmanager
def opened(place: str | int, name: str) -> Iterator[Sound]:
    """A path or a descriptor, as mono. Failures, on opening or later, become a `FileError` with its name."""
    if isinstance(place, str) and "\0" in place:
        raise FileError(f"cannot read {place!r}: that is not a file's name")
    try:
        with open(place, "rb", 0, closefd=isinstance(place, str)) as source, ExitStack() as stack:
            file: BinaryIO = source
            if file.seekable():
                head = file.read(HEAD_BYTES)
                file.seek(-len(head), os.SEEK_CUR)
            else:
                file, head = _from_the_start(file, stack)
            # Each library is loaded only when a file needs it.
            if _UNCOMPRESSED.match(head):
                from tchmm.audio.uncompressed import decoded
            else:
                from tchmm.audio.compressed import decoded
            with decoded(file, name) as sound:
                yield _mono(sound, name)
    except FileError:
        raise
    except OSError as error:
        raise FileError(f"cannot read {name}: {error.strerror or error}") from None
