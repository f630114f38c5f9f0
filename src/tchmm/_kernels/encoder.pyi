from typing import Any

from tchmm.arrays import Floats, Ints

class Encoder:
    look_ahead: int
    def __init__(
        self, stem: Any, blocks: list[Any], detail: Any, sources: list[Any], stand_ins: list[Any], waking: Floats
    ) -> None: ...
    def encode(self, clips: list[Floats], as_scored: bool = False) -> tuple[Floats, Ints]: ...
