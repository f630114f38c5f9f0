"""One background-speech-background HMM for all words: it places the window that the slots are shares of."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.speech.network import Analysis
from tchmm.trellis.paths import viterbi_batch

MARGIN_STEPS = 10
SYLLABLE_STEPS = 8
_CHAIN = np.array([[0, 0, -np.inf], [-np.inf, 0, 0], [-np.inf, -np.inf, 0]])


class Windows(NamedTuple):
    sequences: list[Floats]  # the features inside each window
    first: Ints  # each window's first step in its clip; it may lie before the clip
    voice: Floats  # (2, clips, longest): `voice_of` each step; 0 past a clip's end
    lengths: Ints  # steps in each clip
    first_pass_additions: Ints


def voice_of(analysis: Analysis) -> Floats:
    """(2, steps): each step's loudness and rise, as far as it is speech."""
    speech = np.minimum(np.maximum(analysis.speech + 1, 0) * np.float32(0.25), 1)
    return np.array([analysis.loudness * speech, analysis.rise * speech])


def find_windows(analysis: Analysis, least_steps: int) -> Windows:
    """The stretch of each clip that is most like speech, with margins that make it at least `least_steps` long."""
    lengths = analysis.starts[1:] - analysis.starts[:-1]
    scores = np.zeros((len(lengths), max(lengths.max(), 3), 3), np.float32)
    real, voice = np.arange(scores.shape[1]) < lengths[:, None], np.zeros((2, *scores.shape[:2]), np.float32)
    # The odds are bounded so that a pause inside a phrase costs little, and faint speech counts for less.
    odds = np.minimum(np.maximum(analysis.speech - np.float32(1.5), -2), 4)
    scores[:, :, 1][real] = np.where(odds > 0, odds * np.minimum(5 * analysis.loudness, 1), odds)
    voice[:, real] = voice_of(analysis)
    _, paths, additions = viterbi_batch(scores, _CHAIN, lengths=np.maximum(lengths, 3))
    assert paths is not None
    first, n_speech = (paths == 0).sum(axis=1), (paths == 1).sum(axis=1)
    margin = np.maximum(MARGIN_STEPS, (least_steps - n_speech + 1) // 2)
    first, stop = first - margin, first + n_speech + margin
    sequences = []
    for at, length, a, b in zip(
        analysis.starts[:-1].tolist(), lengths.tolist(), first.tolist(), stop.tolist(), strict=True
    ):
        clip = analysis.features[at : at + length]
        # A window keeps its margins however tightly the clip is trimmed: the silent step at either end repeats.
        sequences.append(clip[a:b] if a >= 0 and b <= length else clip.take(np.arange(a, b), axis=0, mode="clip"))
    return Windows(sequences, first, voice, lengths, additions)


def strongest_syllables(windows: Windows, first: Ints, stop: Ints) -> Floats:
    """(3, clips): the most loudness and rise within steps first to stop, and the most loudness elsewhere."""
    steps = np.arange(windows.voice.shape[2])
    inside = (steps >= first[:, None]) & (steps < stop[:, None])
    apart = (steps < first[:, None] - 2) | (steps >= stop[:, None] + 2)
    totals = np.concatenate([windows.voice * inside, windows.voice[:1] * apart]).cumsum(axis=2)
    totals[:, :, SYLLABLE_STEPS:] -= totals[:, :, :-SYLLABLE_STEPS].copy()
    strongest: Floats = totals.max(axis=2) / SYLLABLE_STEPS
    return strongest
