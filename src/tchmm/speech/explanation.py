"""One clip's way through one word's trellis, with and without the slots."""

from typing import NamedTuple

from tchmm.arrays import Floats
from tchmm.audio.reading import Clip, read_clip
from tchmm.errors import InputError
from tchmm.speech.engine import Trellis
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result


class Explanation(NamedTuple):
    word: str
    result: Result
    alpha: float
    samples: Floats
    trellis: Trellis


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
    return Explanation(word, result, width, samples, engine.trellis(samples, recognizer.words.index(word), width))
