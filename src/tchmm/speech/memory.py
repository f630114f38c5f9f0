"""What a model keeps of its takes, so that it can learn more without them: a Gaussian for each state, and no audio."""

from dataclasses import dataclass

import numpy as np

from tchmm.arrays import Floats
from tchmm.speech.encoder import scattered


@dataclass(frozen=True, eq=False)
class Memory:
    means: Floats  # float16 (states, width), of the encoder's features over all versions of all takes
    spread: Floats  # float16 (width, width): a root of the covariance that they share

    def scatter(self, n_steps: int, rng: np.random.Generator) -> Floats:
        """Random steps of that covariance."""
        return scattered(self.spread, n_steps, rng)
