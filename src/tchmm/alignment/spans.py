"""Stretches of text with their times: joining them, and cutting them to the length of a subtitle."""

from itertools import accumulate
from statistics import fmean
from typing import NamedTuple


class Span(NamedTuple):
    text: str
    start: float  # seconds
    end: float
    confidence: float | None  # None for a word that the model cannot spell, such as a number
    line: int  # of the transcript, from 0


def joined(words: list[Span]) -> Span:
    """Words of one line, as one span."""
    known = [word.confidence for word in words if word.confidence is not None]
    text = " ".join(word.text for word in words)
    return Span(text, words[0].start, words[-1].end, fmean(known) if known else None, words[0].line)


def cut_to_width(words: list[Span], width: int) -> list[Span]:
    """Halve a line until its parts fit: near the middle, and by preference at a pause or at punctuation."""
    lengths = list(accumulate(len(word.text) + 1 for word in words))
    if len(words) == 1 or lengths[-1] <= width + 1:
        return [joined(words)]

    def merit(cut: int) -> float:
        pause = min(words[cut].start - words[cut - 1].end, 1)
        return pause + 0.5 * (not words[cut - 1].text[-1].isalnum()) - 16 * (lengths[cut - 1] / lengths[-1] - 0.5) ** 2

    cut = max(range(1, len(words)), key=merit)
    return cut_to_width(words[:cut], width) + cut_to_width(words[cut:], width)
