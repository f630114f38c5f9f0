"""The tables of `tchmm evaluate` on sentences."""

from collections.abc import Iterator, Sequence

from tchmm.cli.output import format_table
from tchmm.cli.reports import confusion_tables, number, with_interval
from tchmm.experiments.records import Record, condition_name, trellis_name

KINDS = ("substitutions", "deletions", "insertions")


def sentence_tables(records: Sequence[Record]) -> Iterator[str]:
    """For the records of one α."""
    first = records[0]
    has_unknown = bool(first["unknown_clips"])
    header = ["condition", "word errors % [95%]", *KINDS, "sentence errors % [95%]"]
    header += ["unknown rejected %"] * has_unknown + ["log-additions"]
    rows = [
        [
            *(condition_name(r), with_interval(r, "word_errors"), *(str(r[kind]) for kind in KINDS)),
            with_interval(r, "sentence_errors"),
            *[number(r["unknown_rejected"])] * has_unknown,
            f"{r['log_additions']:,.0f}",
        ]
        for r in records
    ]
    title = f"{first['sentences']} {'synthetic ' * first['synthetic']}sentences of {first['words']} words"
    title += f" (the model lacks {first['unknown_words']} of them)" * bool(first["unknown_words"])
    title += f" and {first['unknown_clips']} clips of other speech" * has_unknown
    yield f"{title}, {trellis_name(first['alpha'])}\n{format_table(header, rows)}"
    rows = [
        [
            *(str(clean[name]) for name in ("speaker", "sentences", "words")),
            with_interval(clean, "word_errors"),
            *(number(r["word_errors"]) for r in noisy),
        ]
        for clean, *noisy in zip(*(record["by_speaker"] for record in records), strict=True)
    ]
    if rows:
        header = ["speaker", "sentences", "words", *map(condition_name, records)]
        yield f"Word errors (%) by speaker\n{format_table(header, rows)}"
    yield from confusion_tables(records, "count")
