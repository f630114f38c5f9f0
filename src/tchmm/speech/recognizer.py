"""A trained recognizer."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats
from tchmm.audio.reading import Clip, read_clip
from tchmm.errors import InputError, TchmmError
from tchmm.parallel import Progress, no_progress
from tchmm.speech import model_engines, model_file
from tchmm.speech.batches import map_batches
from tchmm.speech.engine import Engine, Listener
from tchmm.speech.result import Result, Sentence, decide, sentence_of
from tchmm.speech.robust import RobustEngine

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar
    from tchmm.speech.stream import Stream

type GrammarSource = str | os.PathLike[str] | Grammar


@dataclass(frozen=True)
class Summary:
    """What training found. The held-out figures are taken part-way through it, so they err low."""

    clips: int
    speakers: int | None
    held_out: str | None = None  # "speakers" or "clips"
    held_out_clips: int = 0
    held_out_accuracy: float | None = None  # percent
    confusions: tuple[tuple[str, str, int], ...] = ()  # said, heard, count


class Recognizer:
    """Recognises one of its `words` in a clip. It never changes, so any number of threads may share it.

    Get one from `tchmm.train` or `tchmm.load`. A clip is a path, or an array of samples with `sample_rate`.
    `alpha` widens or narrows the slots, and None turns them off. A result less confident than `threshold` has
    no word. "auto" is the model's own value of either.
    """

    def __init__(self, words: Sequence[str], engine: Engine, summary: Summary) -> None:
        self.words, self.engine, self.summary = tuple(words), engine, summary

    def __repr__(self) -> str:
        return f"<tchmm.Recognizer: {len(self.words)} words at {self.sample_rate} Hz>"

    @property
    def sample_rate(self) -> int:
        return self.engine.sample_rate

    @property
    def preset(self) -> str:
        return model_engines.preset_of(self.engine)

    @property
    def alpha(self) -> float | None:
        return self.engine.alpha

    @property
    def threshold(self) -> float:
        return self.engine.threshold

    def settings(self, alpha: float | str | None, threshold: float | str) -> tuple[float | None, float]:
        """α and the threshold, checked, with "auto" replaced by the model's own."""
        return (
            self.alpha if checks.is_auto(alpha) else checks.slot_width(alpha),
            self.threshold if checks.is_auto(threshold) else checks.real_number(threshold, "threshold", 0, 1),
        )

    def recognize(
        self,
        clip: Clip,
        sample_rate: float | None = None,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
    ) -> Result:
        settings = self.settings(alpha, threshold)
        return decide(self.engine, self.words, [read_clip(clip, sample_rate).at(self.sample_rate)], *settings)[0]

    def recognize_many(
        self,
        clips: Sequence[Clip],
        sample_rate: float | None = None,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
        n_jobs: int | None = 1,
    ) -> list[Result]:
        """The same results as `recognize` gives, but sooner. The first bad clip raises its error."""
        results = []
        for outcome in self.recognize_each(clips, sample_rate, alpha, threshold, n_jobs):
            if isinstance(outcome, TchmmError):
                raise outcome
            results.append(outcome)
        return results

    def recognize_each(
        self,
        clips: Sequence[Clip],
        sample_rate: float | None = None,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
        n_jobs: int | None = 1,
    ) -> Iterator[Result | TchmmError]:
        """Yield results as they come; a bad clip yields its error and costs no other."""
        width, least = self.settings(alpha, threshold)
        return map_batches(
            lambda batch: decide(self.engine, self.words, batch, width, least),
            clips,
            sample_rate,
            self.sample_rate,
            n_jobs,
        )

    def _searching(self, what: str) -> RobustEngine:
        if not isinstance(self.engine, RobustEngine):
            raise InputError(f'the "paper" preset knows isolated words only; for {what}, train with the default preset')
        return self.engine

    def grammar(self, source: GrammarSource) -> Grammar:
        """JSGF text or a file, compiled for this model's words. `transcribe` and `stream` take the result too."""
        from tchmm.hmm.grammar import Grammar, read_grammar

        if isinstance(source, Grammar) and source.vocabulary != self.words:
            raise InputError("the grammar was compiled for a model of other words; give its text or its file")
        return source if isinstance(source, Grammar) else read_grammar(source, self.words)

    def transcribe(
        self,
        clip: Clip,
        sample_rate: float | None = None,
        grammar: GrammarSource | None = None,
        *,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
    ) -> Sentence:
        """A list with a result for each word, with or without pauses between them. Other sound is passed over.

        grammar: JSGF text or a path. The list is then one of its sentences, with its `tags`, or empty.
        """
        samples = read_clip(clip, sample_rate).at(self.sample_rate)
        return self.sentences_in([samples], grammar, *self.settings(alpha, threshold))[0]

    def transcribe_each(
        self,
        clips: Sequence[Clip],
        sample_rate: float | None = None,
        grammar: GrammarSource | None = None,
        *,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
        n_jobs: int | None = 1,
    ) -> Iterator[Sentence | TchmmError]:
        """Yield sentences as they come; a bad clip yields its error and costs no other."""
        self._searching("sentences")
        settings = None if grammar is None else self.grammar(grammar), *self.settings(alpha, threshold)
        return map_batches(
            lambda batch: self.sentences_in(batch, *settings), clips, sample_rate, self.sample_rate, n_jobs
        )

    def sentences_in(
        self, clips: Sequence[Floats], grammar: GrammarSource | None, alpha: float | None, threshold: float
    ) -> list[Sentence]:
        """`transcribe` for mono samples at the model's rate."""
        engine, compiled = self._searching("sentences"), None if grammar is None else self.grammar(grammar)
        found = engine.transcribe(engine.prepare(clips), compiled, alpha)
        return [
            sentence_of(heard, self.words, compiled, len(clip) / self.sample_rate, threshold, count)
            for (heard, count), clip in zip(found, clips, strict=True)
        ]

    def stream(
        self,
        sample_rate: float,
        alpha: float | str | None = "auto",
        threshold: float | str = "auto",
        *,
        grammar: GrammarSource | None = None,
        anywhere: bool = False,
    ) -> Stream:
        """Find words in live or long audio, fed in chunks of any size.

        grammar: JSGF text or a path. Each result is then one of its sentences.
        anywhere: also inside running speech, with no pause before or after.
        """
        from tchmm.speech.stream import Stream

        width, least = self.settings(alpha, threshold)
        if anywhere not in (False, True):
            raise InputError(f"anywhere must be True or False, not {anywhere!r}")
        compiled = None if grammar is None else self.grammar(grammar)
        new_listener = self.listeners(width, compiled, bool(anywhere))
        return Stream(new_listener, self.words, compiled, (sample_rate, self.sample_rate), least)

    def listeners(self, alpha: float | None, grammar: Grammar | None, anywhere: bool) -> Callable[[], Listener]:
        """What a `Stream` starts its search with, and starts it again after a flush."""
        if anywhere or grammar:
            return partial(self._searching("a grammar or anywhere").listener, alpha, grammar, anywhere)
        return partial(self.engine.listener, alpha)

    def learn(
        self,
        clips: Sequence[Clip],
        words: Sequence[str | Sequence[str]],
        sample_rate: float | None = None,
        *,
        noise: Sequence[Clip] | None = None,
        unknown: Sequence[Clip] | None = None,
        seed: int = 0,
        n_jobs: int | None = 1,
        progress: Progress = no_progress,
    ) -> Recognizer:
        """A new recognizer that also knows these takes, of new words or of its own. It needs no earlier recordings.

        The arguments are those of `tchmm.train`. New words follow the model's own in `words`.
        """
        from tchmm.speech.training import grow

        return grow(self, clips, words, sample_rate, noise, unknown, seed, n_jobs, progress)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file. It replaces only a model, and if writing fails part-way, leaves that one whole."""
        model_file.write(path, model_engines.stored(self.words, self.engine, self.summary))


def load(path: str | os.PathLike[str]) -> Recognizer:
    """Read a model file. Raises `ModelFileError` if it is damaged, foreign or from a newer release."""
    with model_file.reading(path) as model:
        summary = Summary(**{**model.training, "confusions": tuple(map(tuple, model.training["confusions"]))})
        recognizer = Recognizer(model.words, model_engines.engine_of(model), summary)
        # A last guard against values that agree in shape but overflow.
        with np.errstate(over="raise", invalid="raise", divide="raise"):
            recognizer.recognize(np.sin(np.arange(2000.0) ** 1.5), recognizer.sample_rate)
        return recognizer
