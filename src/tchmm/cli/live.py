"""What `spot` and `listen` share: blocks of audio in, each word written as soon as it is found."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from tchmm.audio.sound import Audio
from tchmm.cli.output import Record, printable, write_audacity_labels, write_csv, write_json_lines
from tchmm.errors import FileError
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result

FIELDS = ("start", "end", "word", "confidence")


def found_words(recognizer: Recognizer, blocks: Iterable[Audio], arguments: Namespace) -> Iterator[Result]:
    """A source that cannot be opened fails in this call, before anything is written."""
    recognizer.settings(arguments.alpha, arguments.threshold)
    blocks = iter(blocks)
    first = next(blocks, None)

    def results() -> Iterator[Result]:
        if first is None:
            return
        stream = recognizer.stream(first.rate, alpha=arguments.alpha, threshold=arguments.threshold)
        try:
            for block in chain([first], blocks):
                yield from stream.feed(block.samples)
        except FileError:
            yield from stream.flush()  # the words before a fault still count
            raise
        yield from stream.flush()

    return results()


def as_records(results: Iterable[Result]) -> Iterator[Record]:
    return ({name: getattr(result, name) for name in FIELDS} for result in results)


def write_words(records: Iterable[Record], output_format: str | None, fields: Sequence[str] = FIELDS) -> None:
    if output_format == "json":
        write_json_lines(records, sys.stdout)
    elif output_format == "csv":
        write_csv(records, sys.stdout, fields)
    elif output_format == "audacity":
        write_audacity_labels(records, sys.stdout)
    else:
        print(f"{'start':>9}  {'end':>9}  confidence  word", flush=True)
        file = None
        for r in records:
            if r.get("file") != file:
                print(printable(f"{(file := r['file'])}:"))
            print(f"{r['start']:9.2f}  {r['end']:9.2f}  {r['confidence']:10.2f}  {printable(r['word'])}", flush=True)
