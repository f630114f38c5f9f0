"""Add takes to a corpus of word folders, under names that read back as they were given."""

import io
import os
import re
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import soundfile

from tchmm.audio.sound import Audio
from tchmm.corpus.entries import NOISE, reserved
from tchmm.corpus.escaping import escape
from tchmm.corpus.folders import Folder, find_parts, scan
from tchmm.corpus.names import take_prefix
from tchmm.errors import CorpusError, FileError, InputError, LimitError
from tchmm.outputs import Kind, as_path, check_target, write_file
from tchmm.spelling import NOT_TEXT, check_words, clean, spelling_key

TAKE = Kind("a take", None)
NAME_BYTES = 240  # file systems allow 255, and a number and an extension follow


def _as_wav(audio: Audio) -> bytes:
    scale = 32768 / max(float(np.abs(audio.samples).max()), 1)  # decoders and float files pass full scale
    samples = np.minimum(np.round(audio.samples * scale), 32767).astype(np.int16)
    soundfile.write(content := io.BytesIO(), samples, audio.rate, format="WAV")
    return content.getvalue()


def _word_folders(path: Path) -> Folder:
    """Where the words of the corpus at `path` are trained from."""
    if not path.exists():
        return Folder(path)
    if not path.is_dir():
        raise FileError(f"{path} is a file; give a folder for the takes")
    root = scan(path)
    if parts := find_parts(root):
        root = parts.get("train") or Folder(path / "train")
    if root.recordings:
        raise CorpusError(
            f"{root.path} holds recordings itself, such as {root.recordings[0].name}, and word folders beside them "
            "would make it unreadable. Give a new folder, or one with a folder for each word."
        )
    return root


class TakeWriter:
    """Checks the names and the place at once, and makes a word's folder only with its first take.

    `words` has each word once, as the corpus already spells it.
    """

    def __init__(self, folder: str | os.PathLike[str], words: Sequence[str], speaker: str | None) -> None:
        self._speaker = None if speaker is None else clean(speaker)
        if self._speaker is not None and (not self._speaker or NOT_TEXT.search(self._speaker)):
            raise InputError(f"the speaker's name {speaker!a} is blank or holds control characters")
        given = list(dict.fromkeys(reserved(word) or word for word in map(clean, words)))
        check_words(given)
        if NOISE in given:
            raise InputError(f"{NOISE} holds whole recordings of the surroundings, not takes; copy yours into it")
        root = _word_folders(as_path(folder))
        self._root = root.path
        self._folders = {reserved(child.path.name) or child.label: child.path for child in root.children}
        spellings = {spelling_key(word): word for word in self._folders}
        self.words = [spellings.get(spelling_key(word), word) for word in given]
        for word in self.words:
            if max(len(os.fsencode(name)) for name in (self._folder(word).name, self._prefix(word))) > NAME_BYTES:
                raise LimitError(f"{word!r} or its speaker's name is too long for a file's name ({NAME_BYTES} bytes)")
        check_target(next(filter(Path.exists, (self._root, *self._root.absolute().parents))) / ".tchmm-take", TAKE)
        self._numbers: dict[str, int] = {}  # of each word's last take
        self._earlier: dict[tuple[str, int], list[Path]] = defaultdict(list)  # by word and size

    def _folder(self, word: str) -> Path:
        return self._folders.get(word) or self._root / (reserved(word) or escape(word))

    def _prefix(self, word: str) -> str:
        return "room_" if word == NOISE else escape(take_prefix(word, self._speaker))

    def _take_stock(self, word: str) -> None:
        files = scan(self._folder(word)).recordings
        numbered = re.compile(rf"{re.escape(self._prefix(word))}(\d{{1,6}})", re.IGNORECASE)
        self._numbers[word] = max((int(own[1]) for file in files if (own := numbered.fullmatch(file.stem))), default=0)
        for file in filter(Path.is_file, files):
            self._earlier[word, file.stat().st_size].append(file)

    def _new_file(self, word: str) -> Path:
        while True:
            self._numbers[word] += 1
            file = self._folder(word) / f"{self._prefix(word)}{self._numbers[word]:02}.wav"
            with suppress(FileExistsError):
                file.touch(exist_ok=False)
                return file

    def add(self, word: str, audio: Audio) -> Path | None:
        """The new file, or None if the word had this very take before. `word` may also be NOISE."""
        self._folder(word).mkdir(parents=True, exist_ok=True)
        if word not in self._numbers:
            self._take_stock(word)
        content = _as_wav(audio)
        if any(file.read_bytes() == content for file in self._earlier[word, len(content)]):
            return None
        file = self._new_file(word)
        try:
            write_file(file, TAKE, content)
        except BaseException:
            self.take_back(word, file)
            raise
        return file

    def take_back(self, word: str, file: Path) -> None:
        """Remove the last file that `add` gave for `word`, and its folder if that leaves it empty."""
        file.unlink(missing_ok=True)
        self._numbers[word] -= 1
        with suppress(OSError):
            file.parent.rmdir()
