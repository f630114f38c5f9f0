"""List the recordings of a corpus with their words and speakers. The layouts are in docs/corpora.md."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Literal, overload

from tchmm import checks
from tchmm.audio.excerpts import Excerpt, Span, excerpts_of
from tchmm.corpus.entries import NOISE, UNKNOWN, Entry, is_audio
from tchmm.corpus.folders import Folder, find_parts, read_folder, refuse_wrapper, scan
from tchmm.corpus.labelled import entries_of_pair
from tchmm.corpus.listening import as_heard
from tchmm.corpus.tables import read_table
from tchmm.errors import CorpusError, FileError, InputError
from tchmm.outputs import Place, as_path
from tchmm.sentence_texts import refuse_as_phrases, refuse_unspaced, sentences_of
from tchmm.sentence_words import read_transcripts
from tchmm.spelling import check_words, spelling_key

_Part = Literal["train", "test"]
_Source = Folder | list[Entry]
_LAYOUTS = (
    "A corpus is a folder with a folder per word, a folder of WORD_SPEAKER_TAKE.wav files, a CSV file, "
    "or recordings with Audacity labels or TextGrids of the same name."
)


@dataclass(frozen=True)
class Corpus[Text: (str, list[str])]:  # a word or phrase, or a sentence
    """Recordings, sorted by word and then by file. `words` and `speakers` have an item for each of `files`.

    A label, or a table's row with a start or an end, gives an `Excerpt`, which serves as a clip wherever a path does.
    """

    files: list[Path | Excerpt]
    words: list[Text]
    speakers: list[str] | None  # None unless the speaker of every file is known
    unknown: list[Path | Excerpt] = field(default_factory=list)  # speech to ignore
    noise: list[Path | Excerpt] = field(default_factory=list)
    synthetic: bool = False

    def subset(self, indices: Iterable[int]) -> Corpus[Text]:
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


@overload
def read_corpus(
    path: Place, part: _Part, *, sentences: Literal[False] | None = None, known: Collection[str] = ()
) -> Corpus[str]: ...
@overload
def read_corpus(
    path: Place, part: _Part, *, sentences: Literal[True], known: Collection[str] = ()
) -> Corpus[list[str]]: ...
def read_corpus(path: Place, part: _Part, *, sentences: bool | None = None, known: Collection[str] = ()) -> Corpus[Any]:
    """The `part` of a corpus that is divided into train and test, or the whole of any other.

    sentences: True gives each text as a list of its words, without punctuation and with one spelling for each word.
        False takes each text as one word or phrase. So does None, but it refuses a training part of plain sentences.
    known: the words of a model that is to learn from the corpus. Sentences then follow its spelling.

    Names can be read in several ways, so a few takes of a corpus in folders are heard to see which is meant.
    """
    checks.one_of(part, "part", ("train", "test"))
    check_sentences_option(sentences)

    def are_sentences(texts: list[str]) -> bool:
        if sentences is None and part == "train":
            refuse_as_phrases(texts, known, path)
        return bool(sentences)

    with _reading(path) as place:
        return _read_part(place, _open(place), part, are_sentences, known)


def check_sentences_option(sentences: object) -> None:
    if sentences not in (None, False, True):
        raise InputError(f"sentences must be True, False or None, not {sentences!r}")


def read_test_part(path: Place, known: Collection[str], sentences: bool | None) -> Corpus[Any]:
    """For a model of the `known` words. With None, the texts are sentences if they plainly join those."""

    def are_sentences(texts: list[str]) -> bool:
        return sentences_of(known, texts) if sentences is None else sentences

    with _reading(path) as place:
        return _read_part(place, _open(place), "test", are_sentences, known)


def read_parts(path: Place) -> tuple[Corpus[str], Corpus[str] | None]:
    """Of words or phrases: the training part, and the test part if the corpus has one of its own."""
    with _reading(path) as place:
        parts = _open(place)
        train = _read_part(place, parts, "train")
        if "test" not in parts or parts["test"] is parts["train"]:
            return train, None
        test = _read_part(place, parts, "test")
    check_words(train.words + test.words)
    return train, test


@contextmanager
def _reading(path: Place) -> Iterator[Path]:
    try:
        yield as_path(path)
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


def _read_part(
    path: Path,
    parts: dict[str, _Source],
    part: str,
    are_sentences: Callable[[list[str]], bool] = lambda _: False,
    known: Collection[str] = (),
) -> Corpus[Any]:
    if part not in parts:
        if path.is_dir():
            raise CorpusError(
                f"{path} is divided into parts but has no {part}/. Add it, or give the part's own folder."
            )
        raise CorpusError(f"no row of {path} has the split {part!r}. Add some, or delete that column.")
    source, synthetic = parts[part], path.resolve().is_relative_to(synthetic_corpus_path())
    path, entries = (source.path, read_folder(source)) if isinstance(source, Folder) else (path, source)
    as_sentences = are_sentences([entry.word for entry in entries if entry.word not in (UNKNOWN, NOISE)])
    if isinstance(source, Folder) and not synthetic and not any(entry.span for entry in entries):
        entries = as_heard(entries, path)
    if as_sentences:
        entries = _with_plain_words(entries, known, path)
    entries = sorted(entries, key=lambda entry: (entry.word, entry.file.as_posix(), entry.span or ()))
    clips = _clips(entries)
    spoken = [entry for entry in entries if entry.word not in (UNKNOWN, NOISE)]
    if not spoken:
        raise CorpusError(f"no recordings of words in {path}. {_LAYOUTS}")
    words = [entry.word for entry in spoken]
    texts: list[Any] = [word.split() for word in words] if as_sentences else words
    check_words((word for text in texts for word in text) if as_sentences else words)
    return Corpus(
        files=[clips[entry] for entry in spoken],
        words=texts,
        speakers=_speakers(spoken),
        unknown=[clips[entry] for entry in entries if entry.word == UNKNOWN],
        noise=[clips[entry] for entry in entries if entry.word == NOISE],
        synthetic=synthetic,
    )


def _with_plain_words(entries: Sequence[Entry], known: Collection[str], place: Path) -> list[Entry]:
    texts = [entry.word for entry in entries if entry.word not in (UNKNOWN, NOISE)]
    sentences = read_transcripts(texts, known)
    refuse_unspaced([word for sentence in sentences for word in sentence], known, place)
    plain = dict(zip(texts, map(" ".join, sentences), strict=True))
    return [entry._replace(word=plain.get(entry.word, entry.word)) for entry in entries]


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
