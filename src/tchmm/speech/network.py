"""The robust recognizer's feature network, as data."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.kernels import network as kernel

FRAMES_A_STEP = 2


class Analysis(NamedTuple):
    """Clips end to end, a step for every two frames. A clip's first and last step lie just outside it."""

    features: Floats  # (steps, width)
    speech: Floats  # (steps,) log odds
    loudness: Floats  # (steps,) above the noise floor; at most about 1
    rise: Floats  # (steps,) of the waveform over the noise: (power ratio)^0.15 - 1, so 0.41 is 10 dB
    starts: Ints  # (clips + 1,)


@dataclass(frozen=True, eq=False)
class Network:
    n_bands: int
    dilations: tuple[int, ...]
    parameters: Floats  # as `tchmm._network` lays them out
    detector: Floats  # (width + 1,): weights and bias of the log odds of speech

    @cached_property
    def compiled(self) -> "kernel.Network":
        return kernel.Network(self.parameters, self.n_bands, len(self.detector) - 1, self.dilations)

    def __reduce__(self) -> tuple[Any, ...]:
        return Network, (self.n_bands, self.dilations, self.parameters, self.detector)

    def check(self) -> None:
        """Raise ValueError unless the sizes agree and no output can overflow."""
        _ = self.compiled
        if not (self.detector.dtype == np.float32 and np.abs(np.append(self.parameters, self.detector)).max() < 1e3):
            raise ValueError("the network holds values out of range")

    def analyse(self, clips: list[Floats], to_power: Floats) -> Analysis:
        """`clips`: (bands, frames) powers. `to_power`: as `Bands` has it."""
        return Analysis(*self.compiled.analyse(clips, self.detector, to_power))
