"""Takes, and the sound of the room, from a microphone's blocks. Time is counted in samples, not by a clock."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tchmm import limits
from tchmm.arrays import Floats
from tchmm.audio.levels import is_clipped
from tchmm.audio.sound import Audio
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.speech.cutting import words_of
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.utterances import BACKGROUND_DB, hear_utterances, with_margins

# Seconds.
LOOK = 0.1  # between looks
CONTEXT = 2.0  # kept before speech, from which the encoder learns the noise
WORD_PAUSE, PHRASE_PAUSE = 0.6, 1.0  # that end a take
ROOM = 5.0

CLIPPED = "that was clipped"
FAINT = "that was far fainter than your other takes"
TOO_LONG = f"that had no pause for {limits.TAKE_SECONDS} s"
SPEECH = "someone spoke"


class Heard(NamedTuple):
    audio: Audio
    level: float  # as `Utterances` has it
    fault: str | None


class _Ear:
    def __init__(self, levels: Sequence[float]) -> None:
        """`levels` are those of the takes so far."""
        self._usual_level = float(np.median(levels)) if levels else -np.inf
        self._blocks: list[Floats] = []
        self._n_new = 0

    def feed(self, block: Audio) -> Heard | None:
        """What this block completes, if anything. After that the ear is spent."""
        self._blocks.append(block.samples)
        self._n_new += len(block.samples)
        if self._n_new < LOOK * block.rate:
            return None
        self._blocks, self._n_new = [np.concatenate(self._blocks)], 0
        return self._look(Audio(self._blocks[0], block.rate))

    def _look(self, audio: Audio) -> Heard | None:
        raise NotImplementedError


class TakeEar(_Ear):
    """Waits for speech, and gives it once a pause has followed."""

    def __init__(self, text: str, levels: Sequence[float]) -> None:
        super().__init__(levels)
        self._pause = WORD_PAUSE if len(words_of(text)) == 1 else PHRASE_PAUSE

    def _look(self, audio: Audio) -> Heard | None:
        heard, (samples, rate) = hear_utterances(audio.at(WIDE_RATE)), audio
        if not len(heard.spans):
            self._blocks = [samples[-round(CONTEXT * rate) :]]
            return None
        level, now = float(heard.levels.max()), len(samples) / rate
        spans = heard.no_fainter_than(level).spans
        span = np.array([spans[0, 0], spans[-1, 1]])
        if (span[1] - span[0]) * HOP_SECONDS > limits.TAKE_SECONDS:
            return Heard(audio, level, TOO_LONG)
        if now - span[1] * HOP_SECONDS < self._pause:
            return None
        start, end = with_margins(span, spans, now)
        take = Audio(samples[round(start * rate) : round(end * rate)], rate)
        return Heard(
            take, level, CLIPPED if is_clipped(take) else FAINT if level < self._usual_level - BACKGROUND_DB else None
        )


class RoomEar(_Ear):
    """Gives some seconds without speech as loud as the takes, which training would learn to ignore."""

    def _look(self, audio: Audio) -> Heard | None:
        if len(audio.samples) < ROOM * audio.rate:
            return None
        spoken = hear_utterances(audio.at(WIDE_RATE)).no_fainter_than(self._usual_level)
        return Heard(audio, -np.inf, SPEECH if len(spoken.spans) else None)
