"""Which words were taken for which."""

from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from tchmm.errors import InputError
from tchmm.experiments.records import NOTHING, Record, condition_name
from tchmm.plots.style import literal, source_note


def plot_confusions(records: Sequence[Record]) -> Figure:
    """From `tchmm.evaluate`: the confusion matrix, summed over the records."""
    title = source_note(records)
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
        for said, heard in np.argwhere(counts).tolist():
            colour = "white" if shares[said, heard] > 0.3 else "black"
            axes.text(heard, said, str(counts[said, heard]), ha="center", va="center", size="small", color=colour)
        axes.set_xticks(range(len(words)), map(literal, words), rotation=60, ha="right", rotation_mode="anchor")
        axes.set_yticks(range(len(words)), map(literal, words))
    where = condition_name(records[0]) if len(records) == 1 else f"{len(records)} conditions together"
    axes.set(
        xlabel="heard" if unit == "count" else "ranked first",
        ylabel="said",
        title=f"Confusions, {literal(where)}{title}",
    )
    return figure
