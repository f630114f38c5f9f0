from typing import Any

from tchmm._kernels.vocabulary import Vocabulary
from tchmm.arrays import Floats, Ints

def decode(
    words: Vocabulary, sequences: list[Floats], alpha: float | None, beam: float | None = None, traced: bool = False
) -> tuple[Floats, Ints, Ints, Any]: ...
