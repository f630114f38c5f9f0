"""A text's words and lines in seconds, and the files that hold them."""

from itertools import groupby
from typing import NamedTuple

from tchmm import checks
from tchmm.alignment.formats import FORMATS, format_of
from tchmm.alignment.spans import Span, cut_to_width
from tchmm.outputs import Place, check_target, write_file


class Timeline(NamedTuple):
    lines: list[Span]  # those that were spoken
    words: list[Span]
    missing: list[tuple[int, str]]  # the number and text of each other line
    seconds: float  # of the recording

    def wrapped(self, width: int = 84) -> Timeline:
        """With lines of more than `width` characters cut between words, as subtitles need."""
        most = checks.whole_number(width, "width")
        lines = [list(words) for _, words in groupby(self.words, lambda word: word.line)]
        return self._replace(lines=[part for words in lines for part in cut_to_width(words, most)])

    def to_text(self, format: str, level: str = "lines") -> str:
        """As "srt", "vtt", "audacity", of "lines" or "words"; or as "textgrid" or "json", which hold both."""
        spans = self.lines if checks.one_of(level, "level", ("lines", "words")) == "lines" else self.words
        return FORMATS[checks.one_of(format, "format", FORMATS)].write(self, spans)

    def save(self, path: Place, level: str = "lines") -> None:
        """In the format that the name ends in: .srt, .vtt, .TextGrid, .json, or .txt for Audacity's labels."""
        name = format_of(path)
        write_file(path, FORMATS[name].kind, self.to_text(name, level).encode())

    @staticmethod
    def check_path(path: Place) -> None:
        """Fail as `save` would, but before the long work."""
        check_target(path, FORMATS[format_of(path)].kind)
