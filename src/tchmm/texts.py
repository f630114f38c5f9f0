"""The bytes of a file that people typed, as text."""

import math
import re

from tchmm.errors import FileError, LimitError
from tchmm.outputs import Place, as_path

_ENCODINGS = ["utf_8", "utf_16", "utf_32", "cp1252"]  # any bytes pass for the last, so it must come last
# What other scripts, and damaged UTF-8, turn into when they are read as Windows-1252.
_GARBLED = re.compile(r"[À-ÿ]{4}|(?<![\w])[À-ÿ]{2,}(?!\w)|[ÂÃ][\xa0-¿]|[¡-³¹-¿ƒ‚][À-ÿ¡-¿ƒ‚]{2}")


def as_text(content: bytes) -> str | None:
    """None unless it is in UTF-8, UTF-16 or Windows-1252."""
    from charset_normalizer import from_bytes

    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf, preemptive_behaviour=False)
    reading = min(readings, key=lambda reading: reading.encoding == "cp1252", default=None)
    if reading is None or (reading.encoding == "cp1252" and _GARBLED.search(str(reading))):
        return None
    return str(reading).removeprefix("\ufeff")


def read_content(path: Place, most_bytes: int, kind: str) -> bytes:
    try:
        with as_path(path).open("rb") as file:
            content = file.read(most_bytes + 1)
    except OSError as error:
        raise FileError(f"cannot read {path}: {error.strerror}") from None
    if len(content) > most_bytes:
        raise LimitError(f"{path} is larger than {most_bytes:,} bytes, the limit for {kind}")
    return content


def plain_text(content: bytes, path: Place) -> str:
    text = as_text(content)
    if text is None or "\0" in text or text.startswith(("{\\rtf", "%PDF")):
        raise FileError(f"{path} is not plain text in UTF-8, UTF-16 or Windows-1252; save it as plain text in UTF-8")
    return text
