"""What every corpus layout shares: the entry, the kinds of file, and the names with a meaning of their own."""

from pathlib import Path
from typing import NamedTuple

UNKNOWN = "_unknown"
NOISE = "_noise"
_RESERVED = {"unknown": UNKNOWN, "noise": NOISE, "background_noise": NOISE, "silence": NOISE}
PARTS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("test", "testing"), "test"),
    **dict.fromkeys(("validation", "valid", "val", "dev"), "validation"),
}
SYSTEM_FOLDERS = {"__macosx", "__pycache__", "$recycle.bin", "system volume information", "@eadir", "lost+found"}

_USUAL_SUFFIXES = (
    *(".wav", ".wave", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff", ".aifc"),
    *(".au", ".snd", ".caf", ".w64", ".rf64", ".bwf", ".sph", ".nist", ".voc"),
)
# What people convert to one of the above, and may then leave beside it.
_ORIGINAL_SUFFIXES = (
    *(".m4a", ".m4b", ".m4r", ".aac", ".wma", ".webm", ".weba", ".mka", ".amr", ".3gp", ".3gpp", ".3ga"),
    *(".ac3", ".ape", ".wv", ".spx", ".gsm", ".pcm", ".raw", ".mp4", ".mov", ".mkv"),
)


class Entry(NamedTuple):
    """One recording, or a stretch of it. Its word may be UNKNOWN or NOISE."""

    file: Path
    word: str
    speaker: str | None = None
    span: tuple[float, float] | None = None  # seconds


def is_audio(name: str) -> bool:
    return name.lower().endswith(_USUAL_SUFFIXES + _ORIGINAL_SUFFIXES)


def may_be_original(name: str) -> bool:
    return name.lower().endswith(_ORIGINAL_SUFFIXES)


def reserved(name: str) -> str | None:
    """UNKNOWN or NOISE if `name` is one of their spellings."""
    return _RESERVED.get(name.strip("_").casefold()) if name.startswith("_") else None
