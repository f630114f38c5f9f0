"""Check by ear what names cannot tell: whether the folders, or the first fields, really are the words."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from enum import Enum, auto
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Bools, Floats
from tchmm.audio.endpoints import PHRASE_PAUSE, find_endpoints
from tchmm.audio.reading import read_clip
from tchmm.corpus.entries import Entry, reserved
from tchmm.errors import CorpusError, TchmmError
from tchmm.speech.cutting import cut_takes
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.likeness import Voice, outline, voice_gaps, voice_of, word_gaps
from tchmm.spelling import clean

MOST_WORDS, MOST_NAMES, MOST_TAKES = 6, 6, 72  # heard of a corpus
MOST_PAIRS = 150  # of each kind
FEWEST_TAKES = 4
# In the units of `word_gaps` and `voice_gaps`. They were set on small subsets of the public corpora's training parts.
ANOTHER_WORD = 0.5  # a gap that takes of one word seldom pass
ANOTHER_PART = 0.6  # the same for their worst third, among any speakers
DEVIATION = 0.3  # of a gap, for one take
SWAPPED_LEAD = 0.15
APART = 0.88  # of the gap between words: takes that lie nearer each other make a vocabulary
ONE_VOICE, OTHER_PEOPLE = 0.4, 0.08  # the usual gap within a voice; what other people add to it at the least
_TAKE_NUMBER = re.compile(r"[\s_-]*\(?\d+\)?$")


class _Heard(NamedTuple):
    word: str
    name: str
    outline: Floats
    voice: Voice


def _other_name(entry: Entry) -> str:
    """What else the path says of a recording: its speaker, or its file's name without a take's number."""
    return entry.speaker or clean(_TAKE_NUMBER.sub("", entry.file.stem) or entry.file.stem)


def _sample(entries: Sequence[Entry]) -> list[Entry]:
    """A few takes of the commonest words, under the names that most words share."""
    cells: dict[str, dict[str, list[Entry]]] = defaultdict(lambda: defaultdict(list))
    for entry in entries:
        cells[entry.word][_other_name(entry).casefold()].append(entry)
    words = [word for word, _ in Counter(entry.word for entry in entries).most_common(MOST_WORDS)]
    shared, share = Counter(name for word in words for name in cells[word]), min(MOST_TAKES // len(words), 24)
    chosen: list[Entry] = []
    for word in words:
        each = max(share // min(len(cells[word]), MOST_NAMES), 2)
        ranked = (cells[word][name] for name in sorted(cells[word], key=lambda name: -shared[name]))
        chosen += islice((entry for cell in ranked for entry in cell[:: max(len(cell) // each, 1)][:each]), share)
    return chosen


def _hear(entry: Entry) -> _Heard | None:
    try:
        samples = read_clip(entry.file).at(WIDE_RATE)
    except TchmmError:
        return None  # whatever uses the corpus names it, with all the others
    samples = samples[cut_takes(samples, WIDE_RATE, entry.word)[0]]
    if (span := find_endpoints(samples, WIDE_RATE, PHRASE_PAUSE)) is None:
        return None
    voice = voice_of(samples, WIDE_RATE, span)
    return _Heard(entry.word, _other_name(entry).casefold(), outline(samples, WIDE_RATE), voice)


class _Gaps(NamedTuple):
    """The means over one kind of pair."""

    word: float
    part: float  # of the worst third
    voice: float
    doubt: float  # about their standard error


def _gaps(heard: Sequence[_Heard], wanted: Bools) -> _Gaps | None:
    pairs = np.argwhere(np.triu(wanted, 1))
    if not len(pairs):
        return None
    pairs = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]
    word, part = word_gaps([take.outline for take in heard], pairs).mean(axis=1).tolist()
    voice = float(voice_gaps([take.voice for take in heard], pairs).mean())
    return _Gaps(word, part, voice, DEVIATION / len(np.unique(pairs)) ** 0.5)


class _Verdict(Enum):
    AS_NAMED = auto()
    SWAPPED = auto()
    PERHAPS_SWAPPED = auto()
    SEVERAL_IN_ONE = auto()


def _names_are_words(by_word: _Gaps, by_both: _Gaps | None, flat: bool) -> bool:
    """Another speaker changes the voice with the word. A name that changes only the word is part of what is said."""
    voice_change = by_word.voice - (by_both.voice if by_both else ONE_VOICE)
    if max(by_word.word, by_word.part - voice_change / 2) > ANOTHER_WORD + by_word.doubt:
        return True
    # No one made a folder for these words, and "on" and "off" differ by little: flat names get no benefit of the doubt.
    return flat and by_both is not None and by_word.part - by_both.part > max(2 * voice_change, 0) + by_both.doubt / 4


def _judge(heard: Sequence[_Heard], flat: bool) -> _Verdict:
    """Pairs of takes share a word alone (`by_word`), the other name alone (`by_name`), or both."""
    words, names = np.array([(take.word, take.name) for take in heard]).T
    same_word, same_name = words[:, None] == words, names[:, None] == names
    by_word, by_name = _gaps(heard, same_word & ~same_name), _gaps(heard, ~same_word & same_name)
    if by_word and by_name and by_word.word > ANOTHER_WORD and by_word.part > by_name.part + SWAPPED_LEAD:
        are_people = by_name.voice > by_word.voice + OTHER_PEOPLE
        plain = by_word.word > by_name.word + SWAPPED_LEAD + by_name.doubt / 2
        return _Verdict.SWAPPED if are_people and plain else _Verdict.PERHAPS_SWAPPED
    if by_word and by_name and not flat and by_word.part < by_name.part:
        return _Verdict.AS_NAMED
    within, between = _gaps(heard, same_word), _gaps(heard, ~same_word)
    # Noise and many voices widen all gaps, so it is only beside those between words that they tell.
    if not within or (between and not (flat and by_word) and (by_word or within).word < APART * between.word):
        return _Verdict.AS_NAMED
    if by_word:
        several = _names_are_words(by_word, _gaps(heard, same_word & same_name), flat)
    else:
        several = within.part > (ANOTHER_WORD if between else ANOTHER_PART) + within.doubt
    return _Verdict.SEVERAL_IN_ONE if several else _Verdict.AS_NAMED


def _some(labels: Iterable[str]) -> str:
    distinct = [repr(label) for label in dict.fromkeys(labels)]
    return ", ".join(distinct[:5] + ["..."] * (len(distinct) > 5))


def as_heard(entries: list[Entry], place: Path) -> list[Entry]:
    """The entries, with words and speakers exchanged if the sound leaves no doubt of it. A doubt is refused."""
    spoken = [entry for entry in entries if not reserved(entry.word)]
    heard = [take for take in map(_hear, _sample(spoken) if spoken else []) if take]
    flat = len({entry.file.parent for entry in spoken}) == 1
    verdict = _judge(heard, flat) if len(heard) >= FEWEST_TAKES else _Verdict.AS_NAMED
    if verdict is _Verdict.AS_NAMED:
        return entries
    names = [_other_name(entry) for entry in spoken]
    named = list(zip(spoken, names, strict=True))
    # A bare number may count prompts, and not be what is said.
    if verdict is _Verdict.SWAPPED and all(entry.speaker or not name.isdecimal() for entry, name in named):
        exchanged = [Entry(entry.file, reserved(name) or name, entry.word) for entry, name in named]
        return exchanged + [entry for entry in entries if reserved(entry.word)]
    if verdict is _Verdict.SEVERAL_IN_ONE:
        finding = "the takes of one such word sound like several words"
    else:
        finding = f"the takes sound as if the words were {_some(sorted(names))}"
    raise CorpusError(
        f"the names in {place} give the words {_some(entry.word for entry in spoken)}, but {finding}. "
        "If this is the top folder of a download, give the folder in it that holds the word folders. Otherwise put "
        "each word or phrase in a folder of its own (light on/anna_1.wav), or list the recordings in a CSV file with "
        "the header file,word,speaker, which is taken as it stands."
    )
