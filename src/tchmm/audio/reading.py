"""Clips, whether files, excerpts or arrays, to mono float32 samples."""

from __future__ import annotations

import os
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import Floats
from tchmm.audio.channels import NO_SAMPLES, as_samples, to_mono
from tchmm.audio.excerpts import Excerpt
from tchmm.audio.sound import Audio, Sound, check_length, check_rate
from tchmm.audio.sound_files import opened
from tchmm.errors import InputError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

type Clip = str | os.PathLike[str] | Excerpt | ArrayLike


def is_stored(clip: object) -> bool:
    """Whether `clip` is in a file, which knows its sample rate."""
    return isinstance(clip, str | os.PathLike | Excerpt)


def name_of(clip: Clip, index: int | None = None) -> str:
    if isinstance(clip, str | os.PathLike):
        return os.fsdecode(clip)
    if isinstance(clip, Excerpt):
        return str(clip)
    return "the clip" if index is None else f"clip {index}"


def rate_of(clip: Clip, sample_rate: float | None) -> int:
    if not is_stored(clip):
        return check_rate(sample_rate)
    path = name_of(clip.path if isinstance(clip, Excerpt) else clip)
    with opened(path, path) as sound:
        return sound.rate


def as_clips(clips: Any, name: str = "clips", lone: bool = False) -> list[Clip]:
    """A list of clips. One clip by itself would pass for many, so it is refused unless `lone` allows it."""
    is_one = (
        is_stored(clips)
        or isinstance(clips, bytes | bytearray | memoryview)
        or (
            isinstance(clips, np.ndarray)
            and clips.dtype.kind in "fiu"
            and (clips.ndim < 2 or (clips.ndim == 2 and clips.shape[1] <= limits.CHANNELS))
        )
    )
    if lone and is_one:
        return [clips]
    checks.not_grouped(clips, name)
    if is_one or not isinstance(clips, Iterable):
        raise InputError(f"{name} must be a list of paths or arrays; put a single one in a list")
    return list(clips)


def _start_of(sound: Sound, seconds: int) -> Floats:
    """All of it, or a little more than its first `seconds`."""
    blocks, n_samples = [], 0
    for block in sound.blocks:
        blocks.append(block)
        if (n_samples := n_samples + len(block)) > seconds * sound.rate:
            break
    return blocks[0] if len(blocks) == 1 else np.concatenate([NO_SAMPLES, *blocks])


def read_clip(clip: Clip, sample_rate: float | None = None, index: int | None = None) -> Audio:
    """A whole clip at its own rate. `sample_rate` is that of an array; `index` numbers it in messages."""
    name = name_of(clip, index)
    if isinstance(clip, Excerpt):
        return clip.read()
    if not isinstance(clip, str | os.PathLike):
        array, rate = as_samples(clip, name), check_rate(sample_rate, name)
        check_length(max(array.shape) / rate, name)
        return Audio(to_mono(array, name), rate)
    with opened(name, name) as sound:
        check_length(sound.seconds, name)
        samples = _start_of(sound, limits.CLIP_SECONDS)
    check_length(len(samples) / sound.rate, name)
    return Audio(samples, sound.rate)


def read_blocks(place: str | int, name: str) -> Iterator[Audio]:
    """A path or a descriptor, of any length: a few seconds at a time, or from a pipe as it arrives."""
    with opened(place, name) as sound:
        for block in sound.blocks:
            yield Audio(block, sound.rate)


def read_noise(noise: Clip, sample_rate: float | None, rate: int) -> Floats:
    """A recording of noise at `rate`, as far as its first `limits.NOISE_SECONDS`."""
    name = name_of(noise) if is_stored(noise) else "the noise"
    if isinstance(noise, Excerpt):
        samples, own_rate = noise.beginning(limits.NOISE_SECONDS)
    elif isinstance(noise, str | os.PathLike):
        with opened(name, name) as sound:
            samples, own_rate = _start_of(sound, limits.NOISE_SECONDS), sound.rate
    else:
        samples, own_rate = to_mono(noise, name), check_rate(sample_rate, name)
    if len(samples) < own_rate // 10 or samples.min() == samples.max():
        raise InputError(f"{name} is silent or shorter than 0.1 s, so it cannot serve as noise")
    return Audio(samples[: limits.NOISE_SECONDS * own_rate], own_rate).at(rate)
