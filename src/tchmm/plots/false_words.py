"""Misses against false words an hour."""

from collections.abc import Sequence
from typing import Any

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from tchmm.errors import InputError
from tchmm.experiments.records import Record, condition_name, time_heard, trellis_name
from tchmm.plots.style import source_note

RATE = "false_words_per_hour"
RATE_LABEL = "false words an hour"
NAMED_THRESHOLDS = (0.1, 0.9, 0.99, 0.999)
RING: dict[str, Any] = {"marker": "o", "ms": 10, "mfc": "none", "color": "black", "ls": ""}


def _column(record: Record, name: str) -> list[float]:
    return [point[name] for point in record["by_threshold"]]


def _rate_scale(records: Sequence[Record]) -> tuple[float, tuple[float, float]]:
    """Where a logarithmic axis turns linear so as to reach 0, which is at one false word; and its limits."""
    one = 1 / records[0]["background_hours"]
    return one, (-0.1 * one, 1.3 * max(max(_column(record, f"{RATE}_high")) for record in records))


def _draw_rates(axes: Axes, records: Sequence[Record]) -> None:
    for record in {record["alpha"]: record for record in records}.values():
        thresholds = _column(record, "threshold")
        axes.plot(thresholds, _column(record, RATE), marker="o", ms=3.5, label=trellis_name(record["alpha"]))
        axes.fill_between(thresholds, _column(record, f"{RATE}_low"), _column(record, f"{RATE}_high"), alpha=0.2)
        axes.plot(record["threshold"], record[RATE], **RING)
    linear_below, limits = _rate_scale(records)
    axes.set_yscale("symlog", linthresh=linear_below, linscale=0.3)
    axes.yaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="threshold", ylabel=f"{RATE_LABEL}, with the 95% interval", ylim=limits)


def _draw_trade(axes: Axes, records: Sequence[Record]) -> None:
    for record in records:
        name = f"{trellis_name(record['alpha'])}, {condition_name(record)}"
        axes.plot(_column(record, RATE), _column(record, "missed"), marker="o", ms=3.5, label=name)
        axes.plot(record[RATE], record["missed"], **RING)
    named = {(p[RATE], p["missed"]): p for p in records[0]["by_threshold"] if p["threshold"] in NAMED_THRESHOLDS}
    for place, point in named.items():
        axes.annotate(f"{point['threshold']:g}", place, (5, 5), textcoords="offset points", size="small")
    linear_below, limits = _rate_scale(records)
    axes.set_xscale("symlog", linthresh=linear_below, linscale=0.3)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel=RATE_LABEL, ylabel="missed (%)", xlim=limits, ylim=(0, None))


def plot_false_words(records: Sequence[Record]) -> Figure:
    """From `tchmm.evaluate` with `background`: misses against false words an hour, and those against the threshold."""
    source = source_note(records)
    if "by_threshold" not in records[0]:
        raise InputError("these records count no false words; give `evaluate` some background recordings")
    figure = Figure(figsize=(11 if records[0]["clips"] else 7, 4.6), layout="constrained")
    panels = [_draw_trade, _draw_rates] if records[0]["clips"] else [_draw_rates]  # misses need test clips
    for axes, draw in zip(figure.subplots(1, len(panels), squeeze=False)[0], panels, strict=True):
        draw(axes, records)
        axes.grid(alpha=0.3)
        for text in axes.legend(fontsize="small").get_texts():
            text.set_parse_math(False)  # a noise's name is the user's text
    figure.suptitle(f"{time_heard(records[0])} of background{source}; rings mark the threshold in use")
    return figure
