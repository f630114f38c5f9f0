"""Log-additions beside time, so that the method's gain can be told from the kernel's; and the share of peak.

Run `python benchmarks/load.py`. The first table needs the public recordings in TCHMM_DATA.
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path
from timeit import timeit

import numpy as np
from recordings import data_folder, describe_machine, read_part, word_features

import tchmm
from tchmm.hmm.gaussians import Gaussians
from tchmm.hmm.words import WordModels, transitions_from_counts
from tchmm.kernels import INSTRUCTION_SET

EMISSIONS = {"gaussian": 4, "semi-continuous": 256}
PEAK_LOOP = """
#include "vector.h"
double multiply_adds(long rounds, float a, float *out) {
    vec sums[12];
    for (int i = 0; i < 12; i++) sums[i] = vec_splat(a + i);
    for (long r = 0; r < rounds; r++)
        for (int i = 0; i < 12; i++) sums[i] = sums[i] * a + a;
    for (int i = 0; i < 12; i++) *out += vec_sum(sums[i]);
    return 12.0 * LANES * rounds;
}"""
FLAGS = {"avx512": ["-mavx512f", "-mfma"], "avx2": ["-mavx2", "-mfma"], "baseline": []}


def best_times(*calls, rounds=9):
    """The calls take turns, so that a drifting clock treats them alike."""
    return np.min([[timeit(call, number=1) for call in calls] for _ in range(rounds)], axis=0)


def peak_rate():
    """Multiply-adds a second, on registers alone."""
    with tempfile.TemporaryDirectory() as folder:
        library, headers = Path(folder, "peak.so"), Path(__file__).parents[1] / "src/tchmm/_kernels"
        command = ["cc", "-O3", "-ffp-contract=fast", "-shared", "-fPIC", *FLAGS[INSTRUCTION_SET], "-I", headers]
        subprocess.run([*command, "-o", library, "-xc", "-"], input=PEAK_LOOP, text=True, check=True)
        loop = ctypes.CDLL(library).multiply_adds
    loop.restype, arguments = (
        ctypes.c_double,
        (ctypes.c_long(10**7), ctypes.c_float(0.5), ctypes.byref(ctypes.c_float())),
    )
    return loop(*arguments) / best_times(lambda: loop(*arguments))[0]


def real_speech(data):
    train, test = (read_part(data / "arabic14", part) for part in ("train", "test"))
    known, sequences, peak = word_features(train.clips), word_features(test.clips), peak_rate()
    print("\n| emission | α | log-additions | C_tcm/C_log | µs a clip | of conventional | of peak |")
    print("|---|" + "--:|" * 6)
    for emission, size in EMISSIONS.items():
        model = tchmm.TCHMMClassifier(10, emission, size, slots="range").fit(known, train.words)
        alphas = [None, 0.25, 0, -0.05, -0.15, -0.17]
        times = best_times(*(lambda a=a, m=model: m.set_params(alpha=a).predict(sequences) for a in alphas))
        decodings = [model.set_params(alpha=alpha).decode(sequences) for alpha in alphas]
        for alpha, seconds, (_, additions, gaussians) in zip(alphas, times, decodings, strict=True):
            loads = (
                f"{additions.sum() / len(sequences):,.0f} | {additions.sum() / decodings[0].log_additions.sum():.0%}"
            )
            of_peak = gaussians.sum() * 78 / seconds / peak
            speeds = f"{seconds / len(sequences) * 1e6:.1f} | {seconds / times[0]:.0%} | {of_peak:.0%}"
            print(f"| {emission} | {alpha} | {loads} | {speeds} |")
    print(f"\nPeak: {peak / 1e9:.1f} billion multiply-adds a second.")


def random_models(emission, n_words, n_states, rng):
    """Slots as wide as on real speech: a third of the word, narrower towards its ends."""
    total, size, shared = n_words * n_states, EMISSIONS[emission], emission != "gaussian"
    shape = (size if shared else size * total, 39)
    rows = Gaussians(rng.normal(size=shape), rng.uniform(0.5, 2, shape)).linear()
    due = np.arange(n_states) / n_states
    reach = 0.44 * np.sqrt(due * (1 - due))
    return WordModels(
        np.arange(n_words + 1) * n_states,
        np.tile(transitions_from_counts(np.ones((n_states, 3)), False), (n_words, 1)),
        np.tile(np.clip(np.stack([due - reach, due + reach], axis=1), 0, 1), (n_words, 1)),
        *(np.zeros(39), np.ones(39), rows[:, :-1], rows[:, -1]),
        *((rng.dirichlet(np.ones(size), total).T, 8) if shared else ()),
    )


def sizes():
    rng = np.random.default_rng(0)
    print("\n| V | N | T | C_log | C_tcm/C_log | mixtures µs | with slots | codebook µs | with slots |\n|" + "--:|" * 9)
    for n_words, n_states, n_frames in [
        *((n, 10, 50) for n in (10, 100, 1000)),
        *((10, n, 100) for n in (5, 20, 50)),
        *((10, 10, n) for n in (20, 200, 2000)),
    ]:
        n_clips, cells = 32 if n_words * n_frames > 5000 else 128, []
        sequences = [rng.normal(size=(n_frames + i % 3, 39)).astype(np.float32) for i in range(n_clips)]
        for emission in EMISSIONS:
            models = random_models(emission, n_words, n_states, rng)
            full, banded = best_times(
                *(lambda a=a, m=models, s=sequences: m.decode(s, a) for a in (None, -0.15)), rounds=5
            )
            cells += [f"{full / n_clips * 1e6:,.0f}", f"{banded / full:.0%}"]
        c_log, c_tcm = (models.decode(sequences, alpha).log_additions.sum() / n_clips for alpha in (None, -0.15))
        print(f"| {n_words:,} | {n_states} | {n_frames:,} | {c_log:,.0f} | {c_tcm / c_log:.0%} | {' | '.join(cells)} |")


if __name__ == "__main__":
    print(describe_machine())
    if data := data_folder():
        real_speech(data)
    sizes()
