"""The stretch of a recording that a table's row gives."""

import math
import re
from collections.abc import Mapping

from tchmm.audio.excerpts import Span

_SECONDS = "s|secs?|seconds|h{0,2}mm?ss|minsec"
_MILLISECONDS = "ms|msec|millis|milliseconds"
_OTHER_UNITS = "samples?|frames?|(?<!^t)mins?|minutes"  # tmin is a start
UNIT = rf"(?:time)?(?:in)?(?:{_SECONDS}|{_MILLISECONDS}|{_OTHER_UNITS})?"  # how a heading may end
_TIME = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+[.,]?\d*|[.,]\d+)(?:e[+-]?\d+)?) ?(s|sec|ms)?", re.IGNORECASE)


def is_time(cell: str) -> bool:
    return bool(_TIME.fullmatch(cell))


def seconds_of(cell: str, heading: str = "") -> float:
    if re.search(f"({_OTHER_UNITS})$", heading):
        raise ValueError(f"the column {heading!r} does not count seconds")
    if not (time := _TIME.fullmatch(cell)):
        raise ValueError(f"{cell!r} is not a time")
    hours, minutes, seconds = (float((part or "0").replace(",", ".")) for part in time.groups()[:3])
    in_milliseconds = re.search(f"({_MILLISECONDS})$", (time[4] or heading).lower())
    if in_milliseconds and re.fullmatch(r"[1-9]\d{0,2},\d{3}", time[3]):
        raise ValueError(f"the comma in {cell!r} could mark thousands or a fraction of milliseconds")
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
