"""Reports as tables for people, and as JSON, CSV or Audacity labels for programs."""

import csv
import io
import json
import math
import os
import re
import unicodedata
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, TextIO

from tchmm.corpus.formula_guard import guard
from tchmm.experiments.records import Record

# Control characters, line separators, overrides of the writing direction, and the surrogates of undecodable names.
_UNPRINTABLE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    """`text` on one line, with an escape in place of each character that could disturb a terminal."""
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def format_table(header: Sequence[str], rows: Iterable[Sequence[str]], align: str | None = None) -> str:
    """Aligned columns, with no final newline. `align` has an l or r for each; by default only the first is left."""
    lines = [[printable(cell) for cell in row] for row in (header, *rows)]
    widths = [max(map(_width, column)) for column in zip(*lines, strict=True)]
    sides = align or "l".ljust(len(header), "r")
    return "\n".join(
        "  ".join(_pad(*column) for column in zip(line, widths, sides, strict=True)).rstrip() for line in lines
    )


def write_json(records: Iterable[Record], stream: TextIO) -> None:
    """One array, written as the records come."""
    empty = True
    for record in records:
        _emit(("[\n" if empty else ",\n") + _json(record), stream)
        empty = False
    _emit("[]\n" if empty else "\n]\n", stream)


def write_json_lines(records: Iterable[Record], stream: TextIO) -> None:
    """One object a line, flushed as it comes."""
    for record in records:
        _emit(_json(record) + "\n", stream)


def write_csv(records: Iterable[Record], stream: TextIO, fields: Sequence[str]) -> None:
    """A header, then the `fields` of each record, flushed as it comes. What JSON calls null is an empty cell."""
    _emit(_csv_line(fields), stream)
    for record in records:
        _emit(_csv_line(record.get(field) for field in fields), stream)


def write_audacity_labels(records: Iterable[Record], stream: TextIO) -> None:
    """A label track of each record's start, end (both in seconds) and word."""
    for record in records:
        _emit(f"{record['start']:.6f}\t{record['end']:.6f}\t{printable(record['word'] or '')}\n", stream)


def _width(text: str) -> int:
    """The terminal columns that `text` takes."""
    return sum(2 if unicodedata.east_asian_width(letter) in "WF" else 1 for letter in text if not _joins(letter))


def _joins(letter: str) -> bool:
    # The range is the vowels and final consonants of decomposed Hangul.
    return unicodedata.category(letter) in ("Mn", "Me", "Cf") or "\u1160" <= letter <= "\u11ff"


def _pad(cell: str, width: int, side: str) -> str:
    padding = " " * (width - _width(cell))
    return cell + padding if side == "l" else padding + cell


def _emit(text: str, stream: TextIO) -> None:
    # A surrogate from an undecodable file name becomes \udcXX, which is also its escape in JSON.
    stream.write(text.encode(errors="backslashreplace").decode())
    stream.flush()


def _plain(value: Any) -> Any:
    """`value` in the types of strict JSON."""
    if hasattr(value, "tolist"):  # NumPy's scalars and arrays
        value = value.tolist()
    if isinstance(value, float) and not math.isfinite(value):
        return None
    if isinstance(value, Mapping):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _json(value: Any) -> str:
    return json.dumps(_plain(value), ensure_ascii=False, allow_nan=False)


def _csv_line(values: Iterable[Any]) -> str:
    line = io.StringIO()
    csv.writer(line).writerow(_csv_cell(_plain(value)) for value in values)
    # The writer quotes a carriage return only while its own line ending has one; the stream supplies the platform's.
    return line.getvalue().removesuffix("\r\n") + "\n"


def _csv_cell(value: Any) -> str:
    if value is None:
        return ""
    return guard(value) if isinstance(value, str) else _json(value)
