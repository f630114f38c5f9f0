"""The tables of docs/alignment.md, on Linux: `python benchmarks/alignment.py [PICTURE]`, with TCHMM_DATA set."""

import re
import sys
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from ctc_scores import FRAME_SECONDS, lengthened, read_scores
from recordings import data_folder, describe_machine

import tchmm

SETS = ("chapter", "learners")


def best_time(function, *arguments, seconds=1.0):
    """CPU time: the best of at least three calls."""
    times = []
    while len(times) < 3 or sum(times) < seconds:
        started = time.thread_time()
        function(*arguments)
        times.append(time.thread_time() - started)
    return min(times)


def load_of(results):
    return (
        f"{100 * sum(found.log_additions for found in results) / sum(found.full_additions for found in results):.2g}%"
    )


def against_the_peer(name):
    from ctc_forced_aligner.ctc_aligner import align_sequences

    whole = read_scores(data_folder(), name)
    sentences = [whole.sentence(line) for line in range(len(whole.lines))]
    for work, readings in ((f"a sentence of `{name}`, mean of {len(sentences)}", sentences), (f"`{name}`", [whole])):
        calls, share = [(reading.scores, reading.tokens) for reading in readings], 1 / len(readings)
        peer = sum(best_time(align_sequences, scores[None], tokens[None], 0, seconds=share) for scores, tokens in calls)
        rows = {work: calls} if len(calls) > 1 else {work: calls, f"{work}, as lines": [(whole.scores, whole.lines)]}
        for row, calls in rows.items():
            own = sum(best_time(tchmm.align, *call, seconds=share) for call in calls)
            cells = (
                f"{len(whole.scores) * FRAME_SECONDS * share:.0f} | {own * share * 1e3:.3g} | {peer * share * 1e3:.3g}"
            )
            print(f"| {row} | {cells} | {peer / own:.3g}× | {load_of([tchmm.align(*call) for call in calls])} |")


def megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1]) * 1024 / 1e6


def long_row(name, hours, as_lines):
    """In a process of its own, so that the peak of memory is this call's."""
    reading, align = lengthened(read_scores(data_folder(), name), hours), tchmm.align
    text = reading.lines if as_lines else reading.tokens
    before = megabytes("VmRSS")
    found = align(reading.scores, text)
    memory, seconds = megabytes("VmHWM") - before, best_time(align, reading.scores, text)
    work = f"{found.n_frames * FRAME_SECONDS / 3600:.1f} h of `{name}`{', as lines' * as_lines}"
    return f"| {work} | {seconds:.2g} | {memory:.0f} | {load_of([found])} |"


def tolerance(name, n_draws=100):
    """A tenth of the lines are removed, and as many from other recordings are put in at random."""
    import csv

    scores, lines, starts = read_scores(data_folder(), name)
    with (data_folder() / "talk" / {"chapter": "chapters.csv", "learners": "learners.csv"}[name]).open() as table:
        texts = [row["text"] for row in csv.DictReader(table)]
    labels = np.load(data_folder() / "ctc-scores" / f"{name}.npz")["labels"]
    foreign = [line for line in tchmm.Transcript(texts, labels).tokens if line not in lines]
    before, rng, n = tchmm.align(scores, lines), np.random.default_rng(0), round(len(lines) / 10)
    still, inside, marked = [], [], []
    for _ in range(n_draws):
        kept = np.sort(rng.permutation(len(lines))[n:])
        numbers = np.insert(kept, rng.integers(len(kept) + 1, size=n), -1)
        found = tchmm.align(scores, [lines[i] if i >= 0 else foreign[rng.integers(len(foreign))] for i in numbers])
        first, stop = found.line_starts[numbers >= 0], found.line_ends[numbers >= 0]
        still.append(np.maximum(abs(first - before.line_starts[kept]), abs(stop - before.line_ends[kept])) <= 2)
        inside.append((first >= starts[kept]) & (stop <= starts[kept + 1]))
        marked.append(~found.spoken[numbers < 0])
    cells = [f"{np.mean(draws):.1%} ({np.mean(draws, axis=1).min():.1%})" for draws in (still, inside)]
    print(f"| `{name}` | {' | '.join(cells)} | {np.mean(marked):.1%} |")


def draw(path):
    """The slots of `learners`, with three lines left out of its text."""
    from matplotlib.figure import Figure

    reading = read_scores(data_folder(), "learners")
    found = tchmm.align(reading.scores, reading._replace(lines=reading.lines[:40] + reading.lines[43:]).tokens)
    tokens, figure = np.arange(len(found.starts)), Figure((7.5, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="seconds", ylabel="token", facecolor="0.92")
    axes.set(xlim=(0, found.n_frames * FRAME_SECONDS), ylim=(0, len(tokens)))
    axes.fill([], [], facecolor="0.92", edgecolor="0.6", label="the whole trellis")
    axes.fill_betweenx(tokens, *found.slots.T * FRAME_SECONDS, color="#7fb3de", linewidth=0, label="slots")
    axes.plot(found.starts * FRAME_SECONDS, tokens, color="#08306b", linewidth=0.6, label="best path")
    gap = reading.starts[41] * FRAME_SECONDS, sum(map(len, reading.lines[:40]))
    axes.annotate(
        "three lines that the text lacks", gap, (50, -55), textcoords="offset points", arrowprops={"arrowstyle": "->"}
    )
    axes.legend(loc="upper left")
    figure.savefig(path, dpi=110)


def main():
    print(
        describe_machine(),
        "\n\n| audio | seconds | tchmm, ms | peer, ms | ratio | C_tcm / C_log |\n|---|--:|--:|--:|--:|--:|",
    )
    for name in SETS:
        against_the_peer(name)
    print("\n| audio | seconds | MB beyond the scores | C_tcm / C_log |\n|---|--:|--:|--:|")
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for row in ((name, hours, as_lines) for hours in (1, 10) for name in SETS for as_lines in (False, True)):
            print(pool.submit(long_row, *row).result(), flush=True)
    print("\n| lines | within two frames | inside their recordings | foreign lines marked |\n|---|--:|--:|--:|")
    for name in SETS:
        tolerance(name)


if __name__ == "__main__":
    draw(sys.argv[1]) if sys.argv[1:] else main()
