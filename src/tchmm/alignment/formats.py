"""Timed text as SRT, WebVTT, a Praat TextGrid, JSON and Audacity's labels. In each, text stays text."""

from __future__ import annotations

import html
import json
import re
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, NamedTuple

from tchmm.alignment.spans import Span
from tchmm.errors import InputError
from tchmm.outputs import Kind, Place, as_path

if TYPE_CHECKING:
    from tchmm.alignment.timeline import Timeline

# SRT has no escapes. An invisible word joiner breaks up what players would take for a tag, an entity or a time line.
_JOINER = "\u2060"
_OVERRIDE = r"\\(?=[A-Za-z])|\{(?=\\|[A-Za-z]:)"  # of SubStation and MicroDVD, which players honour in any format
_SRT_MARKUP = re.compile(rf"{_OVERRIDE}|<(?=\s*[A-Za-z/!][^>]*>)|&(?=#?\w+;)|--(?=>)")


def _subtitles(spans: list[Span], name: str, escape: Callable[[str], str]) -> str:
    import pysubs2

    subtitles = pysubs2.SSAFile()
    for span in spans:
        subtitles.append(pysubs2.SSAEvent(round(1000 * span.start), round(1000 * span.end), escape(span.text)))
    return subtitles.to_string(name, keep_ssa_tags=True)


def _srt(_: Timeline, spans: list[Span]) -> str:
    return _subtitles(spans, "srt", lambda text: _SRT_MARKUP.sub(rf"\g<0>{_JOINER}", text))


def _vtt(_: Timeline, spans: list[Span]) -> str:
    return _subtitles(spans, "vtt", lambda text: re.sub(_OVERRIDE, rf"\g<0>{_JOINER}", html.escape(text, quote=False)))


def _textgrid(timeline: Timeline, _: list[Span]) -> str:
    from praatio import textgrid

    grid = textgrid.Textgrid(0, timeline.seconds)
    for name, spans in (("lines", timeline.lines), ("words", timeline.words)):
        intervals = [(span.start, span.end, span.text) for span in spans]
        grid.addTier(textgrid.IntervalTier(name, intervals, 0, timeline.seconds))
    with TemporaryDirectory() as folder:  # praatio writes only to a path
        path = Path(folder, "draft.TextGrid")
        grid.save(str(path), "long_textgrid", includeBlankSpaces=True)
        return path.read_text(encoding="utf-8")


def _json(timeline: Timeline, _: list[Span]) -> str:
    content = {
        "seconds": timeline.seconds,
        "lines": [span._asdict() for span in timeline.lines],
        "words": [span._asdict() for span in timeline.words],
        "missing": [{"text": text, "line": line} for line, text in timeline.missing],
    }
    return json.dumps(content, ensure_ascii=False, indent=1) + "\n"


def _audacity(_: Timeline, spans: list[Span]) -> str:
    return "".join(f"{span.start:.6f}\t{span.end:.6f}\t{span.text}\n" for span in spans)


class Format(NamedTuple):
    suffix: str
    kind: Kind
    write: Callable[[Timeline, list[Span]], str]


_BOM = rb"(\xef\xbb\xbf)?"
FORMATS = {
    "srt": Format(".srt", Kind("SRT subtitles", _BOM + rb"\s*\d+\s+[\d:,.]+ *-->"), _srt),
    "vtt": Format(".vtt", Kind("WebVTT subtitles", _BOM + rb"WEBVTT"), _vtt),
    "textgrid": Format(
        ".TextGrid", Kind("a TextGrid", _BOM + rb'File type = "ooTextFile.{,20}"\s+.{,16}TextGrid'), _textgrid
    ),
    "json": Format(".json", Kind("an alignment in JSON", rb'\{\s*"seconds": [^,]+,\s*"lines"'), _json),
    "audacity": Format(".txt", Kind("Audacity's labels", rb"\d+\.\d{6}\t\d+\.\d{6}\t"), _audacity),
}


def format_of(path: Place) -> str:
    for name, known in FORMATS.items():
        if as_path(path).suffix.lower() == known.suffix.lower():
            return name
    suffixes = ", ".join(known.suffix for known in FORMATS.values())
    raise InputError(f"cannot tell the format of {path}; end its name in one of {suffixes}")
