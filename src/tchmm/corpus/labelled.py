"""Recordings that have their labels in a file beside them."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path

from tchmm.audio.excerpts import Span
from tchmm.corpus.entries import Entry, is_audio
from tchmm.corpus.labels import Label, holds_labels, is_label_file, read_labels
from tchmm.errors import CorpusError, FileError, refuse
from tchmm.spelling import clean, spelling_key


def _keys(recording: Path) -> set[str]:
    """Both `talk.txt` and `talk.wav.txt` go with `talk.wav`, in any case."""
    return {_key(recording.stem), _key(recording.name)}


def _key(name: str) -> str:
    return clean(name).casefold()


def _paired(recordings: Iterable[Path], files: Iterable[Path]) -> dict[Path, Path]:
    """The label file of each recording that has one. An empty file says that none of the words is there."""
    by_key, pairs = defaultdict(list), {}
    for file in files:
        by_key[_key(file.stem)].append(file)
    for recording in recordings:
        named = sorted(file for key in _keys(recording) for file in by_key[key])
        if len(own := list(filter(holds_labels, named))) > 1:
            raise CorpusError(f"the labels of {recording} could be in {' or '.join(map(str, own))}. Keep one there.")
        if own := own or [file for file in named if not file.stat().st_size]:
            pairs[recording] = own[0]
    return pairs


def _label_file(recording: Path) -> Path | None:
    if not recording.is_file():
        raise FileError(f"cannot read {recording}: there is no such file")
    return _paired([recording], (file for file in recording.parent.iterdir() if is_label_file(file.name))).get(
        recording
    )


def labels_beside(recording: Path) -> list[Label]:
    if (file := _label_file(recording)) is None:
        raise CorpusError(
            f"{recording} has no labels beside it: neither {recording.stem}.TextGrid, "
            f"nor {recording.stem}.txt with a start, an end and a word on each line"
        )
    return read_labels(file)


def _entries(recording: Path, file: Path) -> list[Entry]:
    labels, words = read_labels(file), dict[Span, str]()
    faults = []
    for (start, end), word, _ in labels:
        if start >= end:
            faults.append(f"{word!r} at {start:g} s marks a point, not a stretch")
        elif (other := words.setdefault((start, end), word)) != word:
            faults.append(f"{word!r} and {other!r} mark the same stretch at {start:g} s")
    refuse(f"{file} has labels that are no takes", faults, "Let one label span each word.")
    return [Entry(recording, word, speaker, span) for span, word, speaker in labels]


def labelled_entries(recordings: Sequence[Path], files: Iterable[Path]) -> list[Entry]:
    """An entry for each label of a folder's recordings. Empty if they have no labels."""
    pairs = _paired(recordings, files)
    entries = [entry for pair in pairs.items() for entry in _entries(*pair)]
    refuse(
        "these recordings have no labels, though others beside them have",
        (recording for recording in recordings if entries and recording not in pairs),
        "Give each a .txt or .TextGrid of its own name, or move it into _unknown/, into _noise/ or out of the corpus.",
    )
    return entries


def entries_of_pair(path: Path) -> list[Entry] | None:
    """Of one recording and its labels, given either. None if `path` is not one of such a pair."""
    if is_audio(path.name):
        return None if (file := _label_file(path)) is None else _entries(path, file)
    if not (is_label_file(path.name) and holds_labels(path)):
        return None
    beside = (file for file in sorted(path.parent.iterdir()) if is_audio(file.name))
    recordings = [file for file in beside if _key(path.stem) in _keys(file)]
    if len(recordings) == 1:
        return _entries(recordings[0], path)
    if recordings:
        raise CorpusError(f"{path} could label {' or '.join(map(str, recordings))}. Give the recording instead.")
    raise CorpusError(f"{path} has no recording of the same name beside it, such as {path.stem}.wav.")


def refuse_labels_in_words(word: str, recordings: Sequence[Path], files: Iterable[Path]) -> None:
    """A folder of labelled recordings, such as one for each speaker, must not pass for a word."""
    for file in _paired(recordings, files).values():
        try:
            said = {spelling_key(label.word) for label in read_labels(file)}
        except CorpusError:
            return  # a stray file
        # A phrase's words, and the numbers that Audacity gives to sounds, contradict nothing.
        if len({text for text in said if text not in spelling_key(word) and not text[-1].isdecimal()}) > 1:
            raise CorpusError(
                f"the words could come from the name of {file.parent} or from the labels in {file}. "
                "Put labelled recordings directly in the corpus's folder, or move the labels out."
            )
