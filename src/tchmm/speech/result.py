"""What recognition gives back."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import compress
from typing import TYPE_CHECKING

import numpy as np

from tchmm.arrays import Floats
from tchmm.speech.engine import Engine, Evidence, Heard

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar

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
    log_additions: the trellis's work, over all words. Each word of a sentence has that of the whole, so do not add
        them. In a stream it counts from the last sentence found, accepted or not.

    From a stream with a grammar, `word` is a whole sentence, `words` has a result for each of its words, and `tags`
    has the grammar's.
    """

    word: str | None
    reason: str | None
    confidence: float
    start: float
    end: float
    log_additions: int
    _words: tuple[str, ...] = field(repr=False)
    _probabilities: Floats = field(repr=False, compare=False)
    tags: tuple[str, ...] = ()
    words: tuple[Result, ...] = ()

    @cached_property
    def ranking(self) -> list[tuple[str, float]]:
        """Every word with its probability, given that one of them was said; best first."""
        order = np.argsort(-self._probabilities, kind="stable")
        return [(self._words[i], p) for i, p in zip(order.tolist(), self._probabilities[order].tolist(), strict=True)]


class Sentence(list[Result]):
    """A result for each word, in order.

    tags: the grammar's, if there is one.
    log_additions: the trellis's work on the whole clip.
    """

    tags: tuple[str, ...] = ()
    log_additions: int = 0

    @property
    def text(self) -> str:
        return " ".join(str(result.word) for result in self)


def results_heard(heard: Heard, words: tuple[str, ...], origin: float, latest: float) -> list[Result]:
    """Each word of a sentence, in audio that runs from `origin` to `latest` seconds."""
    evidence, results = heard.words, []
    columns = evidence.confidence, evidence.start, evidence.end, evidence.log_additions
    for number, probabilities, confidence, start, end, additions in zip(
        heard.numbers, evidence.probabilities, *(column.tolist() for column in columns), strict=True
    ):
        times = min(round(origin + start, 3), latest), min(round(origin + end, 3), latest)
        results.append(Result(words[number], None, confidence, *times, additions, words, probabilities))
    return results


def sentence_of(
    heard: Heard | None, words: tuple[str, ...], grammar: Grammar | None, seconds: float, threshold: float, count: int
) -> Sentence:
    """A grammar's sentence is accepted whole. Without one, a word stays if some word was likely enough said there."""
    sentence = Sentence()
    sentence.log_additions = count
    if heard and heard.confidence >= threshold:
        results = results_heard(heard, words, 0, seconds)
        sentence += results if grammar else compress(results, heard.said >= threshold)
        sentence.tags = grammar.tags(heard.numbers) if grammar else ()
    return sentence


def sentence_result(heard: Heard, words: list[Result], grammar: Grammar) -> Result:
    text, tags = Sentence(words).text, grammar.tags(heard.numbers)
    whole = replace(words[0], word=text, confidence=heard.confidence, end=words[-1].end, tags=tags, words=tuple(words))
    return replace(whole, _words=(text,), _probabilities=np.ones(1))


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
