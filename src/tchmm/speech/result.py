"""What recognition gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from tchmm.arrays import Floats
from tchmm.speech.engine import Engine, Evidence

SHORTEST_SECONDS = 0.08
TOO_SHORT = "too short"
NO_SPEECH = "no speech"
SEVERAL = "several utterances"
UNSURE = "low confidence"


@dataclass(frozen=True)
class Result:
    """word: the word heard, or None; then `reason` says why.
    confidence: the chance that the best-ranked word is what was said.
    start, end: where that word lies, in seconds.
    log_additions: the trellis's work, over all words and passes.
    """

    word: str | None
    reason: str | None
    confidence: float
    start: float
    end: float
    log_additions: int
    _words: tuple[str, ...] = field(repr=False)
    _probabilities: Floats = field(repr=False, compare=False)

    @cached_property
    def ranking(self) -> list[tuple[str, float]]:
        """Every word with its probability, given that one of them was said; best first."""
        order = np.argsort(-self._probabilities, kind="stable")
        return [(self._words[i], p) for i, p in zip(order.tolist(), self._probabilities[order].tolist(), strict=True)]


def decide(
    engine: Engine, words: tuple[str, ...], clips: Sequence[Floats], alpha: float | None, threshold: float
) -> list[Result]:
    """Recognise mono samples at the engine's rate."""
    return results_of(
        engine.judge(engine.prepare(clips), alpha), words, [len(clip) / engine.sample_rate for clip in clips], threshold
    )


def results_of(evidence: Evidence, words: tuple[str, ...], seconds: Sequence[float], threshold: float) -> list[Result]:
    columns = (
        evidence.probabilities.argmax(axis=1),
        evidence.confidence,
        evidence.start,
        evidence.end,
        evidence.log_additions,
    )
    results = []
    for best, confidence, start, end, additions, fault, probabilities, length in zip(
        *(column.tolist() for column in columns), evidence.faults, evidence.probabilities, seconds, strict=True
    ):
        reason = TOO_SHORT if length < SHORTEST_SECONDS else fault or (UNSURE if confidence < threshold else None)
        times = min(round(start, 3), length), min(round(end, 3), length)
        results.append(
            Result(None if reason else words[best], reason, confidence, *times, additions, words, probabilities)
        )
    return results
