"""One clip's way through one word's trellis, with and without the slots."""

from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.reading import Clip, read_clip
from tchmm.errors import InputError
from tchmm.hmm.words import path_of
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result
from tchmm.trellis.paths import scale_slots


class Alignment(NamedTuple):
    path: Ints
    score: float
    log_additions: int


class Explanation(NamedTuple):
    word: str
    result: Result
    alpha: float
    samples: Floats
    times: Floats  # (steps + 1,): the seconds at which the steps start, and the last one ends
    emissions: Floats  # (steps, states)
    slots: Ints  # (states, 2), in steps
    constrained: Alignment
    conventional: Alignment


def explain(
    recognizer: Recognizer,
    clip: Clip,
    sample_rate: float | None = None,
    word: str | None = None,
    alpha: float | str = "auto",
) -> Explanation:
    """`word` is the best-ranked one unless given."""
    engine, width = recognizer.engine, recognizer.settings(alpha, "auto")[0] or 0.0
    samples = read_clip(clip, sample_rate).at(engine.sample_rate)
    result = recognizer.recognize(samples, engine.sample_rate, width)
    word = result.ranking[0][0] if word is None else word
    if word not in recognizer.words:
        raise InputError(f"the model has no word {word!r}; it has {', '.join(recognizer.words)}")
    models, number, prepared = engine.models, recognizer.words.index(word), engine.prepare([samples])
    (sequence,), (start, step) = prepared.sequences, engine.timeline(prepared)

    def align(alpha: float | None) -> Alignment:
        traces = models.trace([sequence], alpha, number)
        return Alignment(path_of(traces.durations[0]), float(traces.scores[0, 0]), int(traces.log_additions[0, 0]))

    times = start + step * np.arange(len(sequence) + 1.0)
    slots = scale_slots(models.slots[models.states(number)], len(sequence), width)
    return Explanation(
        word, result, width, samples, times, models.emissions(sequence, number), slots, align(width), align(None)
    )
