"""Pictures, as matplotlib figures. They need the extra `plot`, and no display."""

import io
import os
from collections.abc import Sequence

import numpy as np

from tchmm.audio.reading import Clip
from tchmm.audio.spectra import HOP_SECONDS, mel_analyser, mel_edges
from tchmm.errors import InputError, MissingExtraError
from tchmm.experiments.records import NOTHING, Record, condition_name, time_heard, trellis_name
from tchmm.false_word_plot import draw_false_words
from tchmm.outputs import Kind, as_path, check_target, write_file
from tchmm.speech.explanation import explain
from tchmm.speech.recognizer import Recognizer

try:
    from matplotlib.backend_bases import FigureCanvasBase
    from matplotlib.figure import Figure
    from matplotlib.patches import Patch
except ImportError as error:
    raise MissingExtraError("pictures need matplotlib: install tchmm with its extra `plot`") from error

SIGNATURES = {
    "png": rb"\x89PNG",
    "svg": rb".*<svg",
    "pdf": rb"%PDF",
    "webp": rb"RIFF....WEBP",
    **dict.fromkeys(("jpg", "jpeg"), rb"\xff\xd8\xff"),
    **dict.fromkeys(("tif", "tiff"), rb"II\*\0|MM\0\*"),
    **dict.fromkeys(("ps", "eps"), rb"%!PS"),
}
SPECTROGRAM_BANDS = 56
SLOT_COLOUR, PATH_COLOUR, PLAIN_COLOUR = "#1b9e77", "#0b3d91", "#d95f02"


def _text(words: object) -> str:
    """Users' text, which matplotlib must not take for mathematics."""
    return str(words).replace("$", r"\$")


def _source(records: Sequence[Record]) -> str:
    if not records:
        raise InputError("there are no records to plot")
    return " (synthetic speech)" if records[0].get("synthetic") else ""


def _format_of(path: str | os.PathLike[str]) -> tuple[str, Kind]:
    suffix = as_path(path).suffix[1:].lower()
    if suffix not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"cannot tell what kind of picture {path} should be; end its name in .png, .svg or .pdf")
    return suffix, Kind(f"a picture in {suffix.upper()}", SIGNATURES.get(suffix))


def check_destination(path: str | os.PathLike[str]) -> None:
    check_target(path, _format_of(path)[1])


def save(figure: Figure, path: str | os.PathLike[str]) -> None:
    (suffix, kind), content = _format_of(path), io.BytesIO()
    figure.savefig(content, format=suffix, dpi=110)
    write_file(path, kind, content.getvalue())


