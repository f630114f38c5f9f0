from typing import Any

from tchmm.arrays import Floats, Ints

def best_paths(
    log_emissions: Any,
    log_transitions: Any,
    slots: Any,
    log_start: Any,
    log_end: Any,
    columns: Any,
    beam: Any,
    lengths: Any,
    traced: bool,
) -> tuple[Floats, Ints | None, Ints]: ...
