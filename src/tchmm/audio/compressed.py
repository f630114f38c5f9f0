"""Compressed audio and the sound of films, through PyAV's FFmpeg."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain, groupby
from types import SimpleNamespace
from typing import Any, BinaryIO

import av
import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.channels import at_full_scale
from tchmm.audio.sound import BLOCK_SAMPLES, Sound, cut_short, unreadable
from tchmm.errors import FileError

# Playlists and scripts, which would make FFmpeg open other files or addresses, are not among these.
FORMATS = "aac,ac3,amr,ape,asf,avi,caf,eac3,flac,flv,ircam,matroska,mov,mp3,mpeg,mpegts,nistsphere,ogg,tta,voc,wav,wv"
WITHOUT_LENGTH = ("aac", "ac3", "amr", "eac3", "mpeg", "mpegts", "ogg")
SLACK_SECONDS = 0.1  # by which a whole file may fall short of the length it states
OPUS_RATES = (8_000, 12_000, 16_000, 24_000, 48_000)
SAMPLE_TYPES = {"u8": "u1", "s16": "i2", "s32": "i4", "s64": "i8", "flt": "f4", "dbl": "f8"}
OGG_PAGE_BYTES = 65_307  # at most
# Before version 19, PyAV fails on a tag that is not UTF-8 unless told otherwise; since then it has no such option.
ANY_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}


def _ends_inside_a_page(file: BinaryIO) -> bool:
    """Ogg states no length, and FFmpeg drops a broken last page without a sign."""
    file.seek(max(file.seek(0, os.SEEK_END) - OGG_PAGE_BYTES, 0))
    tail = file.read()
    page = tail[max(tail.rfind(b"OggS\0"), 0) :]
    return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _stated_seconds(container: Any, file: BinaryIO) -> float:
    """0 if the file states no length, and FFmpeg can only guess one from its size."""
    seconds: float = (container.duration or 0) / av.time_base
    if container.format.name == "mp3":  # only an index frame can promise more than the file holds
        promised = seconds * (container.streams.audio[0].codec_context.bit_rate or 0) / 8
        return seconds if file.seekable() and promised > os.fstat(file.fileno()).st_size else 0
    return 0 if container.format.name in WITHOUT_LENGTH else seconds


def _frames(container: Any, file: BinaryIO, name: str) -> Iterator[Any]:
    """The first audio track, and then an error if some of it is missing."""
    track, kind, seconds, reached = container.streams.audio[0], container.format.name, 0.0, 0.0
    try:
        for packet in container.demux():
            if packet.pts is not None:  # of any track, as a film may outlast its sound
                base = packet.time_base
                reached = max(reached, (packet.pts + (packet.duration or 0)) * base.numerator / base.denominator)
            try:
                for frame in packet.decode() if packet.stream is track else ():
                    seconds += frame.samples / frame.sample_rate
                    yield frame
            except av.error.InvalidDataError:
                if kind != "mp3":  # which has tags and padding between its frames
                    raise
    except av.error.PatchWelcomeError:
        raise FileError(
            f"{name} cannot be decoded past {seconds:.2f} s, where its coding changes; "
            "if it was joined from recordings with different sample rates or channels, give those one by one"
        ) from None
    except av.FFmpegError:
        raise cut_short(name, seconds) from None
    # FLAC's frames carry their own times, which would hide a gap.
    stated, held = _stated_seconds(container, file), seconds if kind == "flac" else max(seconds, reached)
    if held < stated - (0.001 if kind == "flac" else SLACK_SECONDS):
        raise cut_short(name, seconds, stated)
    if kind == "ogg" and file.seekable() and _ends_inside_a_page(file):
        raise cut_short(name, seconds)


def _samples(frames: list[Any]) -> Floats:
    """(samples, channels) of frames that share a layout."""
    first = frames[0]
    n_channels, dtype = first.layout.nb_channels, SAMPLE_TYPES[first.format.name.removesuffix("p")]
    width = 1 if first.format.is_planar else n_channels
    planes = zip(
        *([np.frombuffer(plane, dtype, frame.samples * width) for plane in frame.planes] for frame in frames),
        strict=True,
    )
    joined = np.array([np.concatenate(plane) for plane in planes])
    return at_full_scale(joined.T if first.format.is_planar else joined.reshape(-1, n_channels))


def _batches(frames: Iterator[Any], size: int) -> Iterator[list[Any]]:
    batch, n_samples = [], 0
    try:
        for frame in frames:
            batch.append(frame)
            if (n_samples := n_samples + frame.samples) >= size:
                yield batch
                batch, n_samples = [], 0
    except FileError:
        yield batch  # what came before the fault still counts
        raise
    yield batch


def _blocks(frames: Iterator[Any], rate: int, size: int) -> Iterator[Floats]:
    """At one rate, though files that were joined may each have their own."""
    for (own_rate, n_channels, _), run in groupby(
        frames, lambda f: (f.sample_rate, f.layout.nb_channels, f.format.name)
    ):
        blocks = (_samples(batch) for batch in _batches(run, size) if batch)
        if own_rate == rate:
            yield from blocks
        else:
            from tchmm.audio.resampling import Resampler

            resampler = Resampler(own_rate, rate, n_channels)
            yield from map(resampler.feed, blocks)
            yield resampler.flush()


def _recorded_rate(codec: Any, decoded_rate: int) -> int:
    """Opus always decodes to 48 kHz, but notes what the recording had."""
    noted = int.from_bytes((codec.extradata or b"")[12:16], "little") if "opus" in codec.name else 0
    return next((rate for rate in OPUS_RATES if 0 < noted <= rate), decoded_rate)


@contextmanager
def decoded(file: BinaryIO, name: str) -> Iterator[Sound]:
    """FFmpeg gets no name, so the content alone decides the format."""
    # A pipe is left to FFmpeg, as PyAV would swallow a Ctrl-C that came while Python waited to read.
    source: Any = (
        SimpleNamespace(read=file.read, seek=file.seek, tell=file.tell) if file.seekable() else f"pipe:{file.fileno()}"
    )
    options = {"format_whitelist": FORMATS, "protocol_whitelist": "pipe", "analyzeduration": "100000"}
    try:
        container = av.open(source, "r", container_options=options, **ANY_TAGS)
    except av.FFmpegError as error:
        raise unreadable(name, str(error.strerror)) from None
    with container:
        if not container.streams.audio or container.streams.audio[0].codec_context is None:
            raise unreadable(name, "it has no sound track in a known codec")
        frames = _frames(container, file, name)
        if (first := next(frames, None)) is None:
            raise unreadable(name, "it holds no samples")
        rate = _recorded_rate(container.streams.audio[0].codec_context, first.sample_rate)
        blocks = _blocks(chain([first], frames), rate, BLOCK_SAMPLES if file.seekable() else 1)
        yield Sound(rate, first.layout.nb_channels, _stated_seconds(container, file), blocks)
