"""The tables of `tchmm evaluate --background`."""

from collections.abc import Iterator, Sequence

from tchmm.cli.output import format_table
from tchmm.cli.reports import number, with_interval
from tchmm.experiments.records import Record, condition_name, time_heard, trellis_name

MOST_SHOWN = 10


def _clock(seconds: float) -> str:
    minutes, tenths = divmod(round(seconds * 10), 600)
    return f"{minutes // 60}:{minutes % 60:02}:{tenths / 10:04.1f}"


def false_word_tables(records: Sequence[Record], found: str) -> Iterator[str]:
    """For the records of one α. `found` is "word" or "sentence"."""
    first, tested = records[0], [record for record in records if record["clips"]]
    yield (
        f"False {found}s in {time_heard(first)} of background, {trellis_name(first['alpha'])}: {first['false_words']}, "
        f"or {with_interval(first, 'false_words_per_hour')} an hour, at threshold {first['threshold']:g}"
    )
    header = ["threshold", f"false {found}s", "an hour [95%]", *(f"missed %, {condition_name(r)}" for r in tested)]
    rows = [
        [
            f"{point['threshold']:g}{' (in use)' * (point['threshold'] == first['threshold'])}",
            str(point["false_words"]),
            with_interval(point, "false_words_per_hour"),
            *(number(record["by_threshold"][place]["missed"]) for record in tested),
        ]
        for place, point in enumerate(first["by_threshold"])
    ]
    yield f"By threshold\n{format_table(header, rows)}"
    rows = [
        [word["file"], _clock(word["start"]), word["word"], f"{word['confidence']:.3f}"]
        for word in first["worst_false_words"][:MOST_SHOWN]
    ]
    if rows:
        yield f"The most confident false {found}s\n{format_table(['file', 'at', found, 'confidence'], rows, 'lrlr')}"
