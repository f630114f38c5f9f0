"""List the recordings of a corpus with their words and speakers. The layouts are in docs/corpora.md."""

import os
import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

from tchmm.errors import CorpusError, FileError
from tchmm.experiments.corpus_csv import read_table
from tchmm.experiments.corpus_entries import NOISE, UNKNOWN, Entry, is_audio, is_unreadable, refuse
from tchmm.experiments.corpus_folders import Folder, find_parts, read_folder, refuse_wrapper, scan
from tchmm.spelling import spelling_key

_TEST_SHARE = 0.25
_NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # surrogates stand for undecodable bytes of a name
_LAYOUTS = "A corpus is a folder with a folder per word, a folder of WORD_SPEAKER_TAKE.wav files, or a CSV file."


@dataclass(frozen=True)
class Corpus:
    """Recordings, sorted by word and then by file. `words` and `speakers` have an item for each of `files`."""

    files: list[Path]
    words: list[str]
    speakers: list[str] | None  # None unless the speaker of every file is known
    unknown: list[Path] = field(default_factory=list)  # speech to ignore
    noise: list[Path] = field(default_factory=list)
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
    return Path(__file__).resolve().parent / "synthetic"


def read_corpus(path: str | os.PathLike[str], part: Literal["train", "test"]) -> Corpus:
    """The `part` of a corpus that is divided into train/ and test/, or the whole of any other."""
    with _file_errors(path):
        return _read_part(Path(path), _open(Path(path)), part)


def read_split(path: str | os.PathLike[str], seed: int = 0) -> tuple[Corpus, Corpus]:
    """Recordings to train on and to test on: train/ and test/, or else a seeded split with about a quarter to test.

    That split leaves every word in training and shares no speaker. Where speakers are unknown, or there is only one,
    it takes a quarter of each word's clips. Unknown speech and noise stay with training.
    """
    with _file_errors(path):
        parts = _open(Path(path))
        train = _read_part(Path(path), parts, "train")
        if "test" not in parts or parts["test"] is parts["train"]:
            return _split(train, random.Random(int(seed)))
        test = _read_part(Path(path), parts, "test")
    _check_words(train.words + test.words)
    return train, test


@contextmanager
def _file_errors(path: str | os.PathLike[str]) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FileError(f"cannot read {error.filename or path}: {error.strerror}") from error


def _open(path: Path) -> dict[str, Folder | Path]:
    """The folder or table of each part. An undivided corpus is both parts."""
    if not path.exists():
        raise CorpusError(f"{path} does not exist. {_LAYOUTS}")
    if not path.is_dir():
        if is_audio(path.name):
            raise CorpusError(f"{path} is a single recording. {_LAYOUTS}")
        return {"train": path, "test": path}
    root = scan(path)
    if parts := find_parts(root):
        return dict(parts)
    refuse_wrapper(root)
    return {"train": root, "test": root}


def _read_part(path: Path, parts: dict[str, Folder | Path], part: str) -> Corpus:
    if part not in parts:
        raise CorpusError(f"{path} is divided into parts but has no {part}/. Add it, or give the part's own folder.")
    source = parts[part]
    entries = read_folder(source) if isinstance(source, Folder) else read_table(source)
    entries.sort(key=lambda entry: (entry.word, entry.file.as_posix()))
    refuse(
        "these recordings are in formats that cannot be read",
        (entry.file for entry in entries if is_unreadable(entry.file.name)),
        "Convert them to WAV or FLAC, for example with: ffmpeg -i take.m4a take.wav",
    )
    spoken = [entry for entry in entries if entry.word not in (UNKNOWN, NOISE)]
    if not spoken:
        raise CorpusError(
            f"no recordings of words in {source.path if isinstance(source, Folder) else path}. {_LAYOUTS}"
        )
    words = [entry.word for entry in spoken]
    _check_words(words)
    return Corpus(
        files=[entry.file for entry in spoken],
        words=words,
        speakers=_speakers(spoken),
        unknown=[entry.file for entry in entries if entry.word == UNKNOWN],
        noise=[entry.file for entry in entries if entry.word == NOISE],
        synthetic=path.resolve().is_relative_to(synthetic_corpus_path()),
    )


def _check_words(words: Iterable[str]) -> None:
    vocabulary = sorted(set(words))
    refuse(
        "these words are blank, hold control characters or are not valid Unicode",
        (ascii(word) for word in vocabulary if not word or _NOT_TEXT.search(word)),
        "Rename them.",
    )
    spellings = defaultdict(list)
    for word in vocabulary:
        spellings[spelling_key(word)].append(repr(word))
    refuse(
        "these words differ only in case, letter width or a full stop",
        (" and ".join(alike) for alike in spellings.values() if len(alike) > 1),
        "Spell each word one way, or give different words different names.",
    )


def _speakers(entries: Sequence[Entry]) -> list[str] | None:
    """Anna and anna are one person, who must not end up on both sides of a split."""
    spellings: dict[str, str] = {}
    speakers = [spellings.setdefault(entry.speaker.lower(), entry.speaker) for entry in entries if entry.speaker]
    return speakers if len(speakers) == len(entries) else None


def _split(corpus: Corpus, rng: random.Random) -> tuple[Corpus, Corpus]:
    if corpus.speakers and len(set(corpus.speakers)) > 1:
        held_out = _hold_out_speakers(corpus.words, corpus.speakers, rng)
        cause = "every speaker is the only one to say some word"
    else:
        held_out = _hold_out_clips(corpus.words, rng)
        cause = "every word has only one recording"
    if not held_out:
        raise CorpusError(
            f"nothing can be held out to test on: {cause}. Record more, or make train/ and test/ folders."
        )
    train = corpus.subset(i for i in range(len(corpus.files)) if i not in held_out)
    return train, replace(corpus.subset(sorted(held_out)), unknown=[], noise=[])


def _hold_out_speakers(words: Sequence[str], speakers: Sequence[str], rng: random.Random) -> set[int]:
    groups = _indices_by_label(speakers)
    rng.shuffle(groups)
    # Someone who recorded most of the corpus is held out only if nobody else can be.
    groups.sort(key=lambda clips: 2 * len(clips) > len(words))
    in_training = Counter(words)
    held_out: set[int] = set()
    for clips in groups:
        said = Counter(words[i] for i in clips)
        nears_share = len(held_out) + len(clips) / 2 <= _TEST_SHARE * len(words)
        if (nears_share or not held_out) and all(in_training[word] > count for word, count in said.items()):
            in_training.subtract(said)
            held_out.update(clips)
    return held_out


def _hold_out_clips(words: Sequence[str], rng: random.Random) -> set[int]:
    groups = [clips for clips in _indices_by_label(words) if len(clips) > 1]
    return {i for clips in groups for i in rng.sample(clips, max(1, round(_TEST_SHARE * len(clips))))}


def _indices_by_label(labels: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for i, name in enumerate(labels):
        groups[name].append(i)
    return list(groups.values())
