"""Cut a recording in which one word or phrase is said several times into its takes."""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.endpoints import LONGEST_GAP, N_BANDS, SHORTEST_PULSE, find_utterances, join_runs, low_level, runs
from tchmm.audio.spectra import frame_sizes, mel_analyser
from tchmm.speech.likeness import outline, word_gaps

PAUSES = (10, 15, LONGEST_GAP, 35, 50, 70, 100, 150)  # frames; each is tried as the longest inside a take
SHORTEST_TAKE = 12  # frames
LOUD_DB, LOUD_MARGIN = 11, 7  # below the peak; frames to either side, for a take's weaker ends
LOUD_SECONDS = 1.8  # three takes in noise need no less
# The widest `word_gaps` between takes: where the parts could be those of one saying, for two parts, and for more.
ALIKE_IN_DOUBT, ALIKE_TWICE, ALIKE_OFTEN = 0.28, 0.45, 0.58
MOST_COMPARED = 12  # recordings


class Parts(NamedTuple):
    slices: list[slice]  # of the samples, cut in the middle of the pauses
    outlines: list[Floats]
    doubt: float  # below 1, they sound like takes of one text


def _loud_parts(samples: Floats, rate: int) -> Ints:
    """Where noise or other talk fills the pauses, the takes still stand above it."""
    power = np.convolve(mel_analyser(rate, N_BANDS, 0.0).powers(samples).sum(axis=0), np.ones(5), "same")
    loud = runs(power > max(power.max() * 10 ** (-LOUD_DB / 10), 3 * low_level(power)))
    parts = join_runs(loud[loud[:, 1] - loud[:, 0] > SHORTEST_PULSE], LONGEST_GAP)
    widened: Ints = np.clip(parts + np.array([-LOUD_MARGIN, LOUD_MARGIN]), 0, len(power))
    return widened


def _groupings(samples: Floats, rate: int, n_words: int) -> list[Ints]:
    """Ways to join the utterances into two takes or more, the finest first."""
    utterances = find_utterances(samples, rate, PAUSES[0])
    ways = [join_runs(utterances, pause) for pause in PAUSES] if len(utterances) > 1 else []
    # A phrase has loud parts of its own.
    if n_words == 1 and len(samples) > LOUD_SECONDS * rate and len(loud := _loud_parts(samples, rate)) > 2:
        ways.append(loud)
    # A phrase with even pauses.
    if n_words > 1 and len(utterances) and not len(spoken := join_runs(utterances, LONGEST_GAP)) % n_words:
        ways.append(np.stack([spoken[::n_words, 0], spoken[n_words - 1 :: n_words, 1]], axis=1))
    distinct = {}
    for way in ways:
        lengths = way[:, 1] - way[:, 0]
        kept = way[lengths >= max(0.4 * np.median(lengths), SHORTEST_TAKE)]  # the others are breaths and knocks
        if len(kept) > 1:
            distinct[kept.tobytes()] = kept
    return sorted(distinct.values(), key=len, reverse=True)


def words_of(text: str) -> list[str]:
    return re.findall(r"[^\s_,-]+", text.casefold()) or [text]


def take_gaps(outlines: Sequence[Floats], lengths: Ints, pairs: Ints) -> Floats:
    """The `word_gaps` of pairs of takes, widened where their lengths differ by more than a change of pace."""
    stretch = np.abs(np.diff(np.log(lengths[pairs]))[:, 0])
    gaps: Floats = word_gaps(outlines, pairs)[0] + 0.25 * np.maximum(stretch - 0.3, 0)
    return gaps


def _unlikeness(outlines: list[Floats], spans: Ints) -> float:
    """Of neighbours, so that the two words of a repeated phrase do not pass for takes."""
    return float(take_gaps(outlines, spans[:, 1] - spans[:, 0], np.array(list(pairwise(range(len(spans)))))).mean())


def _allowed(spans: Ints, n_words: int) -> float:
    if np.median(spans[1:, 0] - spans[:-1, 1]) <= LONGEST_GAP:  # as between syllables
        return 0.0 if len(spans) <= max(n_words, 2) else ALIKE_IN_DOUBT if len(spans) == 3 else ALIKE_TWICE
    return ALIKE_IN_DOUBT if len(spans) <= n_words else ALIKE_TWICE if len(spans) == 2 else ALIKE_OFTEN


def find_parts(samples: Floats, rate: int, text: str = "") -> Parts | None:
    """The likeliest way to cut a recording into takes, if it has pauses at all.

    `text` is what each take says. It tells the pauses of a phrase, even of "bye bye", from those between takes.
    """
    words = words_of(text)
    ways = [way for way in _groupings(samples, rate, len(words)) if _allowed(way, len(words))]
    if len(set(words)) == 1 < len(words) and ways and not len(ways[0]) % len(words):
        ways = ways[1:]  # the finest parts are the phrase's own words
    if not ways:
        return None
    hop = frame_sizes(rate)[1]
    cuts = [list(pairwise([0, *((way[1:, 0] + way[:-1, 1] + 2) // 2 * hop).tolist(), len(samples)])) for way in ways]
    outline_of = cache(lambda first, stop: outline(samples[first:stop], rate))
    outlines = [[outline_of(*ends) for ends in way] for way in cuts]
    gaps = np.array(list(map(_unlikeness, outlines, ways, strict=True)))
    doubts = gaps / [_allowed(way, len(words)) for way in ways]
    good = (doubts < 1) & (gaps < 2 * gaps.min() + 0.08)
    best = int(good.argmax() if good.any() else doubts.argmin())
    return Parts([slice(*ends) for ends in cuts[best]], outlines[best], float(doubts[best]))


def cut_takes(samples: Floats, rate: int, text: str = "") -> list[slice]:
    """The samples of each take of one recording: a single slice of everything, unless its parts sound alike."""
    parts = find_parts(samples, rate, text)
    return parts.slices if parts and parts.doubt < 1 else [slice(0, len(samples))]


def _order_matters(recordings: Sequence[Parts]) -> bool:
    """Whether a part is nearer the one in its own place in another recording than the next, as in a phrase."""
    n_parts = len(recordings[0].slices)
    outlines = [points for parts in recordings[:MOST_COMPARED] for points in parts.outlines]
    own = np.arange(len(outlines))
    same = (own + n_parts) % len(own)
    shifted = same // n_parts * n_parts + (same + 1) % n_parts
    in_place, out_of_place = (
        word_gaps(outlines, np.stack([own, other], axis=1))[0].mean() for other in (same, shifted)
    )
    return bool(out_of_place > 1.2 * in_place + 0.07)


def are_takes(recordings: Sequence[Parts]) -> list[bool]:
    """For recordings of one text, whether each one's parts are takes. Together they tell more surely than alone."""
    limits = {}
    for n_parts in {len(parts.slices) for parts in recordings}:
        peers = [parts for parts in recordings if len(parts.slices) == n_parts]
        usual = np.median([parts.doubt for parts in peers])
        limits[n_parts] = 1 if len(peers) == 1 else 0 if _order_matters(peers) else 2 if usual < 1.2 else 1
    return [parts.doubt < limits[len(parts.slices)] for parts in recordings]
