"""One clip's way through a word."""

import numpy as np
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from tchmm.audio.reading import Clip
from tchmm.audio.spectra import HOP_SECONDS, mel_analyser, mel_edges
from tchmm.plots.style import PATH_COLOUR, PLAIN_COLOUR, SLOT_COLOUR, literal
from tchmm.speech.explanation import explain
from tchmm.speech.recognizer import Recognizer

SPECTROGRAM_BANDS = 56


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
        ylabel="kHz",
        title=literal(f"The trellis of “{found.word}” ({heard}, confidence {found.result.confidence:.2f})"),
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
