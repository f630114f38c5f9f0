"""What the commands' reports share."""

import sys
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from importlib import import_module
from typing import TYPE_CHECKING, Any

from tchmm.cli.messages import say
from tchmm.cli.output import format_table, printable, write_csv, write_json
from tchmm.experiments.records import NOTHING, Record

if TYPE_CHECKING:
    from tchmm.speech.recognizer import Recognizer

MOST_CONFUSIONS = 10


def number(value: float | None, pattern: str = ".1f") -> str:
    return "-" if value is None else format(value, pattern)


def with_interval(record: Record, name: str, pattern: str = ".1f") -> str:
    value, low, high = (number(record[key], pattern) for key in (name, f"{name}_low", f"{name}_high"))
    return "-" if record[name] is None else f"{value} [{low}, {high}]"


def confusion_tables(records: Sequence[Record], unit: str) -> Iterator[str]:
    """One, or none if nothing was confused. `unit` names the field that counts."""
    confusions: Counter[tuple[str, str]] = Counter()
    for record in records:
        confusions.update({(r["said"] or NOTHING, r["heard"] or NOTHING): r[unit] for r in record["confusions"]})
    if confusions:
        rows = [[*pair, str(count)] for pair, count in confusions.most_common(MOST_CONFUSIONS)]
        yield f"Most confused, all conditions together\n{format_table(['said', 'heard', unit], rows, 'llr')}"


def describe(recognizer: Recognizer) -> list[str]:
    """What a model is, in a few lines."""
    summary, alpha = recognizer.summary, recognizer.alpha
    speakers = "unknown speakers" if summary.speakers is None else f"{summary.speakers} speaker(s)"
    lines = [
        f"{len(recognizer.words)} word(s), trained on {summary.clips} clips from {speakers}",
        f"{recognizer.preset} preset, {recognizer.sample_rate} Hz, "
        + ("no slots" if alpha is None else f"α = {alpha:g}"),
    ]
    if summary.held_out_accuracy is None:
        return [*lines, "held-out accuracy: not measured, as there was nothing to hold out"]
    whose = " of speakers not yet heard" * (summary.held_out == "speakers")
    confusions = ", ".join(f"{said} → {heard} ({count})" for said, heard, count in summary.confusions)
    return [
        *lines,
        f"held-out accuracy: {summary.held_out_accuracy:.1f}% on {summary.held_out_clips} clips{whose}",
        printable(f"most confused: {confusions or 'none'}"),
    ]


def write_records(output_format: str, records: Iterable[Record], fields: Sequence[str]) -> None:
    if output_format == "json":
        write_json(records, sys.stdout)
    else:
        write_csv(records, sys.stdout, fields)


def picture_writer(path: str | None, name: str) -> Callable[..., None]:
    """What saves `tchmm.plots.<name>(...)` to `path`, if there is one. Checks at once that it can."""
    if path is None:
        return lambda *_, **__: None
    plots = import_module("tchmm.plots")
    plots.check_destination(path)

    def write(*arguments: Any, **options: Any) -> None:
        plots.save(getattr(plots, name)(*arguments, **options), path)
        say(f"wrote {path}")

    return write
