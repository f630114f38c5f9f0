from typing import Any

from tchmm.arrays import Floats, Ints

def best_path(
    log_emissions: Any, log_transitions: Any, slots: Any, log_start: Any, log_end: Any
) -> tuple[float, Ints, int]: ...
def best_paths(
    log_emissions: Any, log_transitions: Any, slots: Any, log_start: Any, log_end: Any, lengths: Any, traced: bool
) -> tuple[Floats, Ints | None, Ints]: ...
def scale_slots(fractions: Floats, n_frames: int, alpha: float, slots: Ints) -> None: ...
def real_numbers(value: Any, name: str) -> Floats: ...

class Decoder:
    def __init__(
        self,
        offsets: Ints,
        transitions: Floats,
        fractions: Floats,
        centre: Floats,
        scale: Floats,
        weights: Floats,
        bias: Floats,
        codeword_weights: Floats | None = None,
        n_best: int = 0,
    ) -> None: ...
    def decode(
        self, sequences: list[Floats], alpha: float | None, traced: bool = False, word: int | None = None
    ) -> tuple[Floats, Ints, Ints, Any, Any]: ...
