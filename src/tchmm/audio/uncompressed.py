"""WAV and its uncompressed kin, through libsndfile, which reads a small file far sooner than FFmpeg loads."""

import io
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import BinaryIO

import soundfile

from tchmm.arrays import Floats
from tchmm.audio.sound import BLOCK_SAMPLES, LIVE_SECONDS, Sound, cut_short, unreadable
from tchmm.errors import FileError

SAMPLE_BYTES = {"PCM_U8": 1, "ULAW": 1, "ALAW": 1, "PCM_16": 2, "PCM_24": 3, "PCM_32": 4, "FLOAT": 4, "DOUBLE": 8}
SLACK_BYTES = 128  # some programs count the header into the length, or pad the file
# What programs that write to a pipe give as the length, since they cannot know it.
UNKNOWN_LENGTHS = (range(0x7F00_0000, 0x8000_0100), range(0xFFFF_0000, 2**32 + 2))
_STATED_BYTES = re.compile(
    r"^ *(?:data|SSND|Data size) *: (\d+)", re.MULTILINE | re.IGNORECASE
)  # in libsndfile's report
_METADATA = re.compile(rb"\0?(ID3|TAG|APETAGEX|[A-Za-z_][\w ]{3}(...\0|\0...))", re.DOTALL)
_ANOTHER_FILE = re.compile(rb"RIFF....WAVE", re.DOTALL)


class _Reader(soundfile.SoundFile):  # type: ignore[misc]
    def seekable(self) -> bool:
        """Otherwise soundfile seeks after every read."""
        return False


def _blocks(wav: _Reader, file: BinaryIO, name: str) -> Iterator[Floats]:
    size, n_read = BLOCK_SAMPLES if file.seekable() else round(LIVE_SECONDS * wav.samplerate), 0
    while n_read < wav.frames and len(block := wav.read(min(size, wav.frames - n_read), "float32")):
        n_read += len(block)
        yield block
    if not (frame_bytes := SAMPLE_BYTES.get(wav.subtype, 0) * wav.channels):
        return
    stated = int(found[1]) if (found := _STATED_BYTES.search(wav.extra_info)) else 0
    if stated > n_read * frame_bytes + SLACK_BYTES and not any(stated in lengths for lengths in UNKNOWN_LENGTHS):
        raise cut_short(name, n_read / wav.samplerate, stated / frame_bytes / wav.samplerate)
    if wav.format in ("WAV", "WAVEX", "RF64"):
        yield from _past_the_stated_end(wav, file, name, frame_bytes, size)


def _past_the_stated_end(wav: _Reader, file: BinaryIO, name: str, frame_bytes: int, size: int) -> Iterator[Floats]:
    """A recorder that was cut off, or wrote to a pipe, leaves a length of 0 or an old one in the header."""
    rest = file.read(2 * SLACK_BYTES)
    while rest and len(rest) <= SLACK_BYTES and (more := file.read(SLACK_BYTES)):
        rest += more
    if len(rest) <= SLACK_BYTES:
        return
    if _ANOTHER_FILE.search(rest):
        raise FileError(f"{name} is several WAV files end to end; join their sound instead: sox a.wav b.wav all.wav")
    if _METADATA.match(rest):
        return
    layout = {"samplerate": wav.samplerate, "channels": wav.channels, "subtype": wav.subtype, "format": "RAW"}
    layout["endian"] = "BIG" if wav.endian == "BIG" else "LITTLE"
    while (more := file.read(size * frame_bytes)) or len(rest) >= frame_bytes:
        rest += more
        whole = len(rest) // frame_bytes * frame_bytes
        yield soundfile.read(io.BytesIO(rest[:whole]), dtype="float32", **layout)[0]
        rest = rest[whole:]


@contextmanager
def decoded(file: BinaryIO, name: str) -> Iterator[Sound]:
    try:
        # A descriptor is quicker, and shares the file's position; but on Windows it cannot pass between libraries.
        with _Reader(file if os.name == "nt" else os.dup(file.fileno())) as wav:
            seconds = wav.frames / wav.samplerate if file.seekable() else 0
            yield Sound(wav.samplerate, wav.channels, seconds, _blocks(wav, file, name))
    except soundfile.LibsndfileError as error:
        raise unreadable(name, error.error_string) from None
