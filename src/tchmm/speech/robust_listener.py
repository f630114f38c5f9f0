"""The default recognizer's stream: samples to scores, and those through a search that lives between calls."""

from __future__ import annotations

from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from tchmm.arrays import Floats
from tchmm.speech.confidence import Field, Setting
from tchmm.speech.engine import Heard

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar
    from tchmm.speech.robust import RobustEngine

BLOCK_SAMPLES = 1 << 16  # no more are scored at once


class RobustListener:
    def __init__(
        self, engine: RobustEngine, alpha: float | None, grammar: Grammar | None, anywhere: bool, beam: float | None
    ) -> None:
        self._engine, self._alpha, self._grammar = engine, alpha, grammar
        self._scores, self._search = engine.acoustics.stream(), engine.word_stream(alpha, grammar, anywhere, beam)
        self._setting, self._n_counted = Setting.ANYWHERE if anywhere else Setting.STREAM, 0

    def feed(self, samples: Floats, last: bool) -> list[Heard]:
        if len(samples) > BLOCK_SAMPLES:
            blocks = [samples[start : start + BLOCK_SAMPLES] for start in range(0, len(samples), BLOCK_SAMPLES)]
            return [heard for block in blocks for heard in self.feed(block, last and block is blocks[-1])]
        rows = self._search.feed(self._scores.feed(samples, last), last)
        if rows is None:
            return []
        bounds = pairwise([*np.flatnonzero(rows[:, Field.OPENS]).tolist(), len(rows)])
        return [self._sentence(rows[first:stop]) for first, stop in bounds]

    def _sentence(self, rows: Floats) -> Heard:
        """Its count is of the additions since the sentence before."""
        count, self._n_counted = int(rows[0, Field.CLIP]) - self._n_counted, int(rows[0, Field.CLIP])
        if not self._grammar:
            return self._engine.word_heard(rows, self._setting, count)
        # What lies within a pause of the sentence belongs to it.
        margin = self._engine.pauses(True).final if self._setting == Setting.STREAM else 0
        scores = self._search.scores(int(rows[0, Field.FIRST]) - margin, int(rows[-1, Field.STOP]) + margin)
        return self._engine.sentence_heard(rows, scores, self._setting, self._alpha, count)
