"""The default recognizer: network features, a first pass, then each word between two background states."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.endpoints import runs
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.hmm.words import Traces, WordModels, softmax
from tchmm.speech.engine import Evidence
from tchmm.speech.first_pass import Windows, find_windows, strongest_syllables, voice_of
from tchmm.speech.network import FRAMES_A_STEP, Network
from tchmm.speech.result import NO_SPEECH, SEVERAL

STEP_SECONDS = FRAMES_A_STEP * HOP_SECONDS
DURATION_WEIGHT = 0.4
CLEAN_LOUDNESS = 0.41  # of a word in a quiet room
FAINTEST_LOUDNESS = 0.12  # of a word near 0 dB; steady noise stays below it
LEAST_RISE = 0.41  # 10 dB: below it, a stream does not look closer
CLEAR_LOUDNESS = 0.35  # which no noise reaches by itself
LEAST_PRESENCE = -7.1
LENIENCE = 0.25  # nats below the least fit that a clean word may fall
FIT_SCALE = 0.35  # nats of fit for each unit of log odds that the word was said


class Match(NamedTuple):
    """How each clip fits the words, before calibration."""

    scores: Floats  # (clips, words)
    fit: Floats  # the mean log posterior along the best word's path: low for other words and for noise
    first: Ints  # the best word's steps, within the clip
    stop: Ints
    loudness: Floats  # of the strongest syllable in those steps; see `Analysis`
    rise: Floats
    other_loudness: Floats  # of the strongest apart from them
    traces: Traces


def is_present(fit: Floats, loudness: Floats, rise: Floats) -> Bools:
    """Whether a voice stands out. Babble and clatter can fit a word too, so a fainter one must fit better."""
    # Deep rumble hides a word in the waveform but not in the spectrum.
    present: Bools = (fit + 4 * np.log(rise + 1e-3) > LEAST_PRESENCE) | (loudness > CLEAR_LOUDNESS)
    return present


def seconds_at(steps: Ints) -> Floats:
    """When steps of an `Analysis` start in their clip. Step 0 lies before it."""
    seconds: Floats = (steps - 1) * STEP_SECONDS + HOP_SECONDS
    return seconds


def log_shares(durations: Ints, n_steps: Ints) -> Floats:
    """What duration models describe: the logarithm of a state's share of its word's steps."""
    shares: Floats = np.log((durations + np.float32(0.5)) / n_steps.astype(np.float32), dtype=np.float32)
    return shares


@dataclass(frozen=True, eq=False)
class RobustEngine:
    sample_rate: int
    network: Network
    models: WordModels  # a state's score is its log posterior plus its `offsets`
    offsets: Floats  # (states,)
    durations: Floats  # (states, 2): the mean and precision of `log_shares`; 0 for a background state
    pause: float
    longest: float
    alpha: float | None
    sharpness: float = 0.1  # of the softmax over word scores
    least_fit: float = -3.0  # nearly all held-out words fit better
    threshold: float = 0.5

    def check(self) -> None:
        self.network.check()
        n_states = len(self.models.transitions)
        if not (
            self.offsets.shape == (n_states,)
            and self.durations.shape == (n_states, 2)
            and self.models.n_states.min() > 2
            and len(self.network.detector) == len(self.models.centre) + 1
            and np.isneginf(self.models.transitions[:, 2]).all()
        ):
            raise ValueError("the network, the durations and the word models do not fit each other")
        if not (np.abs([*self.offsets, *self.durations.ravel(), float(self.least_fit)]) < 1e3).all():
            raise ValueError("offsets or durations are out of range")

    @cached_property
    def _in_word(self) -> Bools:
        inside = np.ones(len(self.offsets), bool)
        inside[self.models.offsets[:-1]] = inside[self.models.offsets[1:] - 1] = False
        return inside

    @cached_property
    def bands(self) -> Bands:
        return Bands(self.sample_rate, self.network.n_bands)

    def windows(self, powers: list[Floats]) -> Windows:
        return find_windows(self.network.analyse(powers, self.bands.to_power), self.models.most_states)

    def prepare(self, clips: Sequence[Floats]) -> Windows:
        return self.windows(self.bands.powers_of(clips))

    def match(self, windows: Windows, alpha: float | None, beam: float | None = None) -> Match:
        models, rows = self.models, np.arange(len(windows.sequences))
        traces, firsts = models.trace(windows.sequences, alpha, beam=beam), models.offsets[:-1]
        spent = np.maximum(traces.durations, 1)  # a word that a beam lost has none
        n_steps = np.add.reduceat(spent * self._in_word, firsts, axis=1)
        misfit = np.square(log_shares(spent, np.repeat(n_steps, models.n_states, axis=1)) - self.durations[:, 0])
        misfit = np.add.reduceat(np.minimum(misfit * self.durations[:, 1], 9), firsts, axis=1)
        scores = traces.scores - DURATION_WEIGHT * misfit
        best = scores.argmax(axis=1)

        posteriors = (traces.state_scores / spent - self.offsets) * self._in_word
        n_states = models.n_states[best] - 2
        by_state = np.add.reduceat(posteriors, firsts, axis=1)[rows, best] / n_states
        by_step = np.add.reduceat(posteriors * spent, firsts, axis=1)[rows, best] / n_steps[rows, best]

        first = windows.first + spent[rows, firsts[best]]
        stop = np.minimum(np.maximum(first + n_steps[rows, best], 1), windows.lengths)
        first = np.minimum(np.maximum(first, 0), stop - 1)
        loudness, rise, other_loudness = strongest_syllables(windows, first, stop)
        return Match(scores, (by_state + by_step) / 2, first, stop, loudness, rise, other_loudness, traces)

    def judge(self, prepared: Windows, alpha: float | None, beam: float | None = None) -> Evidence:
        match = self.match(prepared, alpha, beam)
        probabilities = softmax(self.sharpness * match.scores)
        # Noise lowers the fit of a true word, and makes the fit tell less.
        faintness = -np.log(np.minimum(np.maximum(match.loudness / CLEAN_LOUDNESS, 0.4), 1))
        spare = match.fit - self.least_fit + LENIENCE + 4.2 * faintness
        said = 0.5 + 0.5 * np.tanh(spare / (2 * FIT_SCALE * (1 + 2 * faintness)))
        confidence = probabilities.max(axis=1) * said * np.minimum(match.loudness / (0.6 * FAINTEST_LOUDNESS), 1)
        # With few words to share the posterior, noise fits better too.
        present = is_present(match.fit - max(1.2 / match.scores.shape[1] - 0.2, 0), match.loudness, match.rise)
        several = match.other_loudness > np.maximum(
            0.4 * match.loudness, np.where(present, FAINTEST_LOUDNESS, CLEAR_LOUDNESS)
        )
        faults = [
            SEVERAL if many else None if one else NO_SPEECH
            for one, many in zip(present.tolist(), several.tolist(), strict=True)
        ]
        start, end = (seconds_at(np.maximum(steps, 1)) for steps in (match.first, match.stop))
        additions = match.traces.log_additions.sum(axis=1) + prepared.first_pass_additions
        return Evidence(probabilities, confidence, faults, start, end, additions, match.traces.gaussians)

    def timeline(self, prepared: Windows) -> tuple[float, float]:
        return float(seconds_at(prepared.first)[0]), STEP_SECONDS

    def speech_spans(self, samples: Floats) -> Floats:
        loudness, rise = voice_of(self.network.analyse([self.bands.powers(samples)], self.bands.to_power))
        peak = loudness.max()
        if rise.max() < LEAST_RISE and peak < CLEAR_LOUDNESS:
            return np.zeros((0, 2))
        # Babble beside a word can be loud in a few bands, but it hardly lifts the waveform.
        spans = runs((loudness > max(0.18 * peak, 0.03)) & (rise > min(0.35 * rise.max(), 0.3)))
        return seconds_at(spans[spans[:, 1] - spans[:, 0] > 1])
