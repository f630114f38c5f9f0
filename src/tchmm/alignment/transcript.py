"""A text as people write it: to a model's tokens, and from their frames back to words and lines."""

from collections.abc import Callable, Iterable
from functools import cache
from typing import NamedTuple

from tchmm import limits
from tchmm.alignment.alphabet import Alphabet, Labels
from tchmm.alignment.result import Alignment
from tchmm.alignment.rough_times import frame_length
from tchmm.alignment.spans import Span, joined
from tchmm.alignment.timeline import Timeline
from tchmm.errors import InputError
from tchmm.outputs import Place
from tchmm.spelling import NOT_TEXT, clean
from tchmm.texts import plain_text, read_content

Speller = Callable[[str], Iterable[int]]


class _Word(NamedTuple):
    text: str
    first: int  # of its tokens, all lines end to end
    stop: int


class Transcript:
    """Lines of text, with capitals, punctuation and characters that the model lacks. `tokens` is for `tchmm.align`.

    text: a string, whose empty lines are dropped, or a list of lines.
    labels: the model's characters, as a list or a mapping to ids; or, for any other tokenizer, a function from a word
        to its ids.
    blank: its id, if its label is a character that the text could hold. By default, a first "-", "_" or "ε".

    >>> Transcript("A café, ca. 1900", ["-", "|", "A", "C", "E", "F"]).tokens
    [[2, 1, 3, 2, 5, 4, 1, 3, 2, 1]]
    """

    def __init__(self, text: str | Iterable[str], labels: Labels | Speller, blank: int | None = None) -> None:
        given = text.splitlines() if isinstance(text, str) else list(text) if isinstance(text, Iterable) else [text]
        if not all(isinstance(line, str) for line in given):
            raise InputError("text must be a string or a list of strings; for a file, use Transcript.read")
        self.lines = [clean(NOT_TEXT.sub(" ", line)) for line in given]
        if isinstance(text, str):
            self.lines = list(filter(None, self.lines))
        spell, space = _speller(labels, blank)
        self.tokens: list[list[int]] = []
        self._words: list[list[_Word]] = []
        self._n_tokens = 0
        for line in self.lines:
            tokens: list[int] = []
            words = []
            for word in line.split():
                first, spelled = self._n_tokens + len(tokens), spell(word)
                words.append(_Word(word, first, first + len(spelled)))
                tokens += spelled + space if spelled else []
            self.tokens.append(tokens)
            self._words.append(words)
            self._n_tokens += len(tokens)
        if not self._n_tokens:
            raise InputError(
                "the text has nothing that these labels can spell; check the text, and the model's language"
            )

    @classmethod
    def read(cls, path: Place, labels: Labels | Speller, blank: int | None = None) -> Transcript:
        """From a plain text file in UTF-8, UTF-16 or Windows-1252."""
        return cls(plain_text(read_content(path, limits.TEXT_BYTES, "a text"), path), labels, blank)

    def timed(self, found: Alignment, frame_seconds: float) -> Timeline:
        """The words and lines in seconds, given what `tchmm.align` found for `tokens`."""
        if len(found.starts) != self._n_tokens:
            raise InputError(
                f"the alignment has {len(found.starts):,} tokens and the text {self._n_tokens:,}; align its own"
            )
        step = frame_length(frame_seconds)
        starts, ends = ((frames * step).round(6).tolist() for frames in (found.starts, found.ends))
        confidences = found.confidences.tolist()
        lines, words, missing = [], [], []
        for number, (line, written) in enumerate(zip(self.lines, self._words, strict=True)):
            spans = _time_words(written, number, starts, ends, confidences)
            if spans:
                lines.append(joined(spans))
                words += spans
            elif line:
                missing.append((number, line))
        return Timeline(lines, words, missing, round(found.n_frames * step, 6))


def _as_ids(tokens: Iterable[int], word: str) -> list[int]:
    try:
        return [int(token) for token in tokens]
    except TypeError, ValueError:
        raise InputError(
            f"labels({word!r}) is no list of ids; pass the model's characters, such as tokenizer.get_vocab(), "
            "or a function such as lambda word: tokenizer.encode(word, add_special_tokens=False)"
        ) from None


def _speller(labels: Labels | Speller, blank: int | None) -> tuple[Callable[[str], list[int]], list[int]]:
    """A function from a word to its tokens, and the tokens that follow each word."""
    if callable(labels):
        return cache(lambda word: _as_ids(labels(word), word)), []
    alphabet = Alphabet(labels, blank)
    return cache(alphabet.spell), alphabet.space


def _time_words(
    written: list[_Word], line: int, starts: list[float], ends: list[float], confidences: list[float]
) -> list[Span]:
    """Words without tokens get the time between their neighbours. Punctuation, and those with no time, join one."""
    spans: list[Span] = []
    waiting: list[str] = []
    for text, first, stop in written:
        if first == stop:
            waiting.append(text)
            continue
        if starts[first] < 0:
            return []
        if spans and waiting and spans[-1].end < starts[first] and any(map(str.isalnum, "".join(waiting))):
            spans.append(Span(" ".join(waiting), spans[-1].end, starts[first], None, line))
            waiting = []
        confidence = sum(confidences[first:stop]) / (stop - first)
        spans.append(Span(" ".join([*waiting, text]), starts[first], ends[stop - 1], confidence, line))
        waiting = []
    if spans:
        spans[-1] = spans[-1]._replace(text=" ".join([spans[-1].text, *waiting]))
    return spans
