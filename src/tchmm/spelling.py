"""When two labels are one word typed in two ways."""

import unicodedata


def spelling_key(word: str) -> str:
    """The same for labels that differ only in case, in letter width or by a closing full stop."""
    return unicodedata.normalize("NFKC", word).lower().removesuffix(".")
