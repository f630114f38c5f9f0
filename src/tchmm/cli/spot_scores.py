"""The report of `tchmm spot --score`."""

from __future__ import annotations

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tchmm.cli.live import FIELDS, write_words
from tchmm.cli.messages import say
from tchmm.cli.output import format_table
from tchmm.cli.reports import number
from tchmm.corpus.labelled import labels_beside
from tchmm.errors import InputError
from tchmm.experiments.records import Record
from tchmm.experiments.spotting import HIT, Scorer, totals

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar

HEADINGS = ("labels", "hits", "misses", "wrong words", "false words")


def labels_to_find(paths: Sequence[str], words: Sequence[str], grammar: Grammar | None) -> Scorer:
    if "-" in paths:
        raise InputError("--score reads the labels beside a recording, so it needs a file, not standard input")
    scorer = Scorer({path: labels_beside(Path(path)) for path in paths}, words, grammar)
    if scorer.others:
        place = "in the grammar" if grammar else "among the model's words"
        say(f"not {place}, so nothing should be found there: {', '.join(scorer.others)}")
    return scorer


def write_scores(records: Sequence[Record], files: Sequence[str], output_format: str | None) -> None:
    overall = totals(records).values()
    if output_format:
        write_words(records, output_format, ("file", *FIELDS, "label", "outcome"))
        return say(", ".join(f"{heading}: {count}" for heading, count in zip(HEADINGS, overall, strict=True)))
    if errors := [
        [
            r["file"],
            number(r["start"], ".2f"),
            r["outcome"],
            r["label"] or "-",
            r["word"] or "-",
            number(r["confidence"], ".2f"),
        ]
        for r in records
        if r["outcome"] != HIT
    ]:
        print(format_table(["file", "start", "outcome", "label", "word", "confidence"], errors, "lrlllr"), end="\n\n")
    by_file: dict[str, list[Record]] = {file: [] for file in files}
    for record in records:
        by_file[record["file"]].append(record)
    rows = [[file, *map(str, totals(own).values())] for file, own in by_file.items()]
    print(format_table(["file", *HEADINGS], rows if len(rows) == 1 else [*rows, ["all", *map(str, overall)]]))
