"""What tables and pictures call the parts of a record."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]
NOTHING = "(nothing)"  # in place of a word


def condition_name(record: Record) -> str:
    return "clean" if record["noise"] is None else f"{record['noise']} {record['snr']:g} dB"


def time_heard(record: Record) -> str:
    hours = record["background_hours"]
    return f"{hours:.2f} h" if hours >= 0.1 else f"{3600 * hours:.1f} s"


def trellis_name(alpha: float | None, beam: float | None = None) -> str:
    names = [form.format(value) for form, value in (("α = {:g}", alpha), ("beam {:g}", beam)) if value is not None]
    return ", ".join(names) or "conventional"
