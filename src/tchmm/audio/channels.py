"""Arrays of any type, layout and number of channels to mono float32 samples."""

from __future__ import annotations

from mmap import mmap
from typing import TYPE_CHECKING

import numpy as np

from tchmm import limits
from tchmm.arrays import AnyArray, Floats
from tchmm.errors import InputError, LimitError
from tchmm.kernels import spectra

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

MOST_ENERGY = 1e28  # beyond it, powers could overflow float32
USUAL_CHANNELS = 8  # at most
POLARITY_SAMPLES = 128  # compared at a time
CLEAR_CORRELATION = 0.5
NO_SAMPLES: Floats = np.zeros(0, np.float32)


def as_samples(samples: ArrayLike, name: str) -> AnyArray:
    """Numbers along one axis or two."""
    if type(samples) is not np.ndarray and (
        isinstance(samples, bytes | bytearray | mmap) or (isinstance(samples, memoryview) and samples.format in "Bbc")
    ):
        raise InputError(
            f"{name} is plain bytes, which do not say how their samples are stored; "
            "for 16-bit PCM pass numpy.frombuffer(data, numpy.int16), and for an audio file its path"
        )
    try:
        array = np.asarray(samples)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a path or an array of samples") from error
    if array.dtype.kind not in "fiu" or array.ndim not in (1, 2):
        raise InputError(f"{name} must be a path or an array of samples, not {array.dtype} of shape {array.shape}")
    return array


def _channel_axis(shape: tuple[int, ...], name: str) -> int:
    rows, columns = shape
    if min(shape) > limits.CHANNELS:
        raise InputError(f"{name} has shape {shape}; it needs (samples, channels), 1 to {limits.CHANNELS} of them")
    if columns <= max(rows, 2):
        return 1
    if columns > limits.CHANNELS or rows <= USUAL_CHANNELS < columns:
        return 0  # as librosa and torchaudio have them
    raise InputError(
        f"{name} has shape {shape}, which could be {rows} channels or {columns}; "
        f"start with more than {limits.CHANNELS} samples, or pass one channel as a flat array"
    )


def at_full_scale(array: AnyArray) -> Floats:
    """A float32 copy. Integers have their type's range as full scale."""
    floats: Floats = array.astype(np.float32, order="C")
    middle = 2.0 ** (8 * array.dtype.itemsize - 1)
    if array.dtype.kind == "u":
        floats -= np.float32(middle)
    if array.dtype.kind != "f":
        floats *= np.float32(1 / min(middle, 2.0**31))  # a list of Python ints is int64, but came from a sound card
    return floats


def _agreement(first: Floats, second: Floats) -> Floats:
    """Each row's covariance, where the two are clearly one sound; unrelated noise gives 0."""
    first, second = (rows - rows.mean(axis=1, keepdims=True) for rows in (first, second))
    shared, *own = (
        np.einsum("ij,ij->i", a, b).astype(np.float64) for a, b in ((first, second), (first, first), (second, second))
    )
    return np.where(shared**2 > CLEAR_CORRELATION**2 * own[0] * own[1], shared, 0)


class Mixer:
    """Averages the channels of one recording, and turns over any that would cancel the others.

    Its output does not depend on how the input is cut.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._axis = 1  # of the channels, as the last chunk had it
        self._waiting = NO_SAMPLES.reshape(0, 0)  # (channels, samples), too few to compare
        self._agreed = np.zeros(limits.CHANNELS)  # so far, of each channel with those before it

    def feed(self, samples: ArrayLike, axis: int | None = None) -> Floats:
        """(samples,), or two axes of which `axis` is the channels; by default their sizes tell."""
        array = as_samples(samples, self._name)
        if not array.size:
            return NO_SAMPLES
        if array.ndim == 2:
            if axis is not None:
                self._axis = axis
            elif array.shape[self._axis] != len(self._waiting):
                self._axis = _channel_axis(array.shape, self._name)
            array = array.T if self._axis else array
        if array.shape[-1] > limits.CHUNK_SAMPLES:
            raise LimitError(
                f"{self._name} has {array.shape[-1]:,} samples; the limit is {limits.CHUNK_SAMPLES:,} at a time"
            )
        if array.dtype != np.float32 or not array.flags.carray:
            with np.errstate(over="ignore", invalid="ignore"):  # the check below reports it
                array = at_full_scale(array)
        if not spectra.energy(array.ravel()) < MOST_ENERGY:
            raise InputError(f"{self._name} holds NaN, infinity or samples far too large")
        if array.ndim == 1 and not len(self._waiting):
            return array
        return self._mix(np.atleast_2d(array))

    def flush(self) -> Floats:
        """The last few samples. Feeding may go on."""
        rest, self._waiting = self._waiting, self._waiting[:, :0]
        if not rest.size:
            return NO_SAMPLES
        mono: Floats = np.where(self._agreed[: len(rest), None] < 0, -rest, rest).mean(axis=0)
        return mono

    def _mix(self, channels: Floats) -> Floats:
        if len(channels) != len(self._waiting):
            rest, self._waiting = self.flush(), channels[:, :0]
            return np.concatenate([rest, self._mix(channels)])
        if len(channels) == 1:
            only: Floats = channels[0]
            return only
        channels = np.concatenate([self._waiting, channels], axis=1)
        ready = channels.shape[1] // POLARITY_SAMPLES * POLARITY_SAMPLES
        self._waiting = channels[:, ready:].copy()
        if not ready:
            return NO_SAMPLES
        mono, *others = (channel[:ready].reshape(-1, POLARITY_SAMPLES) for channel in channels)
        for number, other in enumerate(others, 1):
            agreed = np.append(self._agreed[number], _agreement(mono, other)).cumsum()[1:]
            self._agreed[number] = agreed[-1]
            other[agreed < 0] *= -1
            mono += other
        mixed: Floats = mono.ravel() / np.float32(len(channels))
        return mixed


def to_mono(samples: ArrayLike, name: str) -> Floats:
    """A whole recording."""
    mixer = Mixer(name)
    mono, rest = mixer.feed(samples), mixer.flush()
    return np.concatenate([mono, rest]) if len(rest) else mono
