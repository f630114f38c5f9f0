"""The compiled kernels, in the build for the best instruction set that this machine runs."""

import os
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING

import tchmm
from tchmm import _kernels
from tchmm._kernels.cpu import instruction_sets
from tchmm.errors import InputError

__all__ = [
    "AVAILABLE",
    "INSTRUCTION_SET",
    "acoustics",
    "arrays",
    "batches",
    "chains",
    "ctc",
    "encoder",
    "levels",
    "slots",
    "spectra",
    "streams",
    "sums",
    "viterbi",
    "vocabulary",
    "word_search",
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

if TYPE_CHECKING:
    from tchmm import _viterbi as viterbi
    from tchmm._kernels import (
        acoustics,
        arrays,
        batches,
        chains,
        ctc,
        encoder,
        levels,
        slots,
        spectra,
        streams,
        sums,
        vocabulary,
        word_search,
        words,
    )
else:

    def __getattr__(name):
        """Each is loaded on first use, so that a command starts with only those that it needs."""
        if name not in __all__:
            raise AttributeError(f"module 'tchmm.kernels' has no attribute {name!r}")
        globals()[name] = import_module("tchmm._viterbi" if name == "viterbi" else f"tchmm._kernels.{name}")
        return globals()[name]
