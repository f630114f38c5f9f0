"""The encoder in PyTorch. Whatever a matrix reads is bounded, so that it can run in 7-bit integers."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pretraining.features import N_INPUTS

WIDTH, HIDDEN = 128, 256
STEM_TAPS, BLOCK_TAPS = 3, 5
BLOCKS_AHEAD = (1, 1, 1, 0, 0, 0, 0, 0, 0, 0)  # steps by which each block delays its output
LOOK_AHEAD = STEM_TAPS // 2 + sum(BLOCKS_AHEAD)
MOST_INPUT, MOST_NORMALISED, MOST_HIDDEN = 2.54, 4.0, 4.0


def _delays(x: Tensor, n_taps: int) -> list[Tensor]:
    """(clips, steps, channels) at each tap, oldest first; before the start there are zeros."""
    padded = functional.pad(x, (0, 0, n_taps - 1, 0))
    return [padded[:, tap : tap + x.shape[1]] for tap in range(n_taps)]


def normalised(x: Tensor) -> Tensor:
    return (x * torch.rsqrt(x.square().mean(dim=-1, keepdim=True) + 1e-6)).clamp(-MOST_NORMALISED, MOST_NORMALISED)


class Block(nn.Module):
    """Each channel filtered in time, then two layers across the channels, added to the input."""

    def __init__(self, ahead: int) -> None:
        super().__init__()
        self.centre = BLOCK_TAPS - 1 - ahead
        self.taps = nn.Parameter(0.4 * torch.randn(BLOCK_TAPS, WIDTH))
        self.widen, self.narrow = nn.Linear(WIDTH, HIDDEN), nn.Linear(HIDDEN, WIDTH)

    def forward(self, x: Tensor) -> Tensor:
        delayed = _delays(x, BLOCK_TAPS)
        filtered = sum(tap * values for tap, values in zip(self.taps, delayed, strict=True))
        return delayed[self.centre] + self.narrow(self.widen(normalised(filtered)).clamp(0, MOST_HIDDEN))


class Encoder(nn.Module):
    """Output t + LOOK_AHEAD describes input t."""

    def __init__(self, n_outputs: int, n_blocks: int = len(BLOCKS_AHEAD)) -> None:
        super().__init__()
        self.stem = nn.Linear(STEM_TAPS * N_INPUTS, WIDTH)
        self.blocks = nn.Sequential(*map(Block, BLOCKS_AHEAD[:n_blocks]))
        self.head = nn.Linear(WIDTH, n_outputs)

    def grow_from(self, smaller: Encoder) -> None:
        """Take its weights. The blocks that it lacks start by adding nothing."""
        self.load_state_dict(smaller.state_dict(), strict=False)
        for block in self.blocks[len(smaller.blocks) :]:
            nn.init.zeros_(block.narrow.weight)
            nn.init.zeros_(block.narrow.bias)

    def rows(self, inputs: Tensor) -> list[Tensor]:
        """The output of the stem, and of each block."""
        levels = (inputs.clamp(0, MOST_INPUT) * (127 / MOST_INPUT)).round() * (MOST_INPUT / 127)
        # Centred and scaled for the optimiser's sake.
        rows = [self.stem(3 * torch.cat(_delays(levels, STEM_TAPS), dim=2) - 1).float()]
        for block in self.blocks:
            rows.append(block(rows[-1]))
        return rows

    def forward(self, inputs: Tensor) -> Tensor:
        return normalised(self.rows(inputs)[-1])