def plot_trellis(
    recognizer: Recognizer,
    clip: Clip,
    sample_rate: float | None = None,
    *,
    word: str | None = None,
    alpha: float | str = "auto",
) -> Figure:
    """The spectrogram over one word's trellis, with its slots and the best paths with and without them."""
    found, rate = explain(recognizer, clip, sample_rate, word, alpha), recognizer.sample_rate
    trellis = found.trellis
    figure = Figure(figsize=(9, 6.4), layout="constrained")
    above, below = figure.subplots(2, sharex=True, height_ratios=[2, 3])
    powers = mel_analyser(rate, SPECTROGRAM_BANDS).powers(np.pad(found.samples, (0, rate // 40)))
    decibels = 10 * np.log10(powers + 1e-6 * powers.max() + 1e-30)
    extent = (HOP_SECONDS, HOP_SECONDS * (powers.shape[1] + 1), 0, SPECTROGRAM_BANDS)
    above.imshow(decibels, origin="lower", aspect="auto", extent=extent, cmap="magma", interpolation="bilinear")
    kilohertz = [k for k in (0.5, 1, 2, 4) if k < rate / 2000]
    places = np.interp(
        np.array(kilohertz) * 1000, mel_edges(rate, SPECTROGRAM_BANDS), np.arange(SPECTROGRAM_BANDS + 2) - 0.5
    )
    above.set_yticks(places, [f"{k:g}" for k in kilohertz])
    heard = f"heard “{found.result.word}”" if found.result.word else f"rejected: {found.result.reason}"
    above.set(
        ylabel="kHz", title=_text(f"The trellis of “{found.word}” ({heard}, confidence {found.result.confidence:.2f})")
    )

    times, (first, last), n_states = trellis.times, trellis.slots.T, len(trellis.slots)
    relative = np.maximum(trellis.emissions - trellis.emissions.max(axis=1, keepdims=True), -12)
    below.pcolormesh(times, np.arange(n_states + 1) - 0.5, relative.T, cmap="Greys", vmin=-12, vmax=14)
    states, live_until = np.arange(n_states), np.append(last[1:], len(times) - 1)
    for left, right in ((np.zeros_like(first), first), (live_until, np.full_like(first, len(times) - 1))):
        below.barh(
            states,
            times[right] - times[left],
            1,
            times[left],
            color="#fff7e6",
            alpha=0.85,
            hatch="///",
            edgecolor="#e0cfa8",
            lw=0,
        )
    below.barh(states[1:], (times[last + 1] - times[first])[1:], 0.6, times[first][1:], color=SLOT_COLOUR, alpha=0.4)
    for name, alignment, style in (
        (f"with slots, α = {found.alpha:g}", trellis.constrained, {"color": PATH_COLOUR, "lw": 3}),
        ("conventional", trellis.conventional, {"color": PLAIN_COLOUR, "lw": 1.8, "ls": (0, (3, 2))}),
    ):
        label = f"best path {name}: {alignment.log_additions:,} log-additions"
        below.stairs(alignment.path, times, baseline=None, label=label, **style)
    keys = [
        Patch(color=SLOT_COLOUR, alpha=0.4, label="slot: when the state may be entered"),
        Patch(facecolor="#fff7e6", edgecolor="#e0cfa8", hatch="///", label="cells never computed"),
        Patch(color="0.6", label="darker: the state fits the sound"),
    ]
    figure.legend(
        handles=below.get_legend_handles_labels()[0] + keys, loc="outside lower center", ncols=2, frameon=False
    )
    below.set(xlabel="seconds", ylabel="state", xlim=(times[0], times[-1]), ylim=(-0.5, n_states - 0.5))
    below.yaxis.get_major_locator().set_params(integer=True)
    return figure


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
        axes.set(title=_text(condition), xlabel="log-additions (% of conventional)", ylabel="errors (%)", xlim=(0, 103))
        axes.grid(alpha=0.3)
    figure.legend(*figure.axes[0].get_legend_handles_labels(), loc="outside lower center", ncols=3, frameon=False)
    figure.suptitle(f"Slots against beams{_source(records)}")
    return figure


def plot_comparison(records: Sequence[Record]) -> Figure:
    """From `tchmm.compare`: accuracy against SNR for each noise, and against load as α varies.

    With beams: errors against load in each condition, for slots, beams and both.
    """
    if any(record.get("beam") is not None for record in records):
        return _plot_pruning(records)
    title, noises = _source(records), list(dict.fromkeys(r["noise"] for r in records if r["noise"] is not None))
    figure = Figure(figsize=(4 * len(noises) + 5.5, 4.2), layout="constrained")
    *by_snr, by_load = figure.subplots(1, len(noises) + 1, sharey=True, squeeze=False)[0]
    for axes, noise in zip(by_snr, noises, strict=True):
        for alpha in dict.fromkeys(record["alpha"] for record in records):
            line = [r for r in records if r["alpha"] == alpha and r["noise"] in (noise, None)]
            line.sort(key=lambda r: np.inf if r["snr"] is None else r["snr"])
            names = ["clean" if r["snr"] is None else f"{r['snr']:g}" for r in line]
            style = {"color": "black", "ls": "--"} if alpha is None else {}
            axes.plot(names, [r["accuracy"] for r in line], marker="o", ms=4, label=trellis_name(alpha), **style)
        axes.set(title=_text(noise), xlabel="SNR (dB)")
    for name in dict.fromkeys(map(condition_name, records)):
        points = sorted((100 * r["load_ratio"], r["accuracy"]) for r in records if condition_name(r) == name)
        by_load.plot(*zip(*points, strict=True), marker="o", ms=4, label=_text(name))
    by_load.set(title="as α varies", xlabel="log-additions (% of conventional)")
    by_load.legend(fontsize="small", loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    if by_snr:
        by_snr[0].legend(fontsize="small")
    for axes in figure.axes:
        axes.grid(alpha=0.3)
    figure.axes[0].set_ylabel("accuracy (%)")
    figure.suptitle(f"Conventional and transition-constrained decoding{title}")
    return figure


def plot_false_words(records: Sequence[Record]) -> Figure:
    """From `tchmm.evaluate` with `background`: misses against false words an hour, and those against the threshold."""
    source = _source(records)
    if "by_threshold" not in records[0]:
        raise InputError("these records count no false words; give `evaluate` some background recordings")
    figure = Figure(figsize=(11 if records[0]["clips"] else 7, 4.6), layout="constrained")
    draw_false_words(figure, records)
    figure.suptitle(f"{time_heard(records[0])} of background{source}; rings mark the threshold in use")
    return figure


def plot_confusions(records: Sequence[Record]) -> Figure:
    """From `tchmm.evaluate`: the confusion matrix, summed over the records."""
    title = _source(records)
    totals: dict[tuple[str, str], int] = {}
    for record in records:
        unit = "count" if "word_errors" in record else "clips"
        changes = [(row["word"], row["word"], row[unit]) for row in record["by_word"]]
        for row in record["confusions"]:
            changes.append((row["said"] or NOTHING, row["heard"] or NOTHING, row[unit]))
            changes += [(row["said"], row["said"], -row[unit])] if row["said"] else []
        for said, heard, clips in changes:
            totals[said, heard] = totals.get((said, heard), 0) + clips
    words = sorted({word for pair in totals for word in pair})
    if not words:
        raise InputError("no clip says one of the model's words, so there are no confusions to plot")
    counts = np.array([[totals.get((said, heard), 0) for heard in words] for said in words])
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    size = min(3 + 0.33 * len(words), 24)
    figure = Figure(figsize=(size, size), layout="constrained")
    axes = figure.subplots()
    axes.imshow(shares**0.4, cmap="Blues", vmin=0, vmax=1)  # the root lets rare errors show
    if len(words) <= 64:
        for said, heard in np.argwhere(counts):
            colour = "white" if shares[said, heard] > 0.3 else "black"
            axes.text(heard, said, counts[said, heard], ha="center", va="center", size="small", color=colour)
        axes.set_xticks(range(len(words)), map(_text, words), rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(words)), map(_text, words))
    where = condition_name(records[0]) if len(records) == 1 else f"{len(records)} conditions together"
    axes.set(
        xlabel="heard" if unit == "count" else "ranked first", ylabel="said", title=f"Confusions, {_text(where)}{title}"
    )
    return figure
