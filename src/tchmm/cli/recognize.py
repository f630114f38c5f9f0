"""`tchmm recognize`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from tchmm.cli.messages import ProgressBars, say
from tchmm.cli.output import format_table
from tchmm.cli.reports import number, write_records
from tchmm.errors import TchmmError
from tchmm.experiments.records import Record
from tchmm.speech.recognizer import BATCH_CLIPS, load

FIELDS = ("file", "word", "confidence", "start", "end", "reason", "log_additions", "error")


def _files(names: list[str]) -> Iterator[str]:
    for name in names:
        if os.path.isdir(name):  # noqa: PTH112 (many times quicker than a Path, for a long list)
            from tchmm.corpus.folders import scan

            # An empty folder stays in the list, to get an error row of its own.
            yield from list(map(str, scan(Path(name)).all_recordings())) or [name]
        else:
            yield name


def run(arguments: Namespace) -> int:
    recognizer, files, n_failed = load(arguments.model), list(_files(arguments.files)), 0
    outcomes = recognizer.recognize_each(files, None, arguments.alpha, arguments.threshold, arguments.jobs)

    def records() -> Iterator[Record]:
        nonlocal n_failed
        with ProgressBars(quiet=True) as progress:
            for done, (file, outcome) in enumerate(zip(files, outcomes, strict=True), 1):
                record = {**dict.fromkeys(FIELDS), "file": file}
                if isinstance(outcome, TchmmError):
                    n_failed += 1
                    say(f"tchmm: error: {outcome}")
                    yield {**record, "error": str(outcome)}
                else:
                    yield {**record, **{name: getattr(outcome, name) for name in FIELDS[1:-1]}}
                if len(files) > BATCH_CLIPS:
                    progress("recognising", done, len(files))

    if arguments.output_format:
        write_records(arguments.output_format, records(), FIELDS)
    else:
        rows = [
            [r["file"], r["word"] or f"({r['reason'] or 'error'})", *(number(r[name], ".2f") for name in FIELDS[2:5])]
            for r in records()
        ]
        print(format_table(FIELDS[:5], rows, "llrrr"))
    return 1 if n_failed else 0
