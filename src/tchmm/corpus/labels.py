"""Read Audacity labels and Praat TextGrids."""

import csv
import io
import re
from pathlib import Path
from typing import Any, NamedTuple

from tchmm import limits
from tchmm.audio.excerpts import Span
from tchmm.corpus.entries import reserved
from tchmm.corpus.times import is_time, seconds_of
from tchmm.errors import CorpusError, refuse
from tchmm.spelling import clean
from tchmm.texts import as_text, read_content

TEXTGRID = ".textgrid"
LABEL_SUFFIXES = (".txt", TEXTGRID)
_DELIMITERS = "\t; ,"  # a comma may also be a decimal one, so it comes last
_HAS_TIME = re.compile(r'(?:^|[\t;])[ "-]*\d+[.,:．]\d')
_WORD_TIER = re.compile(r"(?:(.+) - )?(?:word|label|command|keyword|phrase)s?", re.IGNORECASE)


class Label(NamedTuple):
    span: Span  # a point label ends where it starts
    word: str  # may be UNKNOWN or NOISE
    speaker: str | None = None


def is_label_file(name: str) -> bool:
    return name.lower().endswith(LABEL_SUFFIXES)


def _text_of(file: Path) -> str:
    if (text := as_text(read_content(file, limits.TEXT_BYTES, "labels"))) is None:
        raise CorpusError(f"{file} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    return io.StringIO(text, newline=None).read()


def _label(start: float, end: float, text: str) -> Label:
    return Label((start, end), reserved(clean(text)) or clean(text))


def _timed_cells(line: str) -> tuple[str, str, str] | None:
    """A start, an end and a text, if the line has them."""
    for delimiter in _DELIMITERS:
        cells = next(csv.reader([line[: csv.field_size_limit()]], delimiter=delimiter, skipinitialspace=True))
        cells = [cell.strip() for cell in cells]
        if len(cells) > 1 and is_time(cells[0]) and is_time(cells[1]):
            return cells[0], cells[1], delimiter.join(filter(None, cells[2:]))
    return None


def _audacity_labels(file: Path) -> list[Label]:
    labels: list[Label] = []
    faults = []
    for number, line in enumerate(_text_of(file).split("\n"), 1):
        line = line.strip().lstrip(_DELIMITERS)
        if not line or line.startswith("\\"):  # such a line has the frequencies of the label above
            continue
        if cells := _timed_cells(line):
            labels.append(label := _label(seconds_of(cells[0]), seconds_of(cells[1]), cells[2]))
            if not label.word:
                faults.append(f"line {number} has no word")
            elif label.span[1] < label.span[0]:
                faults.append(f"line {number} ends before it starts")
        elif labels or _HAS_TIME.search(line):  # other lines above the first label are a title
            faults.append(f"line {number} is not a start, an end and a word: {line[:60]!r}")
    refuse(f"{file} has labels that cannot be used", faults, "Correct or delete them. Times are seconds, as 1.25.")
    return labels


def _tier(parsed: dict[str, Any]) -> tuple[str, list[Label]]:
    """Its name, and the intervals or points that have a text."""
    labels = [_label(float(entry[0]), float(entry[-2]), entry[-1]) for entry in parsed["entries"]]
    spoken = [label for label in labels if label.word]
    # Praat fills a tier to its end with empty intervals, and praatio takes a file that breaks off for whole.
    if parsed["class"] == "IntervalTier" and spoken != labels and labels[-1].span[1] < parsed["xmax"] - 0.01:
        raise ValueError("the tier is cut short")
    return clean(parsed["name"]), spoken


def _textgrid_labels(file: Path) -> list[Label]:
    from praatio.utilities.errors import PraatioException
    from praatio.utilities.textgrid_io import parseTextgridStr

    lines = [line for line in _text_of(file).split("\n") if line.strip()]
    text = "\n".join([*lines[:2], "", *lines[2:], ""])  # praatio counts lines: the third alone is empty
    try:
        tiers = list(map(_tier, parseTextgridStr(text, includeEmptyIntervals=True)["tiers"]))
    except PraatioException, ValueError, LookupError, AttributeError, TypeError:
        raise CorpusError(f"{file} is damaged, or is no TextGrid as text. In Praat, use Save as text file.") from None
    if named := [(match[1], labels) for name, labels in tiers if (match := _WORD_TIER.fullmatch(name))]:
        return [label._replace(speaker=speaker) for speaker, labels in named for label in labels]
    if len(names := [repr(name) for name, labels in tiers if labels]) > 1:
        raise CorpusError(f"{file}: the words could be in the tier {' or '.join(names)}. Name their tier 'words'.")
    return [label for _, labels in tiers for label in labels]


def read_labels(file: Path) -> list[Label]:
    """In order of time, each once."""
    labels = _textgrid_labels(file) if file.suffix.lower() == TEXTGRID else _audacity_labels(file)
    return sorted(dict.fromkeys(labels), key=lambda label: label.span)


def holds_labels(file: Path) -> bool:
    """A `.txt` beside a recording may also be its transcript, or notes."""
    if file.suffix.lower() == TEXTGRID:
        return True
    with file.open("rb") as opened:
        head = opened.read(4096).replace(b"\0", b"")  # digits are then the same in every encoding
    return bool(re.search(rb'(?m)(?:^|\r)[^\w\n]*\d[\d.,:]*(?:[eE][+-]?\d+)?(?: ?s)?"?[\t;, ]+"?\d', head))
