"""The one rule for when two labels are the same word."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable

from tchmm.errors import refuse

# Zero-width spaces, soft hyphens and marks of writing direction, which come along with pasted text.
_INVISIBLE = re.compile("[\u00ad\u061c\u180e\u200b\u200e\u200f\u202a-\u202e\u2060-\u2064\u2066-\u2069\ufeff]")
# Joiners belong to the spelling in Persian, Indic scripts and emoji, but not after a Latin letter or a space.
_IDLE_JOINER = re.compile("(?<![^\0-\u05ff])[\u200c\u200d]+")
NOT_TEXT = re.compile(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]")  # surrogates stand for undecodable bytes of a name


def clean(text: str) -> str:
    """A word or a speaker as it looks: in NFC, unlike macOS's file names, and with single, visible spaces."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _IDLE_JOINER.sub("", _INVISIBLE.sub("", text)))
    return " ".join(text.split())


def spelling_key(word: str) -> str:
    """The same for labels that differ only in case, in letter width, by a joiner or by a closing full stop."""
    return re.sub("[\u200c\u200d\ufe0e\ufe0f]", "", unicodedata.normalize("NFKC", word)).lower().removesuffix(".")


def check_words(words: Iterable[str]) -> None:
    """Refuse `clean` words that are no text, or may be one word typed in two ways."""
    vocabulary = sorted(set(words))
    refuse(
        "these words are blank, hold control characters or are not valid Unicode",
        (ascii(word) for word in vocabulary if not word or NOT_TEXT.search(word)),
        "Rename them.",
    )
    spellings = defaultdict(list)
    for word in vocabulary:
        spellings[spelling_key(word)].append(repr(word))
    refuse(
        "these words differ only in case, letter width, an invisible joiner or a full stop",
        (" and ".join(alike) for alike in spellings.values() if len(alike) > 1),
        "Spell each word one way, or give different words different names.",
    )
