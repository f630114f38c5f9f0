"""Words and speakers from the names of recordings."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from tchmm.corpus.entries import Entry
from tchmm.corpus.escaping import unescape
from tchmm.errors import refuse
from tchmm.spelling import clean

# Public corpora put NO or nohash between the speaker and the take, which leaves no doubt about either.
_MARKED_TAKE = re.compile(r"(.+)_(?:NO|nohash)_\d+")
_TAKE = re.compile(r"(.+?)[_ -](?:take[_ -]?)?\d+", re.IGNORECASE)
_RECORDER_NAME = re.compile(r"(new|take|rec|record|recording|sample|clip|audio|voice|memo|track|file|[\d_ -])*")
_TIMESTAMP = re.compile(r"(?<!\d)20\d\d[-_.]?[01]\d[-_.]?[0-3]\d[-_ T]+(at )?\d\d?[-_.:]?\d\d")
_SEPARATORS = re.compile(r"[_ -]+")


def flat_entry(file: Path) -> Entry | None:
    """Read WORD_SPEAKER_TAKE. None if the name has another form or more than one reading."""
    stem = clean(file.stem)
    marked = _MARKED_TAKE.fullmatch(stem)
    fields = [clean(field) for field in (marked[1] if marked else stem.rpartition("_")[0]).split("_")]
    if len(fields) != 2 or not all(fields) or _TIMESTAMP.search(stem):
        return None
    return Entry(file, fields[0], fields[1])


def flat_entries(files: Sequence[Path]) -> list[Entry]:
    """Read a folder of WORD_SPEAKER_TAKE names."""
    entries = {file: flat_entry(file) for file in files}
    refuse(
        "these names are not WORD_SPEAKER_TAKE, or can be read in more than one way",
        (file for file, entry in entries.items() if entry is None),
        "Use exactly two underscores ('light on_anna_1.wav'), put each word's recordings in a folder named after it "
        "and give the folder above those, or list the recordings in a CSV file.",
    )
    return [entry for entry in entries.values() if entry]


def with_named_speakers(entries: Sequence[Entry]) -> list[Entry]:
    """Fill in missing speakers from the file names in word folders, where those names really tell of people."""
    known, guessed = [], []
    for entry in entries:
        stem = _unescaped_stem(entry.file)
        if entry.speaker:
            known.append(entry)
        elif marked := _MARKED_TAKE.fullmatch(stem):
            known.append(entry._replace(speaker=_without_word(marked[1], entry.word)))
        else:
            guessed.append(entry._replace(speaker=_guess_speaker(stem, entry.word)))
    if not _speakers_recur(known + guessed):
        guessed = [entry._replace(speaker=None) for entry in guessed]
    return known + guessed


def take_prefix(word: str, speaker: str | None) -> str:
    """What goes before a take's number in a word's folder, so that exactly this speaker is read from it."""
    if speaker is None:
        return "take_"
    could_mislead = "_" in speaker or _without_word(speaker, word) != speaker
    return f"{word}_{speaker}_NO_" if could_mislead else f"{speaker}_NO_"


def _unescaped_stem(file: Path) -> str:
    return clean(unescape(file.stem))


def _guess_speaker(stem: str, word: str) -> str | None:
    numbered = _TAKE.fullmatch(stem)
    if not numbered or _TIMESTAMP.search(stem):
        return None
    speaker = _without_word(numbered[1], word)
    if speaker and not speaker.isdecimal() and _RECORDER_NAME.fullmatch(speaker.casefold()):
        return None
    return speaker


def _without_word(name: str, word: str) -> str | None:
    """What is left of `name` without the word at its start or its end."""
    spelled = "[_ -]*".join(map(re.escape, _SEPARATORS.split(word)))
    return clean(re.sub(rf"^{spelled}([_ -]+|$)|[_ -]+{spelled}$", "", name, count=1, flags=re.IGNORECASE)) or None


def _speakers_recur(entries: Sequence[Entry]) -> bool:
    """People say several words (or one word several times). A name tied to one word or one take is something else."""
    several_words = len({entry.word for entry in entries}) > 1
    said = defaultdict(set)
    for entry in entries:
        said[entry.speaker].add(entry.word if several_words else entry.file.name)
    return 2 * sum(len(said[entry.speaker]) > 1 for entry in entries) >= len(entries)
