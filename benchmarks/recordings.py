"""The public recordings, for benchmarks."""

import os
import platform
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

import tchmm
from tchmm.audio.cepstra import Cepstra
from tchmm.audio.endpoints import find_endpoints
from tchmm.audio.noise import speech_power, word_span
from tchmm.audio.reading import read_clip
from tchmm.kernels import INSTRUCTION_SET
from tchmm.speech.paper import cepstra_of

RATE = 16000
TEST_NOISES, TUNING_NOISES = ("babble", "machine"), ("kitchen", "rain", "street", "tap")


class Part(NamedTuple):
    clips: list
    words: list
    speakers: list

    def where(self, keep):
        """The clips for which keep(index) is true."""
        return Part(*(column and [value for i, value in enumerate(column) if keep(i)] for column in self))

    def saying(self, word):
        return self.where(lambda i: self.words[i] == word)

    def __add__(self, other):
        return Part(*(mine + theirs for mine, theirs in zip(self, other, strict=True)))


def data_folder():
    place = Path(os.environ.get("TCHMM_DATA", ""))
    return place if (place / "arabic14").is_dir() else None


def read_part(path, part):
    corpus = tchmm.read_corpus(path, part)
    return Part([read_clip(file).samples for file in corpus.files], corpus.words, corpus.speakers)


def shuffled(part, rng):
    order = rng.permutation(len(part.clips))
    return Part(*([column[i] for i in order] for column in part))


class Recordings:
    """What a study trains and tests on. In `tuning`, a third of the training speakers are tested, in other noises."""

    def __init__(self, data, tuning):
        self.data, self.tuning, self.parts = data, tuning, cache(self._parts)
        self.noises = self.read_noises(TUNING_NOISES if tuning else TEST_NOISES)

    def read_noises(self, names):
        return {name: read_clip(self.data / "noise" / f"{name}.flac").samples for name in names}

    def _parts(self, name):
        """A name such as "arabic14.2" tunes on another third."""
        name, _, fold = name.partition(".")
        known = read_part(self.data / name, "train")
        if not self.tuning:
            return known, read_part(self.data / name, "test")
        held = set(sorted(set(known.speakers))[int(fold or 0) :: 3])
        return [known.where(lambda i, tested=tested: (known.speakers[i] in held) == tested) for tested in (False, True)]


def describe_machine():
    info = Path("/proc/cpuinfo")
    names = (
        [line.partition(":")[2].strip() for line in info.read_text().splitlines() if "model name" in line]
        if info.exists()
        else []
    )
    processor = next(iter(names), platform.machine())
    return f"{processor}, {os.cpu_count()} cores, {INSTRUCTION_SET} kernel, Python {platform.python_version()}"


def word_features(clips):
    """39 features over each clip's word, as in the paper's experiment."""
    return [cepstra_of(Cepstra(), clip, 16000, find_endpoints(clip, 16000)) for clip in clips]


def joined(clips, rng):
    """The clips end to end at one level, 0.3 to 2 s apart; each word's span in seconds; and that level as a power."""
    parts, spans, power = [], [], 0.002
    for clip in clips:
        parts.append(np.zeros(int(rng.uniform(0.3, 2) * 16000), np.float32))
        span, offset = word_span(clip, 16000), sum(map(len, parts))
        spans.append((offset + span.start, offset + span.stop))
        parts.append(clip * np.float32((power / speech_power(clip, 16000)) ** 0.5))
    return np.concatenate([*parts, np.zeros(16000, np.float32)]), np.array(spans) / 16000, power
