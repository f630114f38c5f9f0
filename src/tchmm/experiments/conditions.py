"""The grid of noises and signal-to-noise ratios that a test runs over."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Real
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats
from tchmm.audio.noise import add_noise, noise_piece, speech_power
from tchmm.audio.reading import Clip, as_clips, is_stored, name_of, read_noise
from tchmm.errors import InputError

USUAL_SNRS = (20.0, 10.0, 0.0)


class Condition(NamedTuple):
    noise: str | None  # None for clean
    snr: float | None


def as_list(values: Any, name: str) -> list[Any]:
    """One number or several, without repeats."""
    try:
        return list(dict.fromkeys([values] if values is None or isinstance(values, Real | str) else values))
    except TypeError:
        raise InputError(f"{name} must be a number or a list of numbers, not {values!r}") from None


def read_snrs(snr: Any) -> list[float]:
    return [checks.real_number(value, "snr", -100, 200) for value in as_list(USUAL_SNRS if snr is None else snr, "snr")]


def read_noises(noise: Mapping[str, Clip] | Sequence[Clip], sample_rate: float | None, rate: int) -> dict[str, Floats]:
    """By name: the key, the file's stem, or the whole path where stems repeat."""
    if not isinstance(noise, Mapping):
        clips = as_clips(noise, "noise", lone=True)
        paths = [name_of(clip) if is_stored(clip) else f"noise {i}" for i, clip in enumerate(clips)]
        stems = [Path(path).stem for path in paths]
        noise = dict(zip(stems if len(set(stems)) == len(stems) else paths, clips, strict=True))
    return {str(name): read_noise(clip, sample_rate, rate) for name, clip in noise.items()}


@dataclass(frozen=True)
class Grid:
    noises: dict[str, Floats]
    snrs: list[float]
    rate: int
    seed: int

    @property
    def conditions(self) -> list[Condition]:
        return [Condition(None, None), *(Condition(noise, snr) for noise in self.noises for snr in self.snrs)]

    def versions(self, clips: list[Floats], indices: Sequence[int]) -> Iterator[list[Floats]]:
        """The clips in each condition. A clip's index alone seeds its offset, so pieces and workers change nothing."""
        yield clips
        powers = [speech_power(clip, self.rate) for clip in clips] if self.noises else []
        for noise in self.noises.values():
            rngs = (np.random.default_rng([self.seed, index]) for index in indices)
            parts = [noise_piece(noise, len(clip), rng) for clip, rng in zip(clips, rngs, strict=True)]
            for snr in self.snrs:
                yield [add_noise(*mix, snr) for mix in zip(clips, powers, parts, strict=True)]
