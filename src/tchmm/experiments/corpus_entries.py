"""What every corpus layout shares: the entry, the kinds of file, labels and the form of an error."""

import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from tchmm.errors import CorpusError

UNKNOWN = "_unknown"
NOISE = "_noise"
_RESERVED = {"unknown": UNKNOWN, "noise": NOISE, "background_noise": NOISE, "silence": NOISE}

READABLE_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc"),
    *(".au", ".snd", ".caf", ".w64", ".rf64", ".bwf", ".sph", ".nist", ".voc"),
)
# Known so that they are refused, and not passed over like stray files.
UNREADABLE_SUFFIXES = (
    *(".m4a", ".m4b", ".m4r", ".aac", ".wma", ".webm", ".weba", ".mka", ".amr", ".3gp", ".3gpp", ".3ga"),
    *(".ac3", ".ape", ".wv", ".spx", ".gsm", ".pcm", ".raw", ".mp4", ".mov", ".mkv"),
)
_AUDIO_SUFFIXES = READABLE_SUFFIXES + UNREADABLE_SUFFIXES


class Entry(NamedTuple):
    """One recording. Its word may be UNKNOWN or NOISE."""

    file: Path
    word: str
    speaker: str | None = None


def is_audio(name: str) -> bool:
    return name.lower().endswith(_AUDIO_SUFFIXES)


def is_unreadable(name: str) -> bool:
    return name.lower().endswith(UNREADABLE_SUFFIXES)


def label(text: str) -> str:
    """A word or speaker in NFC: macOS spells accents in file names differently from a keyboard."""
    return unicodedata.normalize("NFC", text).strip()


def reserved(name: str) -> str | None:
    """UNKNOWN or NOISE if `name` is one of their spellings."""
    return _RESERVED.get(name.strip("_").casefold()) if name.startswith("_") else None


def refuse(problem: str, culprits: Iterable[object], remedy: str) -> None:
    """Raise one error that names all the culprits, if there are any. The remedy comes last, where it stays in view."""
    if lines := [f"  {culprit}" for culprit in culprits]:
        raise CorpusError("\n".join([f"{problem}:", *lines, remedy]))
