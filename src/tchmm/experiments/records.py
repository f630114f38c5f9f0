"""What tables and pictures call the parts of a record."""

from collections.abc import Mapping
from typing import Any

Record = Mapping[str, Any]


def condition_name(record: Record) -> str:
    return "clean" if record["noise"] is None else f"{record['noise']} {record['snr']:g} dB"


def trellis_name(alpha: float | None) -> str:
    return "conventional" if alpha is None else f"α = {alpha:g}"
