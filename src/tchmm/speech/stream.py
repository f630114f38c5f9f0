"""Words in live or long audio.

Now and then the stream looks at its last second or so for speech. Once a pause has followed some, that stretch
is recognised as a clip. Each look sets the sample at which the next is due, so chunk sizes change nothing.
"""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm.arrays import Floats
from tchmm.audio.channels import Mixer
from tchmm.audio.sound import Audio, check_rate
from tchmm.speech.engine import WIDE_RATE, Engine
from tchmm.speech.result import Result, decide

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

# From these, audio is resampled once, as it arrives, and waits at most 40 ms for that. From other rates it would wait
# up to 160 ms, so each look resamples its own samples instead.
STUDIO_RATES = (44_100, 48_000)
# The rest are seconds.
LEAD = 0.3  # kept before speech, for its weak start and for the noise floor
SHORTEST_WORD = 0.16
SLACK = 0.06  # that a look may come later than a pause allows
TAIL = 0.08  # after a word, that the next does not see


class Stream:
    """Get one from `Recognizer.stream`. It returns accepted words only, with times counted from its first sample."""

    def __init__(
        self, engine: Engine, words: tuple[str, ...], sample_rate: float, alpha: float | None, threshold: float
    ) -> None:
        self._engine, self._words, self._settings = engine, words, (alpha, threshold)
        self._rate, self._resampler = check_rate(sample_rate, "the stream"), None  # the rate of the samples held
        if self._rate in STUDIO_RATES and engine.sample_rate == WIDE_RATE:
            from tchmm.audio.resampling import Resampler

            self._rate, self._resampler = WIDE_RATE, Resampler(self._rate, WIDE_RATE)
        self._mixer = Mixer("the chunk")
        self._chunks: list[Floats] = []
        self._origin = self._end = 0  # the samples that `_chunks` holds
        self._due = self._samples(SHORTEST_WORD + engine.pause)

    def feed(self, samples: ArrayLike) -> list[Result]:
        """Add (samples,), (samples, channels) or (channels, samples), and get the words that they complete."""
        self._take(self._mixer.feed(samples))
        return self._catch_up() if self._end >= self._due else []

    def flush(self) -> list[Result]:
        """End the utterance in progress, as at the end of a recording. Feeding may go on."""
        self._take(self._mixer.flush())
        if self._resampler:
            self._append(self._resampler.flush())
        results, audio = self._catch_up(), self._joined()
        while self._origin < self._end:
            start = self._origin
            results += self._look(audio, final=True)
            audio = audio[self._origin - start :]
        self._chunks, self._due = [], self._end + self._samples(SHORTEST_WORD + self._engine.pause)
        return results

    def _samples(self, seconds: float) -> int:
        """In whole steps of 20 ms."""
        return round(seconds * 50) * self._rate // 50

    def _for_engine(self, samples: Floats) -> Floats:
        return Audio(samples, self._rate).at(self._engine.sample_rate)

    def _take(self, mono: Floats) -> None:
        self._append(self._resampler.feed(mono) if self._resampler else mono.copy())  # callers reuse their buffers

    def _append(self, samples: Floats) -> None:
        if len(samples):
            self._chunks.append(samples)
            self._end += len(samples)

    def _joined(self) -> Floats:
        return np.concatenate(self._chunks) if self._chunks else np.zeros(0, np.float32)

    def _catch_up(self) -> list[Result]:
        audio, start, results = self._joined(), self._origin, []
        while self._due <= self._end:
            results += self._look(audio[self._origin - start : self._due - start], final=False)
        self._chunks = [audio[self._origin - start :].copy()]
        return results

    def _look(self, audio: Floats, final: bool) -> list[Result]:
        """Examine the samples from the origin on, then move the origin and the next look."""
        pause, origin, now = self._engine.pause, self._origin, len(audio) / self._rate
        spans: list[Any] = self._engine.speech_spans(self._for_engine(audio)).tolist()
        if not spans:
            self._origin += len(audio) if final else max(len(audio) - self._samples(LEAD), 0)
            self._due = origin + len(audio) + self._samples(SHORTEST_WORD + pause + SLACK)
            return []
        start, end = spans.pop(0)
        while spans and spans[0][0] - end < pause:
            end = spans.pop(0)[1]
        first = max(self._samples(start - LEAD), 0)
        if not final and now - end < pause:
            # Talk that outlasts every word is no word: keep only as much as one could fill.
            self._origin += max(first, len(audio) - self._samples(self._engine.longest + pause + LEAD))
            wait = pause + SLACK if now - end < SLACK else max(end + pause - now, 0) + 0.02
            self._due = origin + len(audio) + self._samples(wait)
            return []
        stop = self._samples((end + spans[0][0]) / 2) if spans else len(audio)
        (result,) = decide(self._engine, self._words, [self._for_engine(audio[first:stop])], *self._settings)
        offset = (origin + first) / self._rate
        self._origin += min(
            self._samples(max(end, first / self._rate + result.end * bool(result.word)) + TAIL), len(audio)
        )
        self._due = origin + len(audio) + self._samples(SLACK if spans else SHORTEST_WORD + pause)
        if result.word is None:
            return []
        return [replace(result, start=round(result.start + offset, 3), end=round(result.end + offset, 3))]
