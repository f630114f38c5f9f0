"""What all sources of audio share: their types, limits and errors."""

from collections.abc import Iterator
from typing import NamedTuple

from tchmm import checks, limits
from tchmm.arrays import Floats
from tchmm.errors import FileError, InputError, LimitError

BLOCK_SAMPLES = 1 << 18
LIVE_SECONDS = 0.02  # a block's length where audio is still arriving


class NotAudioError(FileError):
    """A file that neither decoder knows."""


class Audio(NamedTuple):
    samples: Floats
    rate: int

    def at(self, rate: int) -> Floats:
        if rate == self.rate:
            return self.samples
        import soxr

        resampled: Floats = soxr.resample(self.samples, self.rate, rate)
        return resampled


class Sound(NamedTuple):
    """An open file."""

    rate: int
    n_channels: int
    seconds: float  # as its header has it, or 0; there may be more
    blocks: Iterator[Floats]  # (samples,) or (samples, channels); a fault is raised after all that came before it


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


def check_channels(n_channels: int, name: str) -> None:
    if n_channels > limits.CHANNELS:
        raise LimitError(f"{name} has {n_channels} channels; the limit is {limits.CHANNELS}")


def check_length(seconds: float, name: str) -> None:
    if seconds > limits.CLIP_SECONDS:
        raise LimitError(
            f"{name} lasts {seconds:,.0f} s or more; the limit for a clip is {limits.CLIP_SECONDS} s. "
            "To find words in a long recording, use `tchmm spot` (for sentences, `tchmm spot --grammar`) or "
            "`recognizer.stream`"
        )


def unreadable(name: str, cause: str) -> NotAudioError:
    return NotAudioError(
        f"{name} is not readable audio ({cause.rstrip('.')}): it is empty, cut short or of another kind; "
        "copy it again, or convert it to WAV"
    )


def cut_short(name: str, seconds: float, stated: float | None = None) -> FileError:
    promise = f" of the {stated:.2f} s that its header gives" if stated else ""
    return FileError(
        f"{name} is cut short or damaged: it breaks off after {seconds:.2f} s{promise}; "
        "copy or record it again, or keep what is left: ffmpeg -i FILE repaired.wav"
    )
