"""Which utterances make up each take, where one text is said many times.

Pauses alone cannot tell: those inside a phrase may be as long as those between takes. So a few guesses each put forward
their most typical take, and the one that matches the most speech wins.
"""

from typing import NamedTuple

import numpy as np

from tchmm import limits
from tchmm.arrays import Floats, Ints
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.speech.cutting import PAUSES, take_gaps, words_of
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.likeness import outline
from tchmm.speech.utterances import with_margins

Group = tuple[int, int]  # the first utterance of a take, and the one after its last
WORD_PAUSE, PHRASE_PAUSE = 60, 150  # frames: the longest inside a take
SPARE_PARTS = 2  # utterances in a take, beyond one for each word
# In `take_gaps`: what is no take; an exemplar's own gap, at the most; and where there is no other speech.
UNLIKE, UNMATCHED, ALONE = 0.75, 0.65, 0.45
STRAY = 0.5  # no take either, if the others lie within half of it, as those of one voice do
PAUSE_COST, SPARE_COST = 0.1, 0.1  # for each second inside a take, and each spare part
# Two halves are takes themselves if their gap is within the slack of that between takes, or of this if it is less.
REPEAT_GAP, REPEAT_SLACK = 0.45, 0.15
MOST_COMPARED = 6  # takes of one guess


class _Cover(NamedTuple):
    worth: float
    takes: tuple[Group, ...]


def longest_take(n_words: int) -> int:
    """In frames, for slow speech: three seconds, and one for each word."""
    return round(min(3 + n_words, limits.TAKE_SECONDS) / HOP_SECONDS)


def _at_pauses(pauses: Ints, longest: int) -> list[Group]:
    stops = [*(np.flatnonzero(pauses > longest) + 1).tolist(), len(pauses) + 1]
    return list(zip([0, *stops], stops, strict=False))


class _Candidates:
    """Every run of utterances that could be a take."""

    def __init__(self, samples: Floats, spans: Ints, n_words: int) -> None:
        self._n_utterances, pauses = len(spans), spans[1:, 0] - spans[:-1, 1]
        self.groups = [
            (first, stop)
            for stop in range(1, len(spans) + 1)
            for first in range(max(stop - n_words - SPARE_PARTS, 0), stop)
            if pauses[first : stop - 1].max(initial=0) <= (WORD_PAUSE if n_words == 1 else PHRASE_PAUSE)
            and spans[stop - 1, 1] - spans[first, 0] <= longest_take(n_words)
        ]
        self._firsts, self._stops = np.array(self.groups, np.intp).reshape(-1, 2).T
        extents = np.stack([spans[self._firsts, 0], spans[self._stops - 1, 1]], axis=1)
        times = (with_margins(extent, spans, len(samples) / WIDE_RATE) for extent in extents)
        self._outlines = [outline(samples[int(a * WIDE_RATE) : int(b * WIDE_RATE)], WIDE_RATE) for a, b in times]
        self._spoken = np.array([np.diff(spans[first:stop]).sum() for first, stop in self.groups])
        paused = (np.diff(extents)[:, 0] - self._spoken) * HOP_SECONDS
        self._costs = PAUSE_COST * paused + SPARE_COST * np.maximum(self._stops - self._firsts - n_words, 0)

    def _gaps(self, exemplar: int, others: list[int]) -> Floats:
        return take_gaps(self._outlines, self._spoken, np.array([(exemplar, other) for other in others]))

    def _gap_of_halves(self, first: int, stop: int) -> float:
        pairs = [[self.groups.index(half) for half in ((first, cut), (cut, stop))] for cut in range(first + 1, stop)]
        return float(take_gaps(self._outlines, self._spoken, np.array(pairs)).min())

    def most_typical(self, guess: list[Group]) -> int | None:
        takes = [index for index, group in enumerate(self.groups) if group in guess]
        takes = takes[:: len(takes) // (MOST_COMPARED + 1) + 1]
        return min(takes, key=lambda take: self._gaps(take, takes).sum(), default=None)

    def cover(self, exemplar: int) -> _Cover:
        """The takes, none overlapping, in which the most speech is like `exemplar`."""
        gaps = self._gaps(exemplar, list(range(len(self.groups))))
        apart = (self._stops <= self._firsts[exemplar]) | (self._firsts >= self._stops[exemplar])
        gaps[~apart] = np.inf  # to match itself, or a part of itself, proves nothing
        gaps[exemplar] = gaps.min(initial=UNMATCHED) if apart.any() else ALONE
        worths = (UNLIKE - gaps - self._costs) * np.minimum(self._spoken, self._spoken[exemplar])
        best = [_Cover(0.0, ())]  # for the utterances before each
        for stop in range(1, self._n_utterances + 1):
            best.append(best[-1])
            for index in np.flatnonzero(self._stops == stop):
                before = best[self._firsts[index]]
                best[-1] = max(best[-1], _Cover(before.worth + worths[index], (*before.takes, self.groups[index])))
        worth, takes = best[-1]
        own_gaps = [gaps[self.groups.index(take)] for take in takes]
        usual = float(np.median(own_gaps or [REPEAT_GAP]))
        # Pairs of takes match each other as well as single ones do.
        halves = [self._gap_of_halves(*take) for take in takes if take[1] - take[0] > 1]
        doubled = 2 * len(halves) > len(takes) and np.median(halves) < min(usual, REPEAT_GAP) + REPEAT_SLACK
        alike = tuple(take for take, gap in zip(takes, own_gaps, strict=True) if gap < max(STRAY, 2 * usual))
        return _Cover(worth / 2 if doubled else worth, alike)


def group_takes(samples: Floats, spans: Ints, text: str) -> list[Group]:
    """The takes of `text` among the utterances at `spans`, in samples at 16 kHz. Other speech is in no group."""
    words, pauses = words_of(text), spans[1:, 0] - spans[:-1, 1]
    guesses = [_at_pauses(pauses, longest) for longest in PAUSES]
    if len(set(words)) == 1 < len(words):  # the halves of "bye bye" sound like takes, so only the pauses can tell
        for guess in (_at_pauses(pauses, longest) for longest in pauses[pauses <= WORD_PAUSE]):
            if all(stop - first == len(words) for first, stop in guess):
                return guess
    for size in range(2, len(words) + 1):  # a phrase with even pauses
        guesses.append([(first, first + size) for first in range(0, len(spans), size)])
    candidates = _Candidates(samples, spans, len(words))
    exemplars = {candidates.most_typical(guess) for guess in guesses}
    covers = [candidates.cover(exemplar) for exemplar in exemplars if exemplar is not None]
    return list(max(covers, default=_Cover(0.0, ())).takes)
