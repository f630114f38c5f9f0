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
from tchmm.speech.likeness import Voice, band_powers, outline, voice_gaps, voice_of, word_gaps
from tchmm.spelling import clean

MOST_WORDS, MOST_NAMES, MOST_TAKES = 6, 6, 72  # heard of a corpus
MOST_PAIRS = 150  # of each kind
FEWEST_TAKES = 4
NOISY_DB = 24  # from the loudest frame down to the background
# In the units of `word_gaps`. They were set on small subsets of the public corpora's training parts.
ONE_WORD, SEVERAL_WORDS = 0.12, 0.28  # takes nearer than the first are one word; only past the second may they not be
CONFIRMED, SWAPPED, SURELY_SWAPPED = -0.17, 0.05, 0.17  # leads of the other reading of the names
ONE_VOICE = -0.27  # an excess that two people hardly reach
TWO_VOICES = 0.68  # a voice gap that one person hardly reaches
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
    powers = band_powers(samples, WIDE_RATE)
    voice = voice_of(samples, WIDE_RATE, powers, span)
    return _Heard(entry.word, _other_name(entry).casefold(), outline(powers[:, span]), voice)


class _Gaps(NamedTuple):
    """The means over one kind of pair."""

    word: float
    voice: float
    doubt: float  # about the standard error of the excess

    @property
    def excess(self) -> float:
        """High for two words in one voice, and low for one word in two voices."""
        return self.word - self.voice


def _gaps(heard: Sequence[_Heard], wanted: Bools) -> _Gaps | None:
    pairs = np.argwhere(np.triu(wanted, 1))
    if not len(pairs):
        return None
    pairs = np.random.default_rng(0).permutation(pairs)[:MOST_PAIRS]
    word = word_gaps([take.outline for take in heard], pairs)
    voice = voice_gaps([take.voice for take in heard], pairs)
    return _Gaps(float(word.mean()), float(voice.mean()), 0.15 / len(np.unique(pairs)) ** 0.5)


class _Verdict(Enum):
    AS_NAMED = auto()
    SWAPPED = auto()
    PERHAPS_SWAPPED = auto()
    SEVERAL_IN_ONE = auto()


def _is_noisy(heard: Sequence[_Heard]) -> bool:
    contrasts = [take.voice.level - np.logaddexp.reduce(take.voice.background) for take in heard]
    return bool(np.median(contrasts) < NOISY_DB / 10 * np.log(10))


def _exchange(by_word: _Gaps, by_name: _Gaps, flat: bool) -> _Verdict | None:
    """Which of the two labels goes with what is said, and which with the voice. None if that is not plain."""
    lead = by_word.excess - by_name.excess
    if lead < (CONFIRMED if flat else SWAPPED) or by_word.word < ONE_WORD:
        return _Verdict.AS_NAMED
    if lead < by_name.doubt + SWAPPED or by_word.word < 0.8 * by_name.word:
        return None
    are_people = by_word.voice < min(by_name.voice - 0.1, TWO_VOICES) and by_name.voice > 0.8 * TWO_VOICES
    sure = are_people and lead > by_name.doubt + SURELY_SWAPPED and by_word.word > by_name.word
    return _Verdict.SWAPPED if sure else _Verdict.PERHAPS_SWAPPED


def _names_are_words(by_word: _Gaps, by_both: _Gaps | None, caution: float) -> bool:
    """Another speaker changes the voice more than the word. A name that does the opposite is part of what is said."""
    differ = caution < 0 or by_word.word > (max(1.1 * by_both.word, ONE_WORD) if by_both else 1.5 * ONE_WORD)
    usual = by_both.excess if by_both else ONE_VOICE
    if by_both and by_word.word > 2 * max(by_both.word, ONE_WORD):  # takes that are near copies set too high a bar
        usual = min(usual, ONE_VOICE)
    return differ and by_word.excess > usual + caution * (by_both or by_word).doubt


def _takes_disagree(within: _Gaps, between: _Gaps, caution: float) -> bool:
    if within.excess > between.excess + 3 * within.doubt:  # they agree only in the voice
        return within.word > max(0.7 * between.word, 0.75 * SEVERAL_WORDS)
    return within.word > max(0.95 * between.word, SEVERAL_WORDS + (1 + max(caution, 0)) * within.doubt)


def _judge(heard: Sequence[_Heard], flat: bool) -> _Verdict:
    """Pairs of takes share a word alone (`by_word`), the other name alone (`by_name`), or both."""
    words, names = np.array([(take.word, take.name) for take in heard]).T
    same_word, same_name = words[:, None] == words, names[:, None] == names
    by_word, by_name = _gaps(heard, same_word & ~same_name), _gaps(heard, ~same_word & same_name)
    if by_word and by_name and (verdict := _exchange(by_word, by_name, flat)):
        return verdict
    # Standard errors that a fault must exceed. Folders that someone named for several words get the benefit of the
    # doubt. Flat names whose "speakers" each say one word, like light_on_1 and light_off_1, have to prove themselves.
    caution = ((0.5 if by_name else -1) if flat else 0.5 if same_word.all() else 2) + 2 * _is_noisy(heard)
    if by_word and _names_are_words(by_word, _gaps(heard, same_word & same_name), caution):
        return _Verdict.SEVERAL_IN_ONE
    within, between = _gaps(heard, same_word), _gaps(heard, ~same_word)
    if within and between and _takes_disagree(within, between, caution):
        return _Verdict.SEVERAL_IN_ONE
    return _Verdict.AS_NAMED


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
