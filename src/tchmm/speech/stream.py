"""Words and sentences in live or long audio."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from tchmm.audio.channels import Mixer
from tchmm.audio.sound import check_rate
from tchmm.speech.engine import Heard, Listener
from tchmm.speech.result import Result, results_heard, sentence_result

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

    from tchmm.hmm.grammar import Grammar

OVERLAP_SECONDS = 0.1  # that a word may share with the one before


class Stream:
    """Get one from `Recognizer.stream`. It returns accepted results only, with times counted from its first sample."""

    def __init__(
        self,
        new_listener: Callable[[], Listener],
        words: tuple[str, ...],
        grammar: Grammar | None,
        rates: tuple[float, int],
        threshold: float,
    ) -> None:
        """`rates`: of the audio, and of the model."""
        self._new_listener, self._words, self._grammar, self._threshold = new_listener, words, grammar, threshold
        self._rate, self._resampler = check_rate(rates[0], "the stream"), None
        if self._rate != rates[1]:
            from tchmm.audio.resampling import Resampler

            self._resampler = Resampler(self._rate, rates[1])
        self._mixer, self._listener = Mixer("the chunk"), new_listener()
        self._n_samples, self._origin, self._taken_until = 0, 0.0, -np.inf

    def feed(self, samples: ArrayLike) -> list[Result]:
        """Add (samples,), (samples, channels) or (channels, samples), and get the results that they complete."""
        mono = self._mixer.feed(samples)
        self._n_samples += len(mono)
        heard = self._listener.feed(self._resampler.feed(mono) if self._resampler else mono, False)
        return self._accepted(heard) if heard else []

    def flush(self) -> list[Result]:
        """End the utterance in progress, as at the end of a recording. Feeding may go on."""
        mono = self._mixer.flush()
        self._n_samples += len(mono)
        if self._resampler:
            mono = np.concatenate([self._resampler.feed(mono), self._resampler.flush()])
        results = self._accepted(self._listener.feed(mono, True))
        self._listener, self._origin = self._new_listener(), self._n_samples / self._rate
        return results

    def _accepted(self, sentences: list[Heard]) -> list[Result]:
        """The search may later prefer another reading of the same sound. The first that was accepted stands."""
        results = []
        for heard in sentences:
            if heard.confidence >= self._threshold:
                words = results_heard(heard, self._words, self._origin, self._n_samples / self._rate)
                if words[0].start > self._taken_until - OVERLAP_SECONDS:
                    self._taken_until = words[-1].end
                    results.append(sentence_result(heard, words, self._grammar) if self._grammar else words[0])
        return results
