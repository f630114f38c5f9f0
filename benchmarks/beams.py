"""Slots against beams in the paper's experiment: `python benchmarks/beams.py [PICTURE]`, with TCHMM_DATA set."""

import sys
from itertools import groupby
from operator import itemgetter

import numpy as np
from recordings import data_folder, describe_machine

import tchmm
from tchmm import plots
from tchmm.experiments.records import trellis_name

ALPHAS = [0.5, 0.25, 0, -0.15]
BEAMS = {"semi-continuous": [200, 100, 70, 50, 30], "gaussian": [600, 300, 200, 150, 100]}
HEADER = "| trellis | clean | 10 dB | 0 dB | load, clean | load, 0 dB | Gaussians | µs, clean | µs, 0 dB |"


def table(records, beams):
    by_trellis = {key: list(own) for key, own in groupby(records, itemgetter("alpha", "beam"))}
    print(HEADER, "|---|" + "--:|" * 8, sep="\n")
    slots, both = [(alpha, None) for alpha in (None, 0.25, -0.15)], [(0.25, beams[2]), (-0.15, beams[2])]
    for key in [*slots, *((None, beams[i]) for i in (1, 3, 4)), *both]:

        def mean(field, snr, own=by_trellis[key]):
            return np.mean([record[field] for record in own if record["snr"] == snr])

        cells = [f"{mean('accuracy', snr):.1f}" for snr in (None, 10, 0)]
        cells += [f"{mean('load_ratio', snr):.0%}" for snr in (None, 0)] + [f"{mean('gaussians', None):,.0f}"]
        cells += [f"{mean('decode_seconds', snr) * 1e6:.1f}" for snr in (None, 0)]
        print(f"| {trellis_name(*key)} | {' | '.join(cells)} |")


if __name__ == "__main__":
    data = data_folder()
    noise = [data / "noise/babble.flac", data / "noise/machine.flac"]
    print(describe_machine())
    for emission, beams in BEAMS.items():
        records = tchmm.compare(
            data / "arabic14", noise=noise, snr=[10, 0], alpha=ALPHAS, beam=beams, emission=emission
        )
        print(f"\n{emission}\n")
        table(records, beams)
        if sys.argv[1:] and emission == "semi-continuous":
            plots.save(plots.plot_comparison(records), sys.argv[1])
