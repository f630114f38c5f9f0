"""False words: what a stream accepts in recordings that say none of the model's words."""

import os
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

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
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result
from tchmm.speech.stream import Stream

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

    def count(self, results: list[Result], name: str, stream_threshold: float) -> None:
        """What a stream accepts can move its later words, so a threshold is read from the nearest stream below it."""
        levels = np.array(self.thresholds)
        in_use = stream_threshold == self.threshold
        own = levels >= self.threshold if in_use else levels < self.threshold
        for result in results:
            self.counts += own & (levels <= result.confidence)
        if in_use:
            fields = ("start", "end", "word", "confidence")
            self._keep([{"file": name, **{field: getattr(r, field) for field in fields}} for r in results])

    def include(self, other: "FalseWords") -> None:
        self.seconds += other.seconds
        self.counts += other.counts
        self._keep(other.worst)

    def _keep(self, words: list[dict[str, Any]]) -> None:
        self.worst = sorted(self.worst + words, key=lambda word: -word["confidence"])[:N_WORST]

    def at(self, threshold: float) -> dict[str, Any]:
        count = int(self.counts[self.thresholds.index(threshold)])
        return {"false_words": count, **rate("false_words_per_hour", count, self.seconds / 3600)}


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
            yield self.source.read()
        elif isinstance(self.source, str | os.PathLike):
            yield from read_blocks(self.name, self.name)
        else:
            samples, hertz = to_mono(self.source, self.name), check_rate(self.sample_rate, self.name)
            yield from (Audio(samples[i : i + BLOCK_SAMPLES], hertz) for i in range(0, len(samples), BLOCK_SAMPLES))


def list_recordings(background: "Clip | Sequence[Clip]", sample_rate: float | None) -> list[Recording]:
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


def _listen(recognizer: Recognizer, recording: Recording, settings: Settings) -> list[FalseWords] | TchmmError:
    """The recording is decoded once, for two streams at each α: at the threshold in use, and at 0."""
    tallies = [FalseWords(threshold) for _, threshold in settings]
    try:
        streams: list[tuple[FalseWords, float, Stream]] = []
        for block in recording.blocks():
            if not streams:
                streams = [
                    (tally, least, recognizer.stream(block.rate, alpha, least))
                    for tally, (alpha, threshold) in zip(tallies, settings, strict=True)
                    for least in {0.0, threshold}
                ]
            for tally, least, stream in streams:
                tally.count(stream.feed(block.samples), recording.name, least)
            for tally in tallies:
                tally.seconds += len(block.samples) / block.rate
        for tally, least, stream in streams:
            tally.count(stream.flush(), recording.name, least)
    except TchmmError as error:
        return error
    return tallies


def count_false_words(
    recognizer: Recognizer, recordings: Sequence[Recording], settings: Settings, n_jobs: int | None, progress: Progress
) -> list[FalseWords]:
    """One for each setting. Each recording is a stream of its own, as in `tchmm spot`."""
    tasks = [partial(_listen, recognizer, recording, settings) for recording in recordings]
    done = run_tasks(tasks, n_jobs, progress, "listening")
    raise_together([outcome for outcome in done if isinstance(outcome, TchmmError)])
    totals = [FalseWords(threshold) for _, threshold in settings]
    for tallies in done:
        for total, tally in zip(totals, tallies, strict=True):
            total.include(tally)
    if not all(total.seconds for total in totals):
        raise InputError("the background recordings hold no samples; record them again")
    return totals
