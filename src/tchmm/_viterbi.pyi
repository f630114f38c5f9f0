from typing import Any

from tchmm.arrays import Ints

def viterbi(
    log_emissions: Any, log_transitions: Any, slots: Any, log_start: Any, log_end: Any, columns: Any, beam: Any
) -> tuple[float, Ints, int]: ...
def take_tally() -> int | None: ...
