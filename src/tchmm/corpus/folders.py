"""A corpus laid out in folders: its train and test parts, its word folders or its flat names."""

import os
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path

from tchmm.corpus.entries import PARTS, SYSTEM_FOLDERS, Entry, is_audio, may_be_original, reserved
from tchmm.corpus.escaping import unescape
from tchmm.corpus.labelled import labelled_entries, refuse_labels_in_words
from tchmm.corpus.labels import is_label_file
from tchmm.corpus.names import flat_entries, flat_entry, with_named_speakers
from tchmm.corpus.tables import read_table
from tchmm.errors import CorpusError, refuse
from tchmm.spelling import clean


@dataclass(frozen=True)
class Folder:
    """What a folder holds, without stray files."""

    path: Path
    recordings: list[Path] = field(default_factory=list)
    tables: list[Path] = field(default_factory=list)
    label_files: list[Path] = field(default_factory=list)  # by their extension
    children: list[Folder] = field(default_factory=list)

    @property
    def label(self) -> str:
        """The word or the speaker that its name stands for."""
        return clean(unescape(self.path.name))

    def all_recordings(self) -> Iterator[Path]:
        yield from self.recordings
        for child in self.children:
            yield from child.all_recordings()

    def is_empty(self) -> bool:
        return next(self.all_recordings(), None) is None

    def reserved_children(self) -> list[Folder]:
        return [child for child in self.children if reserved(child.path.name)]

    def other_children(self) -> list[Folder]:
        return [child for child in self.children if not reserved(child.path.name)]


def scan(path: Path, ancestors: frozenset[Path] = frozenset()) -> Folder:
    """List everything under `path`, in sorted order. Links are followed unless they lead in a circle."""
    folder = Folder(path)
    ancestors |= {path.resolve()}
    with os.scandir(path) as listing:
        items = sorted(listing, key=lambda item: item.name)
    for item in items:
        name = item.name.casefold()
        if name.startswith(".") or name in SYSTEM_FOLDERS:
            continue
        if item.is_dir():
            if (path / item.name).resolve() not in ancestors:
                folder.children.append(scan(path / item.name, ancestors))
        elif is_audio(name):
            folder.recordings.append(path / item.name)
        elif name.endswith((".csv", ".tsv")):
            folder.tables.append(path / item.name)
        elif is_label_file(name):
            folder.label_files.append(path / item.name)
    # The original of a converted recording may stay beside it.
    converted = {file.stem for file in folder.recordings if not may_be_original(file.name)}
    kept = [file for file in folder.recordings if not (may_be_original(file.name) and file.stem in converted)]
    return replace(folder, recordings=kept)


def find_parts(root: Folder) -> dict[str, Folder]:
    """The folders "train" and "test", as far as they exist. Empty if `root` is one undivided corpus."""
    named = [child for child in root.children if child.path.name.casefold() in PARTS]
    others = [child for child in root.other_children() if child.path.name.casefold() not in PARTS]
    if words := [child.path for child in others if not child.is_empty()]:
        if part := next(filter(_could_be_corpus, named), None):
            refuse(
                f"{part.path} could be a part of the corpus or a word, because of the folders beside it",
                words,
                "If it is a part, move these into train/ or out of the corpus (noise goes in _noise/). "
                "If it is a word, list the recordings in a CSV file.",
            )
        return {}
    parts: dict[str, Folder] = {}
    for child in named:
        role = PARTS[child.path.name.casefold()]
        if role != "validation" and parts.setdefault(role, child) is not child:
            raise CorpusError(f"both {parts[role].path} and {child.path} could be the {role} part. Merge them.")
    if parts:
        refuse(f"these recordings are in no part of {root.path}", root.recordings, "Move them into train/ or test/.")
    for role, part in parts.items():
        own = [table for table in root.tables if PARTS.get(table.stem.casefold()) == role]  # train.csv beside train/
        parts[role] = replace(part, tables=own + part.tables)
    if train := parts.get("train"):
        parts["train"] = replace(train, children=train.children + root.reserved_children())
    return parts


def refuse_wrapper(root: Folder) -> None:
    """An archive often unpacks into one more folder, which must not become the only word."""
    if len(root.children) == 1 and not root.recordings and _could_be_corpus(only := root.children[0]):
        raise CorpusError(
            f"{only.path} could be the corpus itself, or its only word. If it is the corpus, give that folder. "
            "If it is a word, put its recordings directly in it as SPEAKER_TAKE.wav, or list them in a CSV file."
        )


def read_folder(folder: Folder) -> list[Entry]:
    """The recordings of an undivided corpus, or of one part."""
    try:
        entries = _read_words(folder)
    except CorpusError as error:
        if folder.tables:
            raise CorpusError(f"{error}\nIf {folder.tables[0]} lists the recordings, give that file.") from None
        raise
    refuse(
        f"the words could come from the names in {folder.path} or from a table there",
        (table for table in folder.tables if _contradicts(table, {entry.word for entry in entries})),
        "Give the table itself as the corpus, or move it out of the folder.",
    )
    for child in folder.reserved_children():
        entries += [Entry(file, reserved(child.path.name) or "") for file in child.all_recordings()]
    return entries


def _read_words(folder: Folder) -> list[Entry]:
    words = folder.other_children()
    if all(word.is_empty() for word in words):
        return labelled_entries(folder.recordings, folder.label_files) or flat_entries(folder.recordings)
    refuse(
        "these recordings lie beside the word folders",
        folder.recordings,
        "Move each into its word's folder, into _unknown/ or _noise/, or out of the corpus.",
    )
    refuse(
        "these folders start with an underscore, but are neither _unknown nor _noise",
        (word.path for word in words if word.path.name.startswith("_")),
        "Rename them, or move them out of the corpus.",
    )
    refuse(
        "these word folders hold no recordings",
        (word.path for word in words if word.is_empty()),
        "Add recordings, or remove the folders.",
    )
    speakers = [speaker for word in words for speaker in word.children]
    refuse(
        "these folders lie deeper than WORD/SPEAKER/",
        (child.path for speaker in speakers for child in speaker.children if not child.is_empty()),
        "Give the folder that holds the word folders, or list the recordings in a CSV file.",
    )
    entries = []
    for word in words:
        name = word.label
        refuse_labels_in_words(name, word.recordings, word.label_files)
        entries += [Entry(file, name) for file in word.recordings]
        for speaker in word.children:
            entries += [Entry(file, name, speaker.label) for file in speaker.recordings]
    return with_named_speakers(entries)


def _could_be_corpus(folder: Folder) -> bool:
    """Whether `folder` holds word folders, or the flat names of several words other than its own name."""
    if not all(child.is_empty() for child in folder.children):
        return True
    entries = [entry for entry in map(flat_entry, folder.recordings) if entry]
    names = {name.casefold() for entry in entries for name in (entry.word, entry.speaker or "")}
    return len({entry.word for entry in entries}) > 1 and folder.label.casefold() not in names


def _contradicts(table: Path, words: set[str]) -> bool:
    """Whether `table` may hold the true labels, as beside a folder called clips/, and is not just a stray file."""
    try:
        return any(
            entry.word not in words and not reserved(entry.word)
            for part in read_table(table).values()
            for entry in part
        )
    except CorpusError, OSError:
        return len(words) == 1
