from tchmm.arrays import Floats, Ints

class Vocabulary:
    def __init__(
        self,
        offsets: Ints,
        transitions: Floats,
        fractions: Floats,
        centre: Floats,
        scale: Floats,
        weights: Floats,
        bias: Floats,
        codeword_weights: Floats | None,
        n_best: int,
    ) -> None: ...
