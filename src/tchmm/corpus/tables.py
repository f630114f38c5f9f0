"""A corpus listed in a CSV file of file, word and optional speaker, times and split."""

import csv
import io
import os
import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from tchmm.audio.excerpts import Span
from tchmm.corpus.entries import PARTS, Entry, is_audio, reserved
from tchmm.corpus.formula_guard import unguard
from tchmm.corpus.times import UNIT, span_of
from tchmm.errors import CorpusError, refuse
from tchmm.spelling import clean, spelling_key
from tchmm.texts import as_text

_DELIMITERS = ",;\t|"
_HEADINGS = {
    "file": re.compile(r"(audio|wav|sound)?(file|filename|filepath|path)s?|audio|wav|fname|recording|clip"),
    "word": re.compile(r"(word|label|command|keyword|phrase)s?|class|category|text|transcript|transcription|sentence"),
    "speaker": re.compile(r"(speaker|spk|talker|person|user|subject|participant|client|voice)(s|id|name)?"),
    "start": re.compile(rf"(start|begin|onset|from|tmin|tstart){UNIT}"),
    "end": re.compile(rf"(end|stop|finish|to|tmax|tend){UNIT}"),
    "offset": re.compile(rf"offset{UNIT}"),  # the end after an onset, and otherwise the start
    "duration": re.compile(rf"(duration|dur|length){UNIT}"),
    "split": re.compile(r"(data)?(split|set|subset)|part|partition"),
}
_PLAIN_COLUMNS = ("file", "word", "speaker")  # of a table without a header
_HEADER_REMEDY = "Start the table with the header file,word,speaker (speaker is optional) and save it as CSV UTF-8."


class _Layout(NamedTuple):
    first_line: int  # counted from 0
    delimiter: str
    columns: dict[str, int]
    width: int
    header: list[str] | None

    @property
    def headings(self) -> dict[str, str]:
        return {role: _plain(self.header[column]) for role, column in self.columns.items()} if self.header else {}


def _plain(heading: str) -> str:
    return re.sub(r"[\W_]", "", heading).casefold()


def _read_text(table: Path) -> str:
    if (text := as_text(table.read_bytes())) is None:
        raise CorpusError(f"{table} is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV UTF-8.")
    return text


def _parts_of(table: Path, layout: _Layout, rows: list[tuple[int, dict[str, str]]]) -> list[str | None]:
    """Each row's part, or None for all if the table is not divided."""
    cells = [spelling_key(clean(row.get("split", ""))) for _, row in rows]
    is_named = "split" in layout.headings.get("split", "")  # a column called "set" may mean anything
    if not any(cell in PARTS or (cell and is_named) for cell in cells):
        return [None] * len(rows)
    parts = [
        PARTS.get(cell or "train" * bool(reserved(row["word"]))) for cell, (_, row) in zip(cells, rows, strict=True)
    ]
    refuse(
        f"{table} has rows whose split is not train, test or validation",
        (f"line {line}: {row['split']!r}" for part, (line, row) in zip(parts, rows, strict=True) if not part),
        "Correct them, or delete that column.",
    )
    return parts


def read_table(table: Path) -> dict[str | None, list[Entry]]:
    """The recordings that `table` lists, each once, by their part: None unless it has a column for that."""
    lines = io.StringIO(_read_text(table), newline=None).readlines()
    layout = _find_layout(table, lines)
    rows = list(_records(table, lines, layout))
    listed: dict[tuple[Path, Span | None], tuple[Entry, str | None]] = {}
    missing, mistimed, conflicts, anonymous = [], [], [], []
    for (line, row), part in zip(rows, _parts_of(table, layout, rows), strict=True):
        if (file := _locate(table.parent, row["file"])) is None:
            missing.append(f"line {line}: {row['file']}")
            continue
        try:
            span = span_of(row, layout.headings)
        except ValueError as error:
            mistimed.append(f"line {line}: {error}")
            continue
        word = reserved(clean(row["word"])) or clean(row["word"])
        entry = Entry(file, word, clean(row.get("speaker", "")) or None, span)
        first, first_part = listed.setdefault((file, span), (entry, part))
        for old, new in ((first.word, word), (first.speaker, entry.speaker), (first_part, part)):
            if old != new:
                conflicts.append(f"line {line}: {row['file']} has both {old!r} and {new!r}")
        if not entry.speaker and not reserved(word):
            anonymous.append(f"line {line}: {row['file']}")
    refuse(
        f"{table} lists files that do not exist",
        missing,
        f"Correct or delete those rows. Paths start from {table.absolute().parent} and include the extension.",
    )
    refuse(f"{table} has times that cannot be used", mistimed, "Give start and end in seconds, as 1.25 or 0:01.25.")
    refuse(
        f"{table} gives one recording two words, speakers or splits",
        conflicts,
        "Keep one row for each file, or add the columns start and end, in seconds.",
    )
    if any(entry.speaker for entry, _ in listed.values()):
        refuse(f"{table} gives no speaker for some files", anonymous, "Fill them in, or delete the speaker column.")
    parts: dict[str | None, list[Entry]] = {}
    for entry, part in listed.values():
        parts.setdefault(part, []).append(entry)
    return parts or {None: []}


