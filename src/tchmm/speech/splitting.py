"""Cut a recording of any length into its takes, a minute or so at a time."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from tchmm import limits
from tchmm.arrays import Ints
from tchmm.audio.endpoints import LONGEST_GAP, join_runs
from tchmm.audio.sound import Audio
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.speech.cutting import words_of
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.grouping import group_takes, longest_take
from tchmm.speech.utterances import hear_utterances, with_margins

PIECE_SECONDS, AHEAD_SECONDS = (
    60,
    30,
)  # settled at a time; heard beyond that, so that the last piece has takes to compare
UNLIKE_THE_OTHERS = "does not sound like the other takes"
TOO_LONG = "goes on too long without a pause"


class Cut(NamedTuple):
    start: float  # seconds
    end: float
    audio: Audio
    fault: str | None  # why this speech is no take


def _stretches(audio: Audio, text: str | None) -> list[tuple[float, float, str | None]]:
    samples = audio.at(WIDE_RATE)
    heard = hear_utterances(samples)
    if not len(heard.spans):
        return []
    spans = heard.no_fainter_than(float(np.percentile(heard.levels, 90))).spans
    longest = limits.TAKE_SECONDS / HOP_SECONDS if text is None else longest_take(len(words_of(text)))

    def stretch(span: Ints, fault: str | None) -> tuple[float, float, str | None]:
        return *with_margins(span, spans, len(samples) / WIDE_RATE), TOO_LONG if span[1] - span[0] > longest else fault

    if text is None:
        return [stretch(span, None) for span in join_runs(spans, LONGEST_GAP)]
    groups = group_takes(samples, spans, text)
    takes = [stretch(np.array([spans[first, 0], spans[stop - 1, 1]]), None) for first, stop in groups]
    others = np.delete(spans, [index for group in groups for index in range(*group)], axis=0)
    return sorted(takes + [stretch(span, UNLIKE_THE_OTHERS) for span in others], key=lambda found: found[0])


def _cuts(audio: Audio, n_before: int, text: str | None) -> Iterator[Cut]:
    for start, end, fault in _stretches(audio, text):
        own = Audio(audio.samples[round(start * audio.rate) : round(end * audio.rate)], audio.rate)
        yield Cut(n_before / audio.rate + start, n_before / audio.rate + end, own, fault)


def split_takes(blocks: Iterable[Audio], text: str | None) -> Iterator[Cut]:
    """Each take of `text` at the recording's own rate, and each other stretch of speech with its fault.

    Without a text, all speech between pauses is a take.
    """
    held, n_held, n_before = [], 0, 0
    for samples, rate in blocks:
        held.append(samples)
        n_held += len(samples)
        while n_held > (heard := (PIECE_SECONDS + AHEAD_SECONDS) * rate):
            joined, settled = np.concatenate(held), n_before / rate + PIECE_SECONDS
            resume = settled
            for cut in _cuts(Audio(joined[:heard], rate), n_before, text):
                if cut.start < settled:
                    resume = max(resume, cut.end)
                    yield cut
            n_done = round(resume * rate) - n_before
            held, n_held, n_before = [joined[n_done:]], n_held - n_done, n_before + n_done
    if n_held:
        yield from _cuts(Audio(np.concatenate(held), rate), n_before, text)
