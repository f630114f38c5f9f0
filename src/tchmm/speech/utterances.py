"""Where someone speaks in a stretch of audio, by the pretrained encoder."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.endpoints import N_BANDS, join_runs, low_level, runs
from tchmm.audio.spectra import HOP_SECONDS, mel_analyser
from tchmm.speech.encoder import FRAMES_A_STEP, pretrained
from tchmm.speech.engine import WIDE_RATE

LEAST_ODDS, SURE_ODDS = -0.5, 2.0  # log odds of speech: throughout an utterance, and at its best
SHORTEST_PAUSE = 10  # frames
SHORTEST_UTTERANCE = 9  # frames
MARGIN = 0.3  # seconds kept around a take, for weak onsets and ends, and for the noise floor
BACKGROUND_DB = 20.0  # talk this far below the takes is someone else's


class Utterances(NamedTuple):
    spans: Ints  # (utterances, 2): first and stop frames
    levels: Floats  # the peak of each above the noise, in decibels

    def no_fainter_than(self, level: float) -> Utterances:
        """Without those that are background to speech at `level`."""
        near = self.levels > level - BACKGROUND_DB
        return Utterances(self.spans[near], self.levels[near])


def hear_utterances(samples: Floats) -> Utterances:
    """The speech between pauses, in samples at 16 kHz. Clicks, breaths and other sounds are not among it."""
    padded = np.pad(samples, (0, WIDE_RATE // 10))
    encoder = pretrained()
    power = mel_analyser(WIDE_RATE, N_BANDS, 0.0).powers(padded).sum(axis=0)
    odds = encoder.speech_odds(encoder.of_samples([padded])[0]).repeat(FRAMES_A_STEP)[: len(power)]
    spans = join_runs(runs(odds > LEAST_ODDS), SHORTEST_PAUSE)
    spans = spans[[stop - first >= SHORTEST_UTTERANCE and odds[first:stop].max() > SURE_ODDS for first, stop in spans]]
    peaks: list[float] = [float(np.percentile(power[first:stop], 85)) for first, stop in spans.tolist()]
    above_noise: Floats = (np.array(peaks, power.dtype) - low_level(power)).clip(1e-20)
    return Utterances(spans, 10 * np.log10(above_noise))


def with_margins(span: Ints, others: Ints, seconds: float) -> tuple[float, float]:
    """The seconds to keep of a take's frames: a margin to either side, but no more than half way to other speech."""
    (start, end), (starts, ends) = span * HOP_SECONDS, others.T * HOP_SECONDS
    first = np.max((ends[ends <= start] + start) / 2, initial=max(start - MARGIN, 0))
    return float(first), float(np.min((starts[starts >= end] + end) / 2, initial=min(end + MARGIN, seconds)))
