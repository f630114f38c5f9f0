"""What the pictures share: colours, and the text of titles."""

from collections.abc import Sequence

from tchmm.errors import InputError
from tchmm.experiments.records import Record

SLOT_COLOUR, PATH_COLOUR, PLAIN_COLOUR = "#1b9e77", "#0b3d91", "#d95f02"


def literal(words: object) -> str:
    """Users' text, which matplotlib must not take for mathematics."""
    return str(words).replace("$", r"\$")


def source_note(records: Sequence[Record]) -> str:
    """For a title. It also refuses an empty list."""
    if not records:
        raise InputError("there are no records to plot")
    return " (synthetic speech)" if records[0].get("synthetic") else ""
