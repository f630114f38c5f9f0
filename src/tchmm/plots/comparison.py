"""The records of `tchmm.compare`."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tchmm.experiments.records import Record, condition_name, trellis_name
from tchmm.plots.style import PATH_COLOUR, PLAIN_COLOUR, literal, source_note


def _plot_pruning(records: Sequence[Record]) -> Figure:
    conditions = list(dict.fromkeys(map(condition_name, records)))
    n_columns = min(len(conditions), 3)
    n_rows = -(-len(conditions) // n_columns)
    figure = Figure(figsize=(3.6 * n_columns + 1.5, 3 * n_rows + 1), layout="constrained")
    for number, condition in enumerate(conditions, 1):
        axes, own = (
            figure.add_subplot(n_rows, n_columns, number),
            [r for r in records if condition_name(r) == condition],
        )
        lines = {"slots, as α varies": [r for r in own if r["beam"] is None]}
        for alpha in dict.fromkeys(r["alpha"] for r in own):
            name = "beam, as it varies" if alpha is None else f"beam and α = {alpha:g}"
            lines[name] = [r for r in own if r["alpha"] == alpha]
        for place, (name, line) in enumerate(lines.items()):
            points = sorted((100 * r["load_ratio"], 100 - r["accuracy"]) for r in line)
            colour, width = ((PATH_COLOUR, PLAIN_COLOUR)[place], 2.5) if place < 2 else (f"C{place}", 1)
            axes.plot(*zip(*points, strict=True), marker="o", ms=3.5, label=name, color=colour, lw=width)
        axes.set(
            title=literal(condition), xlabel="log-additions (% of conventional)", ylabel="errors (%)", xlim=(0, 103)
        )
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"Slots against beams{source_note(records)}")
    return figure


def plot_comparison(records: Sequence[Record]) -> Figure:
    """From `tchmm.compare`: accuracy against SNR for each noise, and against load as α varies.

    With beams: errors against load in each condition, for slots, beams and both.
    """
    if any(record.get("beam") is not None for record in records):
        return _plot_pruning(records)
    title, noises = source_note(records), list(dict.fromkeys(r["noise"] for r in records if r["noise"] is not None))
    figure = Figure(figsize=(4 * len(noises) + 5.5, 4.2), layout="constrained")
    *by_snr, by_load = figure.subplots(1, len(noises) + 1, sharey=True, squeeze=False)[0]
    for axes, noise in zip(by_snr, noises, strict=True):
        for alpha in dict.fromkeys(record["alpha"] for record in records):
            line = [r for r in records if r["alpha"] == alpha and r["noise"] in (noise, None)]
            line.sort(key=lambda r: np.inf if r["snr"] is None else r["snr"])
            names = ["clean" if r["snr"] is None else f"{r['snr']:g}" for r in line]
            style = {"color": "black", "ls": "--"} if alpha is None else {}
            axes.plot(names, [r["accuracy"] for r in line], marker="o", ms=4, label=trellis_name(alpha), **style)
        axes.set(title=literal(noise), xlabel="SNR (dB)")
    for name in dict.fromkeys(map(condition_name, records)):
        points = sorted((100 * r["load_ratio"], r["accuracy"]) for r in records if condition_name(r) == name)
        by_load.plot(*zip(*points, strict=True), marker="o", ms=4, label=literal(name))
    by_load.set(title="as α varies", xlabel="log-additions (% of conventional)")
    by_load.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    if by_snr:
        by_snr[0].legend(fontsize="small")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("accuracy (%)")
    figure.suptitle(f"Conventional and transition-constrained decoding{title}")
    return figure
