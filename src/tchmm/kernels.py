"""The compiled kernels, in the build for the best instruction set that this machine runs."""

import os
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

from tchmm._cpu import instruction_sets
from tchmm.errors import InputError

__all__ = ["AVAILABLE", "INSTRUCTION_SET", "network", "spectra", "viterbi"]


def _package(instruction_set: str) -> str:
    return "tchmm" if instruction_set == "baseline" else f"tchmm._{instruction_set}"


AVAILABLE = [name for name in instruction_sets() if find_spec(f"{_package(name)}._viterbi")]
INSTRUCTION_SET = os.environ.get("TCHMM_ISA", "").strip().lower() or AVAILABLE[0]
if INSTRUCTION_SET not in AVAILABLE:
    raise InputError(f"TCHMM_ISA is {INSTRUCTION_SET!r}, but this machine runs only: {', '.join(AVAILABLE)}")

if TYPE_CHECKING:
    from tchmm import _network as network
    from tchmm import _spectra as spectra
    from tchmm import _viterbi as viterbi
else:
    network, spectra, viterbi = (
        import_module(f"{_package(INSTRUCTION_SET)}.{name}") for name in ("_network", "_spectra", "_viterbi")
    )
