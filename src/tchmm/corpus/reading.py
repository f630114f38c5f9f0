"""List the recordings of a corpus with their words and speakers. The layouts are in docs/corpora.md."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tchmm import checks
from tchmm.audio.excerpts import Excerpt, Span, excerpts_of
from tchmm.corpus.entries import NOISE, UNKNOWN, Entry, is_audio
from tchmm.corpus.folders import Folder, find_parts, read_folder, refuse_wrapper, scan
from tchmm.corpus.labelled import entries_of_pair
from tchmm.corpus.listening import as_heard
from tchmm.corpus.tables import read_table
from tchmm.errors import CorpusError, FileError
from tchmm.spelling import check_words, spelling_key

_Source = Folder | list[Entry]
_LAYOUTS = (
    "A corpus is a folder with a folder per word, a folder of WORD_SPEAKER_TAKE.wav files, a CSV file, "
    "or recordings with Audacity labels or TextGrids of the same name."
)


@dataclass(frozen=True)
class Corpus:
    """Recordings, sorted by word and then by file. `words` and `speakers` have an item for each of `files`.

    A label, or a table's row with a start or an end, gives an `Excerpt`, which serves as a clip wherever a path does.
    """

    files: list[Path | Excerpt]
    words: list[str]
    speakers: list[str] | None  # None unless the speaker of every file is known
    unknown: list[Path | Excerpt] = field(default_factory=list)  # speech to ignore
    noise: list[Path | Excerpt] = field(default_factory=list)
    synthetic: bool = False

    def subset(self, indices: Iterable[int]) -> "Corpus":
        """The recordings at `indices`, with the same unknown speech and noise."""
        chosen = list(indices)
        return replace(
            self,
            files=[self.files[i] for i in chosen],
            words=[self.words[i] for i in chosen],
            speakers=None if self.speakers is None else [self.speakers[i] for i in chosen],
        )


def synthetic_corpus_path() -> Path:
    """The small corpus of synthetic voices that ships with the package."""
    return Path(__file__).resolve().parents[1] / "experiments" / "synthetic"


def read_corpus(path: str | os.PathLike[str], part: Literal["train", "test"]) -> Corpus:
    """The `part` of a corpus that is divided into train and test, or the whole of any other.

    Names can be read in several ways, so a few takes of a corpus in folders are heard to see which is meant.
    """
    checks.one_of(part, "part", ("train", "test"))
    with _file_errors(path):
        return _read_part(Path(path), _open(Path(path)), part)


def read_parts(path: str | os.PathLike[str]) -> tuple[Corpus, Corpus | None]:
    """The training part, and the test part if the corpus has one of its own."""
    with _file_errors(path):
        parts = _open(Path(path))
        train = _read_part(Path(path), parts, "train")
        if "test" not in parts or parts["test"] is parts["train"]:
            return train, None
        test = _read_part(Path(path), parts, "test")
    check_words(train.words + test.words)
    return train, test


@contextmanager
def _file_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _open(path: Path) -> dict[str, _Source]:
    """The folder or rows of each part. An undivided corpus is both parts."""
    if not path.exists():
        raise CorpusError(f"{path} does not exist. {_LAYOUTS}")
    if not path.is_dir():
        if (labelled := entries_of_pair(path)) is not None:
            return {"train": labelled, "test": labelled}
        if is_audio(path.name):
            raise CorpusError(f"{path} is a single recording. {_LAYOUTS}")
        listed = read_table(path)
        return {part: entries for name, entries in listed.items() for part in ([name] if name else ["train", "test"])}
    root = scan(path)
    if parts := find_parts(root):
        return dict(parts)
    refuse_wrapper(root)
    return {"train": root, "test": root}


def _read_part(path: Path, parts: dict[str, _Source], part: str) -> Corpus:
    if part not in parts:
        if path.is_dir():
            raise CorpusError(
                f"{path} is divided into parts but has no {part}/. Add it, or give the part's own folder."
            )
        raise CorpusError(f"no row of {path} has the split {part!r}. Add some, or delete that column.")
    source, synthetic = parts[part], path.resolve().is_relative_to(synthetic_corpus_path())
    if isinstance(source, Folder):
        path, entries = source.path, read_folder(source)
        is_labelled = any(entry.span for entry in entries)
        entries = entries if synthetic or is_labelled else as_heard(entries, path)
    else:
        entries = source
    entries = sorted(entries, key=lambda entry: (entry.word, entry.file.as_posix(), entry.span or ()))
    clips = _clips(entries)
    spoken = [entry for entry in entries if entry.word not in (UNKNOWN, NOISE)]
    if not spoken:
        raise CorpusError(f"no recordings of words in {path}. {_LAYOUTS}")
    words = [entry.word for entry in spoken]
    check_words(words)
    return Corpus(
        files=[clips[entry] for entry in spoken],
        words=words,
        speakers=_speakers(spoken),
        unknown=[clips[entry] for entry in entries if entry.word == UNKNOWN],
        noise=[clips[entry] for entry in entries if entry.word == NOISE],
        synthetic=synthetic,
    )


def _clips(entries: Sequence[Entry]) -> dict[Entry, Path | Excerpt]:
    spans: dict[Path, list[Span]] = defaultdict(list)
    for entry in entries:
        if entry.span:
            spans[entry.file].append(entry.span)
    excerpts = {file: excerpts_of(file, own) for file, own in spans.items()}
    return {entry: excerpts[entry.file][entry.span] if entry.span else entry.file for entry in entries}


def _speakers(entries: Sequence[Entry]) -> list[str] | None:
    """Anna and anna are one person, who must not end up on both sides of a split."""
    spellings: dict[str, str] = {}
    speakers = [spellings.setdefault(spelling_key(e.speaker), e.speaker) for e in entries if e.speaker]
    return speakers if len(speakers) == len(entries) else None
