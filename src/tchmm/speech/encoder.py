"""The pretrained encoder, as data. `pretraining/` makes it, and `_kernels/encoder.pyx` runs it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

import numpy as np

from tchmm import kernels
from tchmm.arrays import AnyArray, Floats
from tchmm.audio.spectra import mel_analyser
from tchmm.speech.engine import WIDE_RATE

N_BANDS = 40
FRAMES_A_STEP = 3
WIDTH, N_DETAILS = 128, 64  # features: of what is said, whoever says it; and of how it sounds
MEAN_LEVELS = 16  # to a unit, in the mixtures' means
ROOT = 0.15  # to which the powers of generated words are raised for their codebooks
# In a file. Learning picks a small share of the generated words, and a few bytes of either table become many.
FEWEST_WORDS, MOST_WORD_STEPS, MOST_UNITS = 100, 1_000_000, 10_000
PRETRAINED = Path(__file__).with_name("pretrained.npz")
# The arrays of an encoder that runs every block at every step.
NEVER_AT_REST: dict[str, AnyArray] = {
    "stand_in.weights": np.zeros((0, WIDTH, WIDTH), np.int8),
    "stand_in.scale": np.zeros((0, WIDTH), np.float32),
    "stand_in.bias": np.zeros((0, WIDTH), np.float32),
    "waking": np.zeros(WIDTH + 1, np.float32),
}
Kind = Literal["speech", "background"]


def spread_of(steps: Floats) -> Floats:
    """A root of their covariance, in half precision."""
    variances, axes = np.linalg.eigh(np.cov(steps, rowvar=False))
    spread: Floats = (axes * np.sqrt(variances.clip(0))).T.astype(np.float16)
    return spread


def scattered(spread: Floats, n_steps: int, rng: np.random.Generator) -> Floats:
    """Random steps, from a root of their covariance."""
    steps: Floats = rng.standard_normal((n_steps, len(spread)), np.float32) @ spread.astype(np.float32)
    return steps


@dataclass(frozen=True, eq=False)
class Encoder:
    """A vector for every 30 ms of audio at 16 kHz. `pretraining/README.md` lists the arrays."""

    arrays: Mapping[str, AnyArray]

    @cached_property
    def compiled(self) -> kernels.encoder.Encoder:
        def layer(name: str, *block: int) -> list[AnyArray]:
            return [self.arrays[f"{name}.{part}"][block] for part in ("weights", "scale", "bias")]

        timing = zip(self.arrays["taps"], self.arrays["ahead"].tolist(), strict=True)
        blocks = [(taps, ahead, layer("widen", b), layer("narrow", b)) for b, (taps, ahead) in enumerate(timing)]
        stand_ins = [layer("stand_in", b) for b in range(len(self.arrays["stand_in.weights"]))]
        return kernels.encoder.Encoder(
            layer("stem"), blocks, layer("detail"), self.arrays["sources"].tolist(), stand_ins, self.arrays["waking"]
        )

    @cached_property
    def usual_speech(self) -> Floats:
        """The mean of the features where someone speaks."""
        mean: Floats = np.average(self._means("speech"), 0, self.arrays["speech.counts"])
        return mean.astype(np.float32)

    @cached_property
    def _unit_weights(self) -> Floats:
        return self.arrays["units.weights"].T.astype(np.float32)

    def __reduce__(self) -> tuple[Any, ...]:
        return Encoder, (self.arrays,)

    def check(self) -> None:
        """Raise ValueError unless the arrays, whose shapes agree, are sound too; for those from a file."""
        arrays, codes, lengths = self.arrays, self.arrays["words.codes"], self.arrays["words.lengths"]
        if len(lengths) < FEWEST_WORDS or len(codes) > MOST_WORD_STEPS or len(arrays["units.bias"]) > MOST_UNITS:
            raise ValueError("the encoder's sizes are out of range")
        counts = [arrays["speech.counts"], arrays["background.counts"], lengths]
        if not (
            all(own.any() and 0 <= own.min() <= own.max() < 2**31 for own in counts)
            and lengths.min() > 1
            and lengths.sum() == len(codes)
            and np.abs(arrays["words.books"]).max() < 30
            and all(np.abs(array).max(initial=0) < 1e3 for array in arrays.values() if array.dtype.kind == "f")
        ):
            raise ValueError("the encoder holds values out of range")

    def of_powers(self, clips: Sequence[Floats], as_scored: bool = False) -> list[Floats]:
        """(steps, width) for each clip's (N_BANDS, frames) mel powers; `as_scored`, with silent steps after them."""
        features, starts = self.compiled.encode(list(clips), as_scored)
        return [features[first:stop] for first, stop in zip(starts[:-1].tolist(), starts[1:].tolist(), strict=True)]

    def of_samples(self, clips: Sequence[Floats]) -> list[Floats]:
        return self.of_powers(mel_analyser(WIDE_RATE, N_BANDS).powers_of(list(clips)))

    def speech_odds(self, features: Floats) -> Floats:
        """The log odds, at each step, that someone speaks: those of all units of speech together."""
        odds = features[:, :WIDTH] @ self._unit_weights + self.arrays["units.bias"]
        peak = odds.max(axis=1)
        total: Floats = peak + np.log(np.exp(odds - peak[:, None]).sum(axis=1))
        return total

    def spoken_span(self, features: Floats, least_odds: float) -> tuple[int, int]:
        """The first and stop step of the stretch most like speech. A pause in it costs at most `least_odds` a step."""
        totals = np.pad(np.clip(self.speech_odds(features), least_odds, 3).cumsum(), (1, 0))
        stop = int((totals - np.minimum.accumulate(totals)).argmax())
        return int(totals[: stop + 1].argmin()), stop

    def _means(self, kind: Kind) -> Floats:
        return self.arrays[f"{kind}.means"] * np.float32(1 / MEAN_LEVELS)

    def covariance(self, kind: Kind) -> Floats:
        """Of the features of any one sound of that kind."""
        spread = self.arrays[f"{kind}.spread"].astype(np.float32)
        covariance: Floats = spread.T @ spread
        return covariance

    def scatter(self, kind: Kind, n_steps: int, rng: np.random.Generator) -> Floats:
        """Random steps of that covariance."""
        return scattered(self.arrays[f"{kind}.spread"], n_steps, rng)

    def imagine(self, kind: Kind, n_steps: int, rng: np.random.Generator) -> Floats:
        """Unrelated steps of any speech, or of any other sound, as the encoder would give them."""
        counts, steps = self.arrays[f"{kind}.counts"], self.scatter(kind, n_steps, rng)
        steps += self._means(kind)[rng.choice(len(counts), n_steps, p=counts / counts.sum())]
        return steps

    def generated_words(self) -> list[Floats]:
        """Thousands of words by speech synthesisers, in many languages, as (N_BANDS, frames) powers."""
        books, codes = self.arrays["words.books"].astype(np.float32), self.arrays["words.codes"]
        roots = np.maximum(sum(book[own] for book, own in zip(books, codes.T, strict=True)), 1e-3).T
        between = (roots + np.roll(roots, -1, axis=1)) / 2  # every second frame is kept
        powers = np.stack([roots, between], axis=2).reshape(N_BANDS, -1) ** np.float32(1 / ROOT)
        return [word[:, :-1] for word in np.split(powers, 2 * self.arrays["words.lengths"].cumsum()[:-1], axis=1)]


@cache
def pretrained() -> Encoder:
    with np.load(PRETRAINED) as arrays:
        return Encoder(dict(arrays))
