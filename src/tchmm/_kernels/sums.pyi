from typing import Any

from tchmm._kernels.arrays import SparseArcs
from tchmm.arrays import Floats, Ints

def sum_paths(*arguments: Any, both_ways: bool) -> tuple[float, int, int, Floats | None, tuple[Ints, Ints] | None]: ...
def expect(
    scores: Floats, lengths: Ints, transitions: SparseArcs
) -> tuple[Floats, float, list[tuple[int, int, float]]]: ...
