"""False words: what a stream accepts in recordings that say none of the model's words."""

from __future__ import annotations

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tchmm.arrays import Ints
from tchmm.audio.channels import to_mono
from tchmm.audio.excerpts import Excerpt
from tchmm.audio.reading import Clip, as_clips, is_stored, name_of, rate_of, read_blocks
from tchmm.audio.sound import BLOCK_SAMPLES, Audio, check_rate
from tchmm.corpus.folders import scan
from tchmm.errors import InputError, TchmmError, raise_together
from tchmm.experiments.intervals import rate
from tchmm.experiments.sweep import run_tasks
from tchmm.parallel import Progress
from tchmm.speech.engine import Heard
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result
from tchmm.speech.stream import Stream

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar

THRESHOLDS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.95, 0.98, 0.99, 0.999)
N_WORST = 20
Settings = Sequence[tuple[float | None, float]]  # α and threshold


class FalseWords:
    """A count at each threshold, and the most confident at the one in use. It does not grow with the audio."""

    def __init__(self, threshold: float) -> None:
        self.threshold, self.thresholds = threshold, sorted({*THRESHOLDS, threshold})
        self.seconds = 0.0
        self.counts: Ints = np.zeros(len(self.thresholds), np.int64)
        self.worst: list[dict[str, Any]] = []

    def count(self, results: list[Result], name: str, threshold: float) -> None:
        self.counts[self.thresholds.index(threshold)] += len(results)
        if threshold == self.threshold:
            fields = ("start", "end", "word", "confidence")
            self._keep([{"file": name, **{field: getattr(r, field) for field in fields}} for r in results])

    def include(self, other: FalseWords) -> None:
        self.seconds += other.seconds
        self.counts += other.counts
        self._keep(other.worst)

    def _keep(self, words: list[dict[str, Any]]) -> None:
        self.worst = sorted(self.worst + words, key=lambda word: -word["confidence"])[:N_WORST]

    def at(self, threshold: float) -> dict[str, Any]:
        count = int(self.counts[self.thresholds.index(threshold)])
        return {"false_words": count, **rate("false_words_per_hour", count, self.seconds / 3600)}


class Search(NamedTuple):
    """What a stream listens for."""

    recognizer: Recognizer
    grammar: Grammar | None
    anywhere: bool


class _CountingStream(Stream):
    """One search for all thresholds.

    A stream at 0 would not do: it drops a sure reading that overlaps a doubtful one, which a higher threshold keeps.
    """

    def __init__(self, search: Search, alpha: float | None, rate: int, tally: FalseWords, name: str) -> None:
        model = search.recognizer
        listeners = model.listeners(alpha, search.grammar, search.anywhere)
        super().__init__(listeners, model.words, search.grammar, (rate, model.sample_rate), 0.0)
        self._tally, self._name, self._taken = tally, name, dict.fromkeys(tally.thresholds, -np.inf)

    def _accepted(self, sentences: list[Heard]) -> list[Result]:
        for threshold, until in self._taken.items():
            self._threshold, self._taken_until = threshold, until
            self._tally.count(super()._accepted(sentences), self._name, threshold)
            self._taken[threshold] = self._taken_until
        return []


class Recording(NamedTuple):
    name: str
    source: Clip
    sample_rate: float | None

    def check(self) -> None:
        is_pipe = isinstance(self.source, str) and Path(self.source).is_fifo()  # which can be opened only once
        if not is_pipe:
            rate_of(self.source, self.sample_rate)

    def blocks(self) -> Iterator[Audio]:
        if isinstance(self.source, Excerpt):
            yield from self.source.blocks()
        elif isinstance(self.source, str | os.PathLike):
            yield from read_blocks(self.name, self.name)
        else:
            samples, hertz = to_mono(self.source, self.name), check_rate(self.sample_rate, self.name)
            yield from (Audio(samples[i : i + BLOCK_SAMPLES], hertz) for i in range(0, len(samples), BLOCK_SAMPLES))


def list_recordings(background: Clip | Sequence[Clip], sample_rate: float | None) -> list[Recording]:
    """A folder stands for the recordings under it, and a file counts once. All that cannot be opened are named."""
    recordings: dict[object, Recording] = {}
    for index, item in enumerate(as_clips(background, "background", lone=True)):
        if not isinstance(item, str | os.PathLike):
            recordings[index] = Recording(
                name_of(item) if is_stored(item) else f"background {index}", item, sample_rate
            )
            continue
        name = name_of(item)
        files = [str(file) for file in scan(Path(name)).all_recordings()] if name and Path(name).is_dir() else [name]
        if not files:
            raise InputError(f"the background folder {name} holds no recordings; put some in, or name the files")
        for file in files:
            recordings.setdefault(file if "\0" in file else os.path.realpath(file), Recording(file, file, None))
    if not recordings:
        raise InputError("background is empty; give recordings in which none of the model's words is said")
    failures = []
    for recording in recordings.values():
        try:
            recording.check()
        except TchmmError as error:
            failures.append(error)
    raise_together(failures)
    return list(recordings.values())


def _listen(search: Search, recording: Recording, settings: Settings) -> list[FalseWords] | TchmmError:
    """The recording is decoded once, for a stream at each α."""
    tallies, streams = [FalseWords(threshold) for _, threshold in settings], list[Stream]()
    try:
        for block in recording.blocks():
            streams = streams or [
                _CountingStream(search, alpha, block.rate, tally, recording.name)
                for tally, (alpha, _) in zip(tallies, settings, strict=True)
            ]
            for tally, stream in zip(tallies, streams, strict=True):
                stream.feed(block.samples)
                tally.seconds += len(block.samples) / block.rate
        for stream in streams:
            stream.flush()
    except TchmmError as error:
        return error
    return tallies


def count_false_words(
    search: Search, recordings: Sequence[Recording], settings: Settings, n_jobs: int | None, progress: Progress
) -> list[FalseWords]:
    """One for each setting. Each recording is a stream of its own, as in `tchmm spot`."""
    tasks = [partial(_listen, search, recording, settings) for recording in recordings]
    done = run_tasks(tasks, n_jobs, progress, "listening")
    raise_together([outcome for outcome in done if isinstance(outcome, TchmmError)])
    totals = [FalseWords(threshold) for _, threshold in settings]
    for tallies in done:
        for total, tally in zip(totals, tallies, strict=True):
            total.include(tally)
    if not all(total.seconds for total in totals):
        raise InputError("the background recordings hold no samples; record them again")
    return totals
