from tchmm.arrays import Floats, Ints

def shares_above(
    frames: Floats, durations: Ints, spans: Ints, filters: Floats, dilations: Ints, levels: Floats
) -> Floats: ...
