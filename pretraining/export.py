"""The trained network as the arrays that the package ships."""

import numpy as np

from pretraining.network import BLOCKS_AHEAD, Encoder
from tchmm.speech.acoustics import Layer


def quantised(name: str, weights: np.ndarray, bias: np.ndarray) -> dict[str, np.ndarray]:
    return {f"{name}.{part}": array for part, array in vars(Layer.of(weights, bias)).items()}


def arrays_of(encoder: Encoder, n_targets: int) -> dict[str, np.ndarray]:
    trained = {name: value.numpy() for name, value in encoder.state_dict().items()}

    def of_blocks(name: str) -> np.ndarray:
        return np.stack([trained[f"blocks.{block}.{name}"] for block in range(len(encoder.blocks))])

    # Training gave the stem 3 x - 1.
    arrays = quantised("stem", 3 * trained["stem.weight"], trained["stem.bias"] - trained["stem.weight"].sum(axis=1))
    for name in ("widen", "narrow"):
        arrays |= quantised(name, of_blocks(f"{name}.weight"), of_blocks(f"{name}.bias"))
    return arrays | {
        "taps": of_blocks("taps"),
        "ahead": np.array(BLOCKS_AHEAD[: len(encoder.blocks)], np.int8),
        "units.weights": trained["head.weight"][n_targets:].astype(np.float16),
        "units.bias": trained["head.bias"][n_targets:],
    }
