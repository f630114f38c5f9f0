"""The migration of a version 1 model of the default preset: its network becomes a source of scores for today's search.

Its weights mean something only on its own features, which look at a whole clip. A stream gives them a window at a time.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.spectra import HOP_SECONDS, frame_sizes, mel_analyser
from tchmm.hmm.networks import FIRST_STATE, OTHER_SPEECH, WordChains
from tchmm.speech.acoustics import NEVER, Scores, count_columns
from tchmm.speech.confidence import from_one_function
from tchmm.speech.model_schema import StoredModel
from tchmm.speech.robust import RobustEngine

COMPRESSION, SILENT, LEVEL_FRAMES, FLOOR_REACH = 0.15, 0.04, 5, 60  # of the features, which the version fixes
STEPS_A_STATE = 2.5
MARGIN = 5  # silent steps around a clip
PAST, BLOCK, FUTURE = 40, 10, 20  # steps of a stream's window
OTHER_BELOW = 2.0  # nats: the network names no other speech, so that scores this far under a word's least fit


def _floor(values: Floats) -> Floats:
    """Of (bands, frames): the mean of the values below the mean."""
    means = [np.full((len(values), 1), np.inf, np.float32)]
    for _ in range(4):
        low = values <= means[-1] * np.float32(1.0001)
        means.append((values * low).sum(axis=1, keepdims=True) / np.maximum(low.sum(axis=1, keepdims=True), 1))
    floor: Floats = np.minimum(means[2], 1.1 * means[4])
    return floor


def _contrast(powers: Floats) -> Floats:
    """(steps, 3 x bands): each of two frames above the noise floor, and their mean, against the loudest moment."""
    if powers.shape[1] < 2:
        return np.zeros((0, 3 * len(powers)), np.float32)
    values = powers ** np.float32(COMPRESSION)
    totals = values.sum(axis=0)
    smooth = np.convolve(totals, np.ones(LEVEL_FRAMES) / LEVEL_FRAMES)[LEVEL_FRAMES // 2 :][: len(totals)]
    peak, level = int(smooth.argmax()), max(smooth.max(), 1e-12)
    near = slice(max(peak - FLOOR_REACH, 0), peak + FLOOR_REACH)
    floor = _floor(values[:, near][:, totals[near] > SILENT * level])
    even, odd = values[:, :-1:2], values[:, 1::2]
    rows = np.concatenate([np.maximum(even - floor, 0), np.maximum(odd - floor, 0), (even + odd) / 2])
    inputs: Floats = (rows.T * (len(powers) / level)).astype(np.float32)
    return inputs


@dataclass(frozen=True, eq=False)
class Version1Acoustics:
    stored: StoredModel  # which is what saving writes again

    step_seconds = 2 * HOP_SECONDS

    @property
    def sample_rate(self) -> int:
        return int(self.stored.values["sample_rate"])

    @property
    def n_columns(self) -> int:
        return len(self._output[1])

    @cached_property
    def _layers(self) -> list[tuple[int, Floats, Floats]]:
        """Each is a rectified convolution over three steps: its dilation, (3 x inputs, width) weights and bias."""
        values, layers = self.stored.values, []
        rest, n_inputs, width = (
            values["network.parameters"],
            3 * values["network.n_bands"],
            len(values["models.centre"]),
        )
        if not (
            0 < len(values["network.dilations"]) <= 8 and max(values["network.dilations"]) <= 16 and n_inputs <= 768
        ):
            raise ValueError("the network's sizes are out of range")
        for dilation in values["network.dilations"]:
            weights, bias, rest = np.split(rest.astype(np.float32), np.cumsum([width * 3 * n_inputs, width]))
            if len(bias) < width:
                raise ValueError("the network has too few parameters for its sizes")
            layers.append((dilation, weights.reshape(width, -1).T.copy(), bias))
            n_inputs = width
        return layers

    @cached_property
    def _output(self) -> tuple[Floats, Floats]:
        values, own = self.stored.values, _word_states(self.stored.values)
        weights = values["models.weights"] * values["models.scale"]
        bias = values["models.bias"] - weights @ values["models.centre"]
        n_columns, rows = count_columns(own.sum()), [0, 0, *np.flatnonzero(own)]
        weights, bias = np.pad(weights[rows], ((0, n_columns - len(rows)), (0, 0))), np.resize(bias[rows], n_columns)
        weights[OTHER_SPEECH], bias[len(rows) :] = 0, NEVER
        bias[OTHER_SPEECH] = values["least_fit"] + values["offsets"][own].mean() - OTHER_BELOW
        return weights.T.astype(np.float32), bias.astype(np.float32)

    def check(self, n_states: int) -> None:
        values = self.stored.values
        if values["models.weights"].shape != (len(values["offsets"]), len(values["models.centre"])):
            raise ValueError("the network and the word models disagree")
        with np.errstate(over="ignore", invalid="ignore"):
            (weights, bias), layers = self._output, self._layers
        tables = [weights, bias[: FIRST_STATE + n_states], *(part for _, *parts in layers for part in parts)]
        if not all(np.abs(table).max() <= 1e3 for table in tables):
            raise ValueError("the network holds values out of range")

    def scores(self, samples: Floats, margin: int) -> Floats:
        inputs = _contrast(mel_analyser(self.sample_rate, self.stored.values["network.n_bands"]).powers(samples))
        context = sum(dilation for dilation, _, _ in self._layers)
        x = np.pad(inputs, ((context, context + margin), (0, 0)))
        for number, (d, weights, bias) in enumerate(self._layers):
            n = len(x) - 2 * d
            y = np.maximum(np.hstack([x[:n], x[d : d + n], x[2 * d :]]) @ weights + bias, 0)
            x = y + x[d : d + n] if number else y
        scores: Floats = x @ self._output[0] + self._output[1]
        return scores

    def of_clips(self, clips: Sequence[Floats]) -> Scores:
        each = [self.scores(clip, MARGIN) for clip in clips]
        return Scores(np.concatenate(each), np.cumsum([0, *map(len, each)], dtype=np.intp))

    def stream(self) -> _Windows:
        return _Windows(self)


class _Windows:
    def __init__(self, acoustics: Version1Acoustics) -> None:
        self._acoustics, self._samples, self._n_past = acoustics, np.zeros(0, np.float32), 0
        length, hop = frame_sizes(acoustics.sample_rate)
        self._step, self._overhang = 2 * hop, length - hop

    def feed(self, samples: Floats, last: bool = False) -> Floats:
        self._samples = np.append(self._samples, samples)
        rows: list[Floats] = [np.zeros((0, self._acoustics.n_columns), np.float32)]
        while len(self._samples) >= (size := (self._n_past + BLOCK + FUTURE) * self._step + self._overhang):
            rows.append(self._acoustics.scores(self._samples[:size], 0)[self._n_past :][:BLOCK])
            n_dropped = max(self._n_past + BLOCK - PAST, 0)
            self._samples, self._n_past = self._samples[n_dropped * self._step :], self._n_past + BLOCK - n_dropped
        if last:
            rows.append(self._acoustics.scores(self._samples, MARGIN)[self._n_past :])
        return np.concatenate(rows)


def _word_states(values: Mapping[str, Any]) -> Any:
    """Each word had a background state at either end."""
    offsets = values["models.offsets"]
    if offsets[0] or offsets[-1] != len(values["offsets"]) or np.diff(offsets).min() < 3:
        raise ValueError("the words and their states disagree")
    return ~np.isin(np.arange(offsets[-1]), [offsets[:-1], offsets[1:] - 1])


def migrated(model: StoredModel) -> RobustEngine:
    values, own = model.values, _word_states(model.values)
    offsets = values["models.offsets"] - 2 * np.arange(len(values["models.offsets"]))
    # Its slots were shares of a window. The durations tell when each state is usually left.
    shares = np.split(np.exp(np.clip(values["durations"][own, 0], -9, 0)), offsets[1:-1])
    usual = np.concatenate([share.cumsum() / share.sum() * len(share) * STEPS_A_STATE for share in shares])
    # As in version 2: it counts the ratio over each rival, and speech before and after.
    weights = np.array([(2.5, 0), (0, 1.5), *[(0, 0)] * 4, (-0.1, 0), (-0.1, 0)])
    priors = np.array([[0, 0], [0, -3], [-2, -3], [2, 0]]) - np.array([2.5 * (OTHER_BELOW - 0.6), 0])
    return RobustEngine(
        Version1Acoustics(model),
        WordChains(offsets, usual[:, None] * [0.6, 1.6] + [0, 3]),
        from_one_function(weights, priors, 1, sharpness=values["sharpness"], least_speech=10, most_speech_beside=60),
        None,
        values["alpha"],
        5.0,
        values["pause"],
        values["threshold"],
    )
