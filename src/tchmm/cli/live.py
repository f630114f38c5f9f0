"""What `spot` and `listen` share: blocks of audio in, each word written as soon as it is found."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from typing import TYPE_CHECKING

from tchmm.audio.sound import Audio
from tchmm.cli.output import printable, write_audacity_labels, write_csv, write_json_lines
from tchmm.errors import FileError
from tchmm.experiments.records import Record
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result
from tchmm.speech.stream import Stream

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar

FIELDS = ("start", "end", "word", "confidence")
SENTENCE_FIELDS = (*FIELDS, "tags")


def stream_opener(recognizer: Recognizer, arguments: Namespace, grammar: Grammar | None) -> Callable[[int], Stream]:
    """From a sample rate to a stream. Bad settings fail in this call, before any audio is opened."""

    def open_stream(rate: int) -> Stream:
        return recognizer.stream(
            rate, arguments.alpha, arguments.threshold, grammar=grammar, anywhere=arguments.anywhere
        )

    open_stream(recognizer.sample_rate)
    return open_stream


def grammar_of(recognizer: Recognizer, arguments: Namespace) -> Grammar | None:
    return None if arguments.grammar is None else recognizer.grammar(arguments.grammar)


def found_words(open_stream: Callable[[int], Stream], blocks: Iterable[Audio]) -> Iterator[Result]:
    """A source that cannot be opened fails in this call, before anything is written."""
    blocks = iter(blocks)
    first = next(blocks, None)

    def results() -> Iterator[Result]:
        if first is None:
            return
        stream = open_stream(first.rate)
        try:
            for block in chain([first], blocks):
                yield from stream.feed(block.samples)
        except FileError:
            yield from stream.flush()  # the words before a fault still count
            raise
        yield from stream.flush()

    return results()


def as_records(results: Iterable[Result]) -> Iterator[Record]:
    for result in results:
        of_sentence = {"tags": result.tags, "words": list(as_records(result.words))} if result.words else {}
        yield {**{name: getattr(result, name) for name in FIELDS}, **of_sentence}


def in_braces(tags: Iterable[str]) -> str:
    return " ".join(f"{{{tag}}}" for tag in tags)


def write_words(records: Iterable[Record], output_format: str | None, fields: Sequence[str] = FIELDS) -> None:
    if output_format == "json":
        write_json_lines(records, sys.stdout)
    elif output_format == "csv":
        write_csv(records, sys.stdout, fields)
    elif output_format == "audacity":
        write_audacity_labels(records, sys.stdout)
    else:
        print(f"{'start':>9}  {'end':>9}  confidence  {'sentence' if 'tags' in fields else 'word'}", flush=True)
        file = None
        for r in records:
            if r.get("file") != file:
                print(printable(f"{(file := r['file'])}:"))
            text = f"{r['word']}  {in_braces(r.get('tags', ()))}".rstrip()
            print(f"{r['start']:9.2f}  {r['end']:9.2f}  {r['confidence']:10.2f}  {printable(text)}", flush=True)
