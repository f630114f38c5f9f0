from typing import Any

from tchmm.arrays import Floats, Ints

def align(
    log_probs: Any, tokens: Any, blank: int, line_starts: Ints | None, windows: Ints | None, exact: bool
) -> tuple[Ints, Ints, Floats, float, int, int, Ints | None]: ...
