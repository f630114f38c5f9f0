"""The stretch of a recording that a table's row gives."""

import math
import re
from collections.abc import Mapping

from tchmm.audio.excerpts import Span

UNIT = r"(?:time)?(?:in)?(?:s|secs?|seconds|ms|msec|millis|milliseconds|samples?|frames?)?"  # how a heading may end
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?(s|sec|ms)?", re.IGNORECASE)


def is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def seconds_of(cell: str, heading: str = "") -> float:
    if re.search(r"(sample|frame)s?$", heading):
        raise ValueError(f"the column {heading!r} does not count seconds")
    if not (time := _TIME.fullmatch(cell)):
        raise ValueError(f"{cell!r} is not a time")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in time.groups()[:3])
    in_milliseconds = re.search(r"(ms|msec|millis|milliseconds)$", (time[4] or heading).lower())
    return round((3600 * hours + 60 * minutes + seconds) / (1000 if in_milliseconds else 1), 6)


def span_of(row: Mapping[str, str], headings: Mapping[str, str]) -> Span | None:
    """In seconds; None for the whole recording. Raises ValueError with the cause."""

    def time(role: str) -> float | None:
        return seconds_of(row[role], headings[role]) if row.get(role) else None

    start_role = "start" if "start" in headings else "offset"
    end_role = "offset" if "offset" in headings and "start" in headings and "end" not in headings else "end"
    start, end = time(start_role), time(end_role)
    if start is not None and end is None and (duration := time("duration")) is not None:
        end = round(start + duration, 6)
    if not start and end is None:
        return None
    span = (start or 0.0, math.inf if end is None else end)
    if not span[0] < span[1]:
        raise ValueError(f"the end, {span[1]:g} s, is not after the start, {span[0]:g} s")
    return span
