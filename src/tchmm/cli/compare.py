"""`tchmm compare`."""

from argparse import Namespace
from collections.abc import Sequence
from itertools import groupby
from operator import itemgetter

from tchmm.cli.messages import ProgressBars
from tchmm.cli.output import format_table
from tchmm.cli.reports import picture_writer, with_interval, write_records
from tchmm.experiments import published
from tchmm.experiments.comparison import HEAVY_NOISE_DB, compare
from tchmm.experiments.records import Record, condition_name, trellis_name


def _accuracy_tables(by_trellis: Sequence[Sequence[Record]]) -> list[str]:
    first = by_trellis[0][0]
    heavy = first["heavy_noise_gain"] is not None
    header = ["trellis", *map(condition_name, by_trellis[0]), *[f"gain at ≤ {HEAVY_NOISE_DB} dB [95%]"] * heavy]
    rows = [
        [
            trellis_name(records[0]["alpha"], records[0]["beam"]),
            *(f"{record['accuracy']:.2f}" for record in records),
            *["" if records[0] is first else with_interval(records[0], "heavy_noise_gain", "+.1f")] * heavy,
        ]
        for records in by_trellis
    ]
    speech = "clips of synthetic speech" if first["synthetic"] else "clips"
    ends = "endpoints from the clean clip" if first["endpoints"] == "clean" else "whole noisy clips"
    title = f"Accuracy (%) of the {first['preset']} preset on {first['clips']} {speech}, {ends}"
    tables = [f"{title}\n{format_table(header, rows)}"]
    if first["preset"] == "paper":
        rows = [[trellis_name(alpha), *(f"{value:.2f}" for value in row)] for alpha, row in published.ACCURACY.items()]
        title = "The paper's accuracy (%), on its own recordings: exhibition hall and computer room noise, in dB"
        tables.append(f"{title}\n{format_table(['trellis', *published.CONDITIONS], rows)}")
    return tables


def _load_table(clean: Sequence[Record]) -> str:
    beside_paper, wide_open = clean[0]["preset"] == "paper", clean[0]["open_load_ratio"]
    header = ["trellis", "log-additions", "C_tcm/C_log", "of V·T·N·k", "Gaussians", "decoding µs"]
    rows = []
    for record in clean:
        theirs = published.LOG_ADDITIONS.get(record["alpha"]) if record["beam"] is None else None
        paper = [f"{theirs:,}", f"{theirs / published.LOG_ADDITIONS[None]:.0%}"] if theirs else ["-", "-"]
        counts = [
            f"{record['log_additions']:,.0f}",
            f"{record['load_ratio']:.1%}",
            f"{record['nominal_load_ratio']:.1%}",
        ]
        work = [f"{record['gaussians']:,.0f}", f"{record['decode_seconds'] * 1e6:.1f}"]
        rows.append([trellis_name(record["alpha"], record["beam"]), *counts, *work, *paper * beside_paper])
    return (
        f"Load of a clean{' synthetic' * clean[0]['synthetic']} clip\n"
        + format_table(header + ["the paper's", "its ratio"] * beside_paper, rows)
        + f"\nThe nominal V·T·N·k is {clean[0]['nominal_log_additions']:,.0f}."
        + f"\nWith the slots wide open, which drops only unreachable cells, C_tcm/C_log is {wide_open:.1%}."
    )


def run(arguments: Namespace) -> None:
    options = {name: value for name, value in vars(arguments).items() if name not in ("command", "output_format")}
    draw = picture_writer(options.pop("plot"), "plot_comparison")
    with ProgressBars() as progress:
        records = compare(options.pop("corpus"), n_jobs=options.pop("jobs"), progress=progress, **options)
    if arguments.output_format:
        write_records(arguments.output_format, records, list(records[0]))
    else:
        by_trellis = [list(group) for _, group in groupby(records, itemgetter("alpha", "beam"))]
        print(*_accuracy_tables(by_trellis), _load_table([group[0] for group in by_trellis]), sep="\n\n")
    draw(records)