def _records(table: Path, lines: list[str], layout: _Layout) -> Iterator[tuple[int, dict[str, str]]]:
    """Each row's line number, and its cells by role."""
    # Strict, or an unclosed quote would swallow the rows after it.
    reader = csv.reader(lines[layout.first_line :], delimiter=layout.delimiter, skipinitialspace=True, strict=True)
    faults = []
    next_line = layout.first_line + 1
    try:
        for row in reader:
            line, next_line = next_line, layout.first_line + reader.line_num + 1
            cells = _trimmed(row)
            if not cells or cells == layout.header:
                continue
            cells += [""] * (layout.width - len(cells))
            record = {role: unguard(cells[column]) for role, column in layout.columns.items()}
            if len(cells) > layout.width:
                faults.append(f"line {line} has {len(cells)} cells, not {layout.width}")
            elif empty := [role for role in ("file", "word") if not clean(record[role])]:
                faults.append(f"line {line} has no {empty[0]}")
            elif any("\n" in cell for cell in record.values()):
                faults.append(f"line {line} has a line break inside a cell")
            else:
                yield line, record
    except csv.Error as error:
        faults.append(f"line {next_line} has a quotation mark that does not end its cell ({error})")
    refuse(
        f"{table} has rows that cannot be read",
        faults,
        f"Correct or delete them. A cell that holds {layout.delimiter!r} needs double quotes around it.",
    )


def _find_layout(table: Path, lines: list[str]) -> _Layout:
    """The table starts at the first line that is a header, or that names a recording. What is above is a title."""
    above: dict[str, list[str]] = {}
    for number, line in enumerate(lines):
        readings = {delimiter: _cells(line, delimiter) for delimiter in _DELIMITERS}
        for delimiter, cells in readings.items():
            if columns := _header_columns(table, cells):
                return _Layout(number, delimiter, columns, len(cells), cells)
        for delimiter, cells in readings.items():
            if len(cells) < 2 or not any(map(is_audio, cells)):
                continue
            # Under headings that are not understood, the columns could be in any order.
            if len(headings := above.get(delimiter, [])) > 1:
                raise CorpusError(f"{table}: no file and word columns among {headings}. {_HEADER_REMEDY}")
            if len(cells) > len(_PLAIN_COLUMNS) or not is_audio(cells[0]):
                raise CorpusError(f"{table}: line {number + 1} is not file, word and speaker. {_HEADER_REMEDY}")
            return _Layout(number, delimiter, {role: i for i, role in enumerate(_PLAIN_COLUMNS)}, 3, None)
        if any(is_audio(cell) for cells in readings.values() for cell in cells):
            raise CorpusError(f"{table}: line {number + 1} has a recording but no word. {_HEADER_REMEDY}")
        if all(readings.values()):
            above = readings
    raise CorpusError(f"{table} is not a table of recordings and words. {_HEADER_REMEDY}")


def _header_columns(table: Path, cells: list[str]) -> dict[str, int] | None:
    """The column of each role, if `cells` is a header. A role's own name wins over its synonyms."""
    names = list(map(_plain, cells))
    found = {
        role: [i for i, name in enumerate(names) if (name == role if role in names else synonyms.fullmatch(name))]
        for role, synonyms in _HEADINGS.items()
    }
    if not (found["file"] and found["word"]):
        return None
    for role, columns in found.items():
        # A duration matters only after a start.
        if len(columns) > 1 and (role != "duration" or ((found["start"] or found["offset"]) and not found["end"])):
            rivals = " or ".join(repr(cells[i]) for i in columns)
            raise CorpusError(f"{table}: the {role} could be in column {rivals}. Name exactly one column {role!r}.")
    return {role: columns[0] for role, columns in found.items() if columns}


def _cells(line: str, delimiter: str) -> list[str]:
    return _trimmed(next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True)))


def _trimmed(row: list[str]) -> list[str]:
    """The row without spaces around its cells or empty cells at its end."""
    cells = [cell.strip() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _locate(folder: Path, name: str) -> Path | None:
    """The file that a cell names, though the table was written on Windows or its accents were composed otherwise."""
    portable = name.replace("\\", "/")
    for spelling in (name, portable, unicodedata.normalize("NFC", portable), unicodedata.normalize("NFD", portable)):
        # Unlike Path.is_file, this does not raise for a name that is too long.
        if os.path.isfile(folder / spelling):  # noqa: PTH113
            # Resolved, so that a file has one spelling however the rows reach it.
            return (folder / spelling).parent.resolve() / Path(spelling).name
    return None
