"""What `spot` and `listen` share: blocks of audio in, each word written as soon as it is found."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator
from itertools import chain

from tchmm.audio.sound import Audio
from tchmm.cli.output import printable, write_audacity_labels, write_csv, write_json_lines
from tchmm.errors import FileError
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import Result

FIELDS = ("start", "end", "word", "confidence")


def report_words(recognizer: Recognizer, blocks: Iterable[Audio], arguments: Namespace) -> None:
    recognizer.settings(arguments.alpha, arguments.threshold)
    blocks = iter(blocks)
    first = next(blocks, None)  # a source that cannot be opened fails before anything is written

    def results() -> Iterator[Result]:
        if first is None:
            return
        stream = recognizer.stream(first.rate, arguments.alpha, arguments.threshold)
        try:
            for block in chain([first], blocks):
                yield from stream.feed(block.samples)
        except FileError:
            yield from stream.flush()  # the words before a fault still count
            raise
        yield from stream.flush()

    records = ({name: getattr(result, name) for name in FIELDS} for result in results())
    if arguments.output_format == "json":
        write_json_lines(records, sys.stdout)
    elif arguments.output_format == "csv":
        write_csv(records, sys.stdout, FIELDS)
    elif arguments.output_format == "audacity":
        write_audacity_labels(records, sys.stdout)
    else:
        print(f"{'start':>9}  {'end':>9}  confidence  word", flush=True)
        for r in records:
            print(f"{r['start']:9.2f}  {r['end']:9.2f}  {r['confidence']:10.2f}  {printable(r['word'])}", flush=True)
