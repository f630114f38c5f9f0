"""Files and arrays to mono float32 samples."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import islice
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import Floats
from tchmm.errors import InputError, LimitError
from tchmm.kernels import spectra

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

Clip: TypeAlias = "str | os.PathLike[str] | ArrayLike"
BLOCK_SAMPLES = 1 << 18
MOST_ENERGY = 1e28  # beyond it, powers could overflow float32


class Audio(NamedTuple):
    samples: Floats
    rate: int

    def at(self, rate: int) -> Floats:
        if rate == self.rate:
            return self.samples
        import soxr

        resampled: Floats = soxr.resample(self.samples, self.rate, rate)
        return resampled


def name_of(clip: Clip, index: int | None = None) -> str:
    if isinstance(clip, str | os.PathLike):
        return os.fsdecode(clip)
    return "the clip" if index is None else f"clip {index}"


def check_rate(rate: object, name: str = "the audio") -> int:
    if rate is None:
        raise InputError("an array of samples needs sample_rate=")
    hertz = checks.real_number(rate, "sample_rate")
    if not limits.LOWEST_SAMPLE_RATE <= hertz <= limits.HIGHEST_SAMPLE_RATE:
        raise LimitError(
            f"{name} has a sample rate of {hertz:g} Hz; it must be "
            f"{limits.LOWEST_SAMPLE_RATE:,} to {limits.HIGHEST_SAMPLE_RATE:,} Hz"
        )
    return round(hertz)


def _check_length(n_samples: int, rate: int, name: str) -> None:
    if n_samples > limits.CLIP_SECONDS * rate:
        raise LimitError(
            f"{name} lasts {n_samples / rate:,.0f} s; the limit for a clip is {limits.CLIP_SECONDS} s. "
            "To find words in a long recording, use `tchmm spot` or `recognizer.stream`"
        )


def _as_frames(samples: ArrayLike, name: str) -> np.ndarray[Any, Any]:
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a path or an array of samples") from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise InputError(f"{name} must be a path or an array of samples, not {array.dtype} of shape {array.shape}")
    if array.ndim == 2 and array.shape[1] > limits.CHANNELS:
        array = array.T  # channels first, as librosa and torchaudio have them
    if array.ndim == 2 and not 0 < array.shape[1] <= limits.CHANNELS:
        raise InputError(
            f"{name} has shape {array.shape}; it needs (samples, channels), 1 to {limits.CHANNELS} of them"
        )
    return array


def to_mono(samples: ArrayLike, name: str = "the audio") -> Floats:
    """Average the channels of (samples,) or (samples, channels). Integers have their type's range as full scale."""
    array = _as_frames(samples, name)
    if len(array) > limits.CHUNK_SAMPLES:
        raise LimitError(f"{name} has {len(array):,} samples; the limit is {limits.CHUNK_SAMPLES:,} at a time")
    if array.dtype != np.float32 or array.ndim == 2 or not array.flags.carray:
        with np.errstate(over="ignore", invalid="ignore"):  # the check below reports it
            array = _mixed_down(array)
    if not spectra.energy(array) < MOST_ENERGY:
        raise InputError(f"{name} holds NaN, infinity or samples far too large")
    return array


def _mixed_down(frames: np.ndarray[Any, Any]) -> Floats:
    channels = frames.T if frames.ndim == 2 else frames[None]
    mono: Floats = channels[0].astype(np.float32)
    for channel in channels[1:]:
        mono += channel
    middle = 2.0 ** (8 * frames.dtype.itemsize - 1)
    if frames.dtype.kind == "u":
        mono -= np.float32(middle * len(channels))
    # A list of Python ints arrives as int64, but holds what a sound card gave.
    if (scale := len(channels) * (1 if frames.dtype.kind == "f" else min(middle, 2.0**31))) != 1:
        mono *= np.float32(1 / scale)
    return mono


def open_audio(path: str | os.PathLike[str]) -> AbstractContextManager[Any]:
    from tchmm.audio.sound_files import opened  # soundfile is loaded only if a file is read

    return opened(os.fsdecode(path))


def rate_of(clip: Clip, sample_rate: float | None) -> int:
    if not isinstance(clip, str | os.PathLike):
        return check_rate(sample_rate)
    with open_audio(clip) as sound:
        return int(sound.samplerate)


def as_clips(clips: Any, name: str = "clips", lone: bool = False) -> list[Clip]:
    """A list of clips. One clip by itself would pass for many, so it is refused unless `lone` allows it."""
    is_samples = (
        isinstance(clips, np.ndarray)
        and clips.dtype.kind in "fiu"
        and (clips.ndim < 2 or (clips.ndim == 2 and clips.shape[1] <= limits.CHANNELS))
    )
    if lone and (is_samples or isinstance(clips, str | os.PathLike)):
        return [clips]
    if is_samples or isinstance(clips, str | bytes | os.PathLike) or not isinstance(clips, Iterable):
        raise InputError(f"{name} must be a list of paths or arrays; put a single one in a list")
    return list(clips)


def read_clip(clip: Clip, sample_rate: float | None = None, index: int | None = None) -> Audio:
    """A whole clip at its own rate. `sample_rate` is that of an array; `index` numbers it in messages."""
    name = name_of(clip, index)
    if not isinstance(clip, str | os.PathLike):
        rate, frames = check_rate(sample_rate, name), _as_frames(clip, name)
        _check_length(len(frames), rate, name)
        return Audio(to_mono(frames, name), rate)
    with open_audio(clip) as sound:
        rate, blocks = check_rate(sound.samplerate, name), []
        _check_length(sound.known_frames, rate, name)
        for block in _blocks(sound, name):
            blocks.append(block)
            _check_length(sum(map(len, blocks)), rate, name)
    return Audio(blocks[0] if len(blocks) == 1 else np.concatenate(blocks), rate)


def _blocks(sound: Any, name: str) -> Iterator[Floats]:
    if sound.channels > limits.CHANNELS:
        raise LimitError(f"{name} has {sound.channels} channels; the limit is {limits.CHANNELS}")
    size = min(BLOCK_SAMPLES, sound.known_frames + 1) if sound.known_frames else BLOCK_SAMPLES
    while True:
        block = sound.read(size, dtype="float32")
        yield to_mono(block, name)
        if len(block) < size:
            return


def read_blocks(path: str | os.PathLike[str]) -> Iterator[Audio]:
    """A file of any length, a few seconds at a time."""
    with open_audio(path) as sound:
        rate = check_rate(sound.samplerate, name_of(path))
        for block in _blocks(sound, name_of(path)):
            yield Audio(block, rate)


def read_noise(noise: Clip, sample_rate: float | None, rate: int) -> Floats:
    """A recording of noise at `rate`, as far as its first `limits.NOISE_SECONDS`."""
    name = name_of(noise) if isinstance(noise, str | os.PathLike) else "the noise"
    if isinstance(noise, str | os.PathLike):
        with open_audio(noise) as sound:
            own_rate = check_rate(sound.samplerate, name)
            samples = np.concatenate(
                list(islice(_blocks(sound, name), limits.NOISE_SECONDS * own_rate // BLOCK_SAMPLES + 1))
            )
    else:
        own_rate, samples = check_rate(sample_rate, name), to_mono(noise, name)
    if len(samples) < own_rate // 10 or samples.min() == samples.max():
        raise InputError(f"{name} is silent or shorter than 0.1 s, so it cannot serve as noise")
    return Audio(samples[: limits.NOISE_SECONDS * own_rate], own_rate).at(rate)
