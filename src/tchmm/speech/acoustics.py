"""From samples to a score for each state at each step: the pretrained encoder, and a model's own two layers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np

from tchmm import kernels
from tchmm.arrays import AnyArray, Floats, Ints
from tchmm.audio.spectra import HOP_SECONDS, upsampled_analyser
from tchmm.hmm.networks import FIRST_STATE
from tchmm.speech.encoder import FRAMES_A_STEP, N_BANDS, Encoder
from tchmm.speech.engine import WIDE_RATE

STEP_SECONDS = FRAMES_A_STEP * HOP_SECONDS
HIDDEN, MOST_HIDDEN = 256, 4.0
COLUMN_GROUP = 64  # the kernels take whole groups of columns
NEVER = -1e4  # the score of a column that only fills its group


class Scores(NamedTuple):
    """Clips end to end. Each row holds log likelihoods, but for a term that they share; and last, its clarity."""

    rows: Floats  # (steps, columns)
    starts: Ints  # (clips + 1,)


class ScoreStream(Protocol):
    def feed(self, samples: Floats, last: bool = False) -> Floats: ...


class Acoustics(Protocol):
    @property
    def sample_rate(self) -> int: ...
    @property
    def step_seconds(self) -> float: ...
    @property
    def n_columns(self) -> int: ...
    def check(self, n_states: int) -> None: ...
    def of_clips(self, clips: Sequence[Floats]) -> Scores: ...
    def stream(self) -> ScoreStream: ...


def count_columns(n_states: int) -> int:
    return -(-(FIRST_STATE + n_states + 1) // COLUMN_GROUP) * COLUMN_GROUP


@dataclass(frozen=True, eq=False)
class Layer:
    weights: AnyArray  # int8 (outputs, inputs)
    scale: Floats  # (outputs,)
    bias: Floats

    @classmethod
    def of(cls, weights: Floats, bias: Floats) -> Layer:
        scale = (np.abs(weights).max(axis=-1) / 127 + 1e-9).astype(np.float32)
        return cls(np.round(weights / scale[..., None]).astype(np.int8), scale, bias.astype(np.float32))

    def plain(self) -> tuple[Floats, Floats]:
        return self.weights * self.scale[:, None], self.bias

    def padded(self, n_outputs: int) -> list[AnyArray]:
        more = (0, n_outputs - len(self.bias))
        return [
            np.pad(self.weights, (more, (0, 0))),
            np.pad(self.scale, more),
            np.pad(self.bias, more, constant_values=NEVER),
        ]


@dataclass(frozen=True, eq=False)
class EncoderAcoustics:
    sample_rate: int
    encoder: Encoder
    hidden: Layer
    output: Layer

    step_seconds = STEP_SECONDS

    def __reduce__(self) -> tuple[Any, ...]:
        return EncoderAcoustics, (self.sample_rate, self.encoder, self.hidden, self.output)

    @property
    def n_columns(self) -> int:
        return count_columns(len(self.output.bias) - FIRST_STATE)

    @cached_property
    def _scorer(self) -> kernels.acoustics.Scorer:
        layers = self.hidden.padded(HIDDEN), self.output.padded(self.n_columns), self.encoder.arrays["clarity"]
        return kernels.acoustics.Scorer(
            upsampled_analyser(self.sample_rate, WIDE_RATE, N_BANDS), self.encoder.compiled, *layers
        )

    def check(self, n_states: int) -> None:
        """Raise ValueError unless every score is finite."""
        self.encoder.check()
        tables = [self.hidden.scale, self.hidden.bias, self.output.scale, self.output.bias]
        if len(self.output.bias) != FIRST_STATE + n_states or max(np.abs(table).max() for table in tables) > 1e3:
            raise ValueError("the layers disagree with the words, or hold values out of range")

    def of_clips(self, clips: Sequence[Floats]) -> Scores:
        return Scores(*self._scorer.of_clips(list(clips)))

    def of_features(self, clips: Sequence[Floats]) -> Scores:
        return Scores(self._scorer.of_features(np.concatenate(clips)), np.cumsum([0, *map(len, clips)], dtype=np.intp))

    def stream(self) -> ScoreStream:
        return kernels.acoustics.ScoreStream(self._scorer)
