"""`tchmm recognize`."""

from argparse import Namespace

from tchmm.cli.clip_files import ClipFiles
from tchmm.cli.output import format_table
from tchmm.cli.reports import number, write_records
from tchmm.errors import TchmmError
from tchmm.experiments.records import Record
from tchmm.speech.recognizer import load
from tchmm.speech.result import Result

FIELDS = ("file", "word", "confidence", "start", "end", "reason", "log_additions", "error")


def _record(file: str, outcome: Result | TchmmError) -> Record:
    record = {**dict.fromkeys(FIELDS), "file": file}
    if isinstance(outcome, TchmmError):
        return {**record, "error": str(outcome)}
    return {**record, **{name: getattr(outcome, name) for name in FIELDS[1:-1]}}


def run(arguments: Namespace) -> int:
    recognizer, clips = load(arguments.model), ClipFiles(arguments.files)
    outcomes = recognizer.recognize_each(clips.files, None, arguments.alpha, arguments.threshold, arguments.jobs)
    records = (_record(*pair) for pair in clips.beside(outcomes, "recognising"))
    if arguments.output_format:
        write_records(arguments.output_format, records, FIELDS)
    else:
        rows = [
            [r["file"], r["word"] or f"({r['reason'] or 'error'})", *(number(r[name], ".2f") for name in FIELDS[2:5])]
            for r in records
        ]
        print(format_table(FIELDS[:5], rows, "llrrr"))
    return clips.exit_status
