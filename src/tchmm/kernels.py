"""The compiled kernels, in the build for the best instruction set that this machine runs."""

import os
from pathlib import Path

import tchmm
from tchmm import _kernels
from tchmm._kernels.cpu import instruction_sets
from tchmm.errors import InputError

__all__ = [
    "AVAILABLE",
    "INSTRUCTION_SET",
    "arrays",
    "batches",
    "ctc",
    "network",
    "slots",
    "spectra",
    "streams",
    "sums",
    "viterbi",
    "vocabulary",
    "words",
]

_BUILDS = Path(_kernels.__file__).parent
AVAILABLE = [name for name in instruction_sets() if (_BUILDS / name).is_dir()]
INSTRUCTION_SET = os.environ.get("TCHMM_ISA", "").strip().lower() or AVAILABLE[0]
if INSTRUCTION_SET not in AVAILABLE:
    raise InputError(f"TCHMM_ISA is {INSTRUCTION_SET!r}, but this machine runs only: {', '.join(AVAILABLE)}")

# The kernels call each other by the names of their sources, so one build answers to those names.
for _package in (tchmm, _kernels):
    _package.__path__.append(str(_BUILDS / INSTRUCTION_SET))

from tchmm import _viterbi as viterbi  # noqa: E402
from tchmm._kernels import arrays, batches, ctc, network, slots, spectra, streams, sums, vocabulary, words  # noqa: E402
