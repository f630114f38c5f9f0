"""`tchmm split`."""

from argparse import Namespace
from collections.abc import Iterator

from tchmm.audio.levels import is_clipped
from tchmm.audio.reading import read_blocks
from tchmm.cli.messages import say
from tchmm.cli.output import format_table
from tchmm.cli.reports import number, write_records
from tchmm.corpus.entries import UNKNOWN
from tchmm.corpus.writing import TakeWriter
from tchmm.errors import InputError, TchmmError
from tchmm.experiments.records import Record
from tchmm.speech.splitting import split_takes

FIELDS = ("recording", "start", "end", "file", "reason")
ALREADY_THERE = "is already in the folder"


def _split(recording: str, writer: TakeWriter) -> Iterator[Record]:
    (word,), n_takes, n_others, n_clipped = writer.words, 0, 0, 0
    for start, end, audio, fault in split_takes(read_blocks(recording, recording), None if word == UNKNOWN else word):
        file = None if fault else writer.add(word, audio)
        n_takes += not fault
        n_others += bool(fault)
        n_clipped += bool(file) and is_clipped(audio)
        reason = None if file else fault or ALREADY_THERE
        yield dict(zip(FIELDS, (recording, round(start, 3), round(end, 3), file, reason), strict=True))
    if not n_takes:
        raise InputError(f"{recording} holds no take: say the word several times, with pauses")
    say(f"found {n_takes} take(s) of {word!r} in {recording}")
    if n_others >= n_takes:
        say(f"tchmm: warning: much of {recording} is other speech, so listen to those takes before you train")
    if n_clipped:
        say(f"tchmm: warning: {n_clipped} of them are clipped; record at a lower volume")


def run(arguments: Namespace) -> int:
    writer, n_failed = TakeWriter(arguments.output, [arguments.word], arguments.speaker), 0

    def records() -> Iterator[Record]:
        nonlocal n_failed
        for recording in dict.fromkeys(arguments.recordings):
            try:
                yield from _split(recording, writer)
            except TchmmError as error:
                n_failed += 1
                say(f"tchmm: error: {error}")

    if arguments.output_format:
        write_records(arguments.output_format, records(), FIELDS)
    elif rows := [
        [
            r["recording"],
            number(r["start"], ".2f"),
            number(r["end"], ".2f"),
            str(r["file"] or f"(left out: {r['reason']})"),
        ]
        for r in records()
    ]:
        print(format_table(FIELDS[:4], rows, "lrrl"))
    return 1 if n_failed else 0
