"""Training recordings: read them all, bring them to one rate, and find each one's word."""

import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence, Set
from dataclasses import dataclass, replace
from itertools import islice
from numbers import Real

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats
from tchmm.audio.reading import Clip, rate_of
from tchmm.errors import InputError, TchmmError, raise_together
from tchmm.hmm.labels import as_label_list
from tchmm.parallel import Progress, map_threads, pieces
from tchmm.speech.engine import NARROW_RATE, WIDE_RATE
from tchmm.spelling import check_words, clean


@dataclass
class Take:
    name: str
    word: int  # the number of its text, which may be a sentence; -1 for speech to ignore
    features: Floats  # as the preset wants them
    clipped: Floats  # the same, of the take driven far past full scale
    span: slice | None  # the frames of speech; None if there is none
    fingerprint: tuple[int, int]
    clip: int  # the recording that it came from

    @property
    def speech(self) -> Floats:
        """Of band powers: those in the span."""
        return self.features[:, self.span]

    def parts(self, n_frames: int) -> list[Take]:
        """The same take, with its speech cut into spans of at most `n_frames`."""
        if self.span is None or self.span.stop - self.span.start <= n_frames:
            return [self] if self.span else []
        cuts = np.array_split(self.features[:, self.span], -(-(self.span.stop - self.span.start) // n_frames), axis=1)
        return [replace(self, features=cut, span=slice(0, cut.shape[1])) for cut in cuts]


def fingerprint(samples: Floats) -> tuple[int, int]:
    return len(samples), zlib.crc32(samples.data)


def normalised_words(words: Sequence[str]) -> list[str]:
    values = as_label_list(words, "words")
    if odd := [word for word in values if not isinstance(word, str | Real)]:
        raise InputError(f"a word must be a string, not {odd[0]!r}; write a phrase as one string")
    labels = [clean(str(word)) for word in values]
    if not all(labels):
        raise InputError("every clip needs a word; give speech that should be ignored as unknown=")
    check_words(labels)
    return labels


def read_texts(texts: Sequence[str | Sequence[str]]) -> list[tuple[str, ...]]:
    """The words of each clip. A string is one word or phrase, and a list of strings is a sentence."""
    if isinstance(texts, Iterable) and not isinstance(texts, str | bytes | Mapping | Set):
        checks.not_grouped(texts, "words")
        listed = np.asarray(texts).tolist() if hasattr(texts, "ndim") else texts
        texts = [tuple(text) if isinstance(text, list | np.ndarray) else text for text in listed]
    sentences = [text if isinstance(text, tuple) else (text,) for text in as_label_list(texts, "words")]
    if () in sentences:
        raise InputError(f"sentence {sentences.index(())} has no words; give speech that should be ignored as unknown=")
    words = iter(normalised_words([word for sentence in sentences for word in sentence]))
    return [tuple(islice(words, len(sentence))) for sentence in sentences]


def map_clips[Value](
    function: Callable[[int], Value], n_clips: int, n_jobs: int | None, progress: Progress, stage: str
) -> list[Value]:
    """`function` of each clip's index. Every clip is tried, and all that fail are named in one error."""

    def attempt(index: int) -> Value | TchmmError:
        try:
            return function(index)
        except TchmmError as error:
            return error

    done: list[Value | TchmmError] = []
    for piece in pieces(range(n_clips), 256):
        done += map_threads(attempt, piece, n_jobs)
        progress(stage, len(done), n_clips)
    raise_together([outcome for outcome in done if isinstance(outcome, TchmmError)])
    return [outcome for outcome in done if not isinstance(outcome, TchmmError)]


def model_rate(clips: Sequence[Clip], sample_rate: float | None) -> int:
    """8 kHz if most recordings hold no more than a telephone's band, else 16 kHz."""
    votes: Counter[int] = Counter()
    for clip in clips[:: len(clips) // 200 + 1]:
        try:
            votes[WIDE_RATE if rate_of(clip, sample_rate) > 12_000 else NARROW_RATE] += 1
        except TchmmError:
            continue  # reading names it, with all the others
    return NARROW_RATE if votes[NARROW_RATE] > votes[WIDE_RATE] else WIDE_RATE
