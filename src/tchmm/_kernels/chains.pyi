from tchmm.arrays import Floats, Ints

class Network:
    n_transitions: int
    def __init__(
        self,
        n_words: int,
        arcs: Ints,
        weights: Floats,
        columns: Ints,
        slots: Floats | None,
        ends: Floats,
        patience: Floats,
    ) -> None: ...
