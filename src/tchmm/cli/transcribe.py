"""`tchmm transcribe`."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

from tchmm.cli.clip_files import ClipFiles
from tchmm.cli.live import as_records, in_braces
from tchmm.cli.output import format_table, write_audacity_labels, write_csv, write_json
from tchmm.cli.reports import number
from tchmm.errors import InputError, TchmmError
from tchmm.experiments.records import NOTHING, Record
from tchmm.speech.recognizer import load
from tchmm.speech.result import Sentence

WORD_FIELDS = ("file", "word", "confidence", "start", "end", "tags", "text", "log_additions", "error")


def _record(file: str, outcome: Sentence | TchmmError) -> Record:
    if isinstance(outcome, TchmmError):
        return {"file": file, "text": None, "tags": [], "words": [], "log_additions": None, "error": str(outcome)}
    found = {"text": outcome.text, "tags": outcome.tags, "words": list(as_records(outcome))}
    return {"file": file, **found, "log_additions": outcome.log_additions, "error": None}


def _word_rows(records: Iterable[Record]) -> Iterator[Record]:
    """A file without words still gets a row."""
    return ({**record, **word} for record in records for word in record["words"] or [{}])


def _table(records: Iterable[Record], with_tags: bool) -> str:
    rows = [
        [
            "" if place else record["file"],
            row.get("word") or ("(error)" if record["error"] else NOTHING),
            *(number(row.get(name), ".2f") for name in WORD_FIELDS[2:5]),
            *["" if place else in_braces(record["tags"])] * with_tags,
        ]
        for record in records
        for place, row in enumerate(_word_rows([record]))
    ]
    return format_table(WORD_FIELDS[: 5 + with_tags], rows, "llrrr" + "l" * with_tags)


def run(arguments: Namespace) -> int:
    recognizer, clips = load(arguments.model), ClipFiles(arguments.files)
    if arguments.output_format == "audacity" and len(clips.files) > 1:
        raise InputError("a label track holds the words of one recording; use --csv or --json")
    outcomes = recognizer.transcribe_each(
        clips.files,
        None,
        arguments.grammar,
        alpha=arguments.alpha,
        threshold=arguments.threshold,
        n_jobs=arguments.jobs,
    )
    records = (_record(*pair) for pair in clips.beside(outcomes, "transcribing"))
    if arguments.output_format == "json":
        write_json(records, sys.stdout)
    elif arguments.output_format == "csv":
        write_csv(_word_rows(records), sys.stdout, WORD_FIELDS)
    elif arguments.output_format == "audacity":
        write_audacity_labels((word for record in records for word in record["words"]), sys.stdout)
    else:
        print(_table(records, arguments.grammar is not None))
    return clips.exit_status
