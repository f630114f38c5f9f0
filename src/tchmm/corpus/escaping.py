"""Any word or speaker as a file's name on any system, and back: `on/off` is `on%2Foff`."""

import re
from urllib.parse import unquote

from tchmm.corpus.entries import PARTS, SYSTEM_FOLDERS

_UNSAFE = re.compile(r'[/\\:*?"<>|]|%(?=[0-9A-Fa-f]{2})|^[._]|\.$')
_DEVICE = re.compile(r"(con|prn|aux|nul|com\d|lpt\d)(\..*)?", re.IGNORECASE)  # no file has such a name on Windows


def escape(text: str) -> str:
    name = _UNSAFE.sub(lambda unsafe: f"%{ord(unsafe[0]):02X}", text)
    if name.casefold() in {*PARTS, *SYSTEM_FOLDERS} or _DEVICE.fullmatch(name):
        return "".join(f"%{byte:02X}" for byte in name[0].encode()) + name[1:]
    return name


def unescape(name: str) -> str:
    """Undo `escape`. A name that it cannot have made stays as it is."""
    return text if escape(text := unquote(name)) == name else name
