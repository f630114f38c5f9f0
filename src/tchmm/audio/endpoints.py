"""Where a word lies in a quiet clip, by energy pulses, after Lamel and Rabiner."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats, Ints
from tchmm.audio.spectra import mel_analyser, mel_edges

N_BANDS = 26
FRICATIVE_HERTZ = 2500
SHORTEST_PULSE = 6  # frames: a click, smeared by the window, is shorter
LONGEST_GAP = 25  # frames: a stop's closure is shorter
PHRASE_PAUSE = 100  # frames that may part the words of one take
DEPTH_DB = 35.0  # how far below its peak a word is followed
PHRASE_DB = 14.0  # how much weaker than the loudest a word of the same phrase may be
TAKES_DB = 25.0  # and one take than another in the same recording
STEADY = 1.6  # noise alone holds no level this far above its own background
NOISY_DB = 30.0  # a clip is noisy if its background is nearer its peak than this
LONGEST_TRIMMED = 80  # frames: a shorter clip may be all speech
MARGIN_DB = 9.0  # above the background


def runs(active: Bools) -> Ints:
    """(runs, 2): the start and stop of each run of True."""
    padded = np.zeros(len(active) + 2, bool)
    padded[1:-1] = active
    return np.flatnonzero(padded[1:] != padded[:-1]).reshape(-1, 2)


def join_runs(spans: Ints, longest_gap: int) -> Ints:
    """Merge the runs that at most `longest_gap` frames part."""
    apart = np.ones(len(spans) + 1, bool)
    apart[1:-1] = spans[1:, 0] - spans[:-1, 1] > longest_gap
    return np.stack([spans[apart[:-1], 0], spans[apart[1:], 1]], axis=1)


def low_level(power: Floats) -> Floats:
    """The level that a tenth of the frames, along the last axis, stay below."""
    return np.sort(power)[..., power.shape[-1] // 10]


def _sustained(power: Floats) -> Floats:
    """The level that each stretch of SHORTEST_PULSE frames holds throughout, which no click can raise."""
    n = len(power) - SHORTEST_PULSE + 1
    level: Floats = np.minimum.reduce([power[start : start + n] for start in range(SHORTEST_PULSE)])
    return level


def _threshold(power: Floats, peak: float, depth_db: float, noisy: bool) -> float:
    heard = power[power > 0]
    background = float(low_level(heard)) if len(heard) else 0.0
    threshold = max(background * 10 ** (MARGIN_DB / 10), peak * 10 ** (-depth_db / 10))
    if noisy and background:
        # Babble and clatter swing as far above their median as below it, and then some.
        middle = float(np.median(heard[heard <= max((background * float(power.max())) ** 0.5, background)]))
        threshold = max(threshold, 2 * middle * (middle / background) ** 2)
    return min(threshold, peak / 10)  # a tightly trimmed clip has no background: its quietest frames are speech


class _Pulses(NamedTuple):
    spans: Ints
    sustained: Floats
    threshold: float

    def utterances(self, longest_gap: int, depth_db: float) -> Ints:
        """The pulses joined across gaps, without those that are `depth_db` below the loudest."""
        joined, peak = join_runs(self.spans, longest_gap), float(self.sustained.max())
        if len(joined) < 2:
            return joined
        levels = np.array([self.sustained[start : stop - SHORTEST_PULSE + 1].max() for start, stop in joined])
        loud: Ints = joined[levels >= min(max(peak * 10 ** (-depth_db / 10), 3 * self.threshold), peak)]
        return loud


def _find_pulses(samples: Floats, rate: int) -> _Pulses | None:
    bands = mel_analyser(rate, N_BANDS, 0.0).powers(samples)
    if bands.shape[1] < SHORTEST_PULSE:
        return None
    power = bands.sum(axis=0)
    hiss = bands[mel_edges(rate, N_BANDS)[1:-1] > FRICATIVE_HERTZ].sum(axis=0)
    sustained = _sustained(power)
    peak = float(sustained.max())
    if peak < STEADY * low_level(power) and _sustained(hiss).max() <= STEADY * low_level(hiss):
        return None
    # Weak fricatives hardly lift the total, but stand well above the background in the high bands.
    noisy = len(power) > LONGEST_TRIMMED and bool(peak < low_level(power) * 10 ** (NOISY_DB / 10))
    least = _threshold(power, peak, DEPTH_DB, noisy)
    active = (power > least) | (hiss > _threshold(hiss, peak, DEPTH_DB + 10, noisy))
    pulses = runs(active)
    return _Pulses(pulses[pulses[:, 1] - pulses[:, 0] >= SHORTEST_PULSE], sustained, least)


def find_utterances(samples: Floats, rate: int, longest_gap: int = LONGEST_GAP) -> Ints:
    """(utterances, 2): the first and the stopping frame of each stretch of sound between longer gaps."""
    pulses = _find_pulses(samples, rate)
    return np.zeros((0, 2), np.intp) if pulses is None else pulses.utterances(longest_gap, TAKES_DB)


def find_endpoints(samples: Floats, rate: int, longest_pause: int = 0) -> slice | None:
    """The frames of the clip's strongest utterance, or None if it holds only steady noise and clicks.

    It takes in others about as loud across pauses of up to `longest_pause` frames, as a phrase needs.
    """
    if (pulses := _find_pulses(samples, rate)) is None:
        return None
    for start, stop in join_runs(pulses.utterances(LONGEST_GAP, PHRASE_DB), longest_pause):
        if start <= pulses.sustained.argmax() < stop:
            return slice(int(start), int(stop))
    return None
