"""Clips that are stretches of a longer recording."""

import math
import threading
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tchmm import limits
from tchmm.arrays import Floats
from tchmm.audio.sound import Audio, check_length
from tchmm.audio.sound_files import opened
from tchmm.errors import InputError, TchmmError

Span = tuple[float, float]
OVERHANG_SECONDS = 0.1  # that a rounded end may lie past the recording's


class _Cutter:
    """Cuts all the spans of one recording in one pass, and keeps each until it is fetched.

    Of a span longer than `most_seconds` it keeps only a second more, which is enough to refuse it.
    """

    def __init__(self, path: Path, spans: list[Span], most_seconds: int) -> None:
        self._path, self._spans, self._most_seconds, self._lock = path, spans, most_seconds, threading.Lock()
        self._ready: dict[Span, Audio | TchmmError] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Cutter, (self._path, self._spans, self._most_seconds)

    def fetch(self, span: Span) -> Audio:
        with self._lock:
            if span not in self._ready:
                self._ready = self._cut()
            found = self._ready.pop(span)
        if isinstance(found, TchmmError):
            raise found
        return found

    def _cut(self) -> dict[Span, Audio | TchmmError]:
        parts: list[list[Floats]] = [[] for _ in self._spans]
        try:
            with opened(str(self._path), str(self._path)) as sound:
                starts, ends = np.round(np.array(self._spans).T * sound.rate)
                ends = np.minimum(ends, starts + (self._most_seconds + 1) * sound.rate)
                n_read = 0
                for block in sound.blocks:
                    for i in np.flatnonzero((starts < n_read + len(block)) & (ends > n_read)):
                        parts[i].append(block[max(int(starts[i]) - n_read, 0) : int(ends[i]) - n_read].copy())
                    if (n_read := n_read + len(block)) >= ends.max():
                        break
        except TchmmError as error:
            return dict.fromkeys(self._spans, error)

        def joined(start: float, end: float, blocks: list[Floats]) -> Audio | TchmmError:
            seconds = n_read / sound.rate
            if not blocks or (n_read < ends.max() and seconds + OVERHANG_SECONDS < end < math.inf):
                return _past_the_end(self._path, start, end, seconds)
            return Audio(np.concatenate(blocks), sound.rate)

        return {span: joined(*span, blocks) for span, blocks in zip(self._spans, parts, strict=True)}


def _name(path: Path, start: float, end: float) -> str:
    return f"{path} from {start:g} s" + (f" to {end:g} s" if end < math.inf else "")


def _past_the_end(path: Path, start: float, end: float, seconds: float) -> InputError:
    return InputError(
        f"{_name(path, start, end)} lies past the recording's end at {seconds:.2f} s; give start and end in seconds"
    )


@dataclass(frozen=True)
class Excerpt:
    """The recording at `path`, from `start` to `end` seconds. It serves wherever a clip does."""

    path: Path
    start: float
    end: float  # infinity is the recording's own
    _cutter: _Cutter = field(repr=False, compare=False)

    def __str__(self) -> str:
        return _name(self.path, self.start, self.end)

    def read(self) -> Audio:
        audio = self._cutter.fetch((self.start, self.end))
        check_length(len(audio.samples) / audio.rate, str(self))
        return audio

    def blocks(self) -> Iterator[Audio]:
        """Of any length: one that is longer than a clip comes a few seconds at a time."""
        if self.end - self.start <= limits.CLIP_SECONDS:
            yield self.read()
            return
        with opened(str(self.path), str(self.path)) as sound:
            first, stop, n_read = round(self.start * sound.rate), self.end * sound.rate, 0
            for block in sound.blocks:
                if len(part := block[max(first - n_read, 0) : round(min(stop - n_read, len(block)))]):
                    yield Audio(part, sound.rate)
                if (n_read := n_read + len(block)) >= stop:
                    return
        if n_read <= first or n_read / sound.rate + OVERHANG_SECONDS < self.end < math.inf:
            raise _past_the_end(self.path, self.start, self.end, n_read / sound.rate)

    def beginning(self, seconds: int) -> Audio:
        """All of it, or a little more than its first `seconds`, which may be longer than a clip."""
        span = self.start, self.end
        is_long = self.end - self.start > limits.CLIP_SECONDS
        return (_Cutter(self.path, [span], seconds) if is_long else self._cutter).fetch(span)


def excerpts_of(path: Path, spans: Iterable[Span]) -> dict[Span, Excerpt]:
    """Excerpts that share one pass through their recording, in whatever order they are read."""
    distinct = list(dict.fromkeys(spans))
    cutter = _Cutter(path, distinct, limits.CLIP_SECONDS)
    return {span: Excerpt(path, *span, cutter) for span in distinct}
