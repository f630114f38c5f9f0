"""Time and peak memory on large input, on Linux: `python benchmarks/scale.py`, with TCHMM_DATA set."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import soundfile
from recordings import data_folder, describe_machine, joined, read_part

LONG_CHAIN = """
import numpy as np, tchmm
from scipy import sparse
n, rng = 10**6, np.random.default_rng(0)
steps = sparse.diags_array([np.full(n - k, -1.0) for k in range(3)], offsets=range(3))
slots = np.maximum(np.arange(n)[:, None] + [-50, 50], 0)
tchmm.{}(rng.standard_normal((n, 8), np.float32), steps, slots, columns=rng.integers(8, size=n))"""


def measure(name, *arguments, blocks=(), program=("-m", "tchmm")):
    started = time.perf_counter()
    # A fresh interpreter starts the command, so that the peak is not this process's own.
    starter = "import resource as r, subprocess as s, sys; "
    starter += "s.run(sys.argv[1:], stdout=s.DEVNULL, stderr=s.DEVNULL, check=True); "
    starter += "print(r.getrusage(r.RUSAGE_CHILDREN).ru_maxrss)"
    line = [sys.executable, "-c", starter, sys.executable, *program, *map(str, arguments)]
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.writelines(blocks)
        kilobytes = int(process.communicate()[0])
    print(f"| {name} | {time.perf_counter() - started:.1f} | {kilobytes / 1000:.0f} |", flush=True)


def write_corpus(folder, part, n_clips):
    """Each clip at many levels, so that none is a plain copy."""
    for i in range(n_clips):
        clip, word, speaker = (column[i * 11 % len(part.clips)] for column in part)
        (folder / word).mkdir(parents=True, exist_ok=True)
        soundfile.write(folder / word / f"{speaker}_NO_{i}.wav", clip * 0.95 ** (i // len(part.clips)), 16000)
    return folder


def main(work, part):
    print(describe_machine(), "\n\n| work | seconds | peak MB |\n|---|--:|--:|")
    for function in ("viterbi", "posteriors"):
        name = f"`{function}`, 10⁶ states with skips × 10⁶ frames, slots of 101 frames"
        measure(name, program=["-c", LONG_CHAIN.format(function)])
    for n_clips in (3000, 30_000):
        corpus = write_corpus(work / f"corpus{n_clips}", part, n_clips)
        measure(f"`train`, {n_clips:,} clips", "train", corpus, "-o", work / "model")
    files = sorted(corpus.glob("*/*.wav"))
    for n_files in (10_000, 100_000):
        (folder := work / f"files{n_files}").mkdir()
        for i in range(n_files):
            os.link(files[i % len(files)], folder / f"{i}.wav")
        measure(f"`recognize`, {n_files:,} files", "recognize", work / "model", folder)
    six_minutes = (joined(part.clips[::7], np.random.default_rng(0))[0][: 360 * 16000] * 32767).astype("<i2").tobytes()
    for hours in (1, 10):
        measure(
            f"`spot`, {hours} h from a pipe",
            "spot",
            work / "model",
            "-",
            "--rate",
            16000,
            blocks=[six_minutes] * 10 * hours,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        main(Path(temporary), read_part(data_folder() / "arabic14", "train"))
