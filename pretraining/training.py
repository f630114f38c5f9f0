"""From noisy scenes, predict the teacher's vector for the clean speech, and its unit or that no one speaks."""

import time
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pretraining.network import LOOK_AHEAD, Encoder
from pretraining.scenes import Lesson, Scenes

SCENES_AN_UPDATE = 40
MUON_RATE, ADAM_RATE, WEIGHT_DECAY = 0.005, 0.002, 0.05
WARM_UP, SETTLING_SHARE = 200, 0.8
SHARPNESS = 16.0  # of the softmax over a target's cosines with the units
VECTOR_WEIGHT = 4.0
UPDATES_A_CHECKPOINT = 1000


class Round(NamedTuple):
    n_blocks: int
    n_updates: int
    pace: float  # of the rates
    first_lesson: int


def _losses(encoder: Encoder, inputs: Tensor, targets: Tensor, units: Tensor) -> Tensor:
    """The units' cross-entropy and the vectors' squared error, as means a step."""
    targets = torch.nn.functional.pad(targets.float(), (0, 0, LOOK_AHEAD, -LOOK_AHEAD))
    with torch.autocast("cpu", torch.bfloat16):
        outputs, cosines = encoder.head(encoder(inputs)).float(), (targets @ units.T).float()
    vectors, logits = outputs.split([targets.shape[2], len(units)], dim=2)
    spoken = targets.square().sum(dim=2) > 0.5
    # Silence is one more unit, whose logit is always zero.
    chosen = ((SHARPNESS * cosines).softmax(dim=2) * logits).sum(dim=2) * spoken
    entropy = torch.nn.functional.softplus(logits.logsumexp(dim=2)) - chosen
    return torch.stack([entropy.mean(), (0.1 * vectors - targets).square().sum(dim=2).mean()])


def train(
    scenes: Scenes, held_out: list[Lesson], units: np.ndarray, plan: Round, earlier: Encoder | None, checkpoint: Path
) -> Encoder:
    """Go on from `checkpoint` if there is one, and else from the `earlier` round's result."""
    torch.manual_seed(0)
    encoder, centres = Encoder(sum(units.shape), plan.n_blocks), torch.tensor(units)
    encoder.head.bias.data[units.shape[1] :] = -np.log(len(units))
    if earlier:
        encoder.grow_from(earlier)
    matrices = {name for name, _ in encoder.named_parameters() if name.endswith("weight") and "head" not in name}
    groups = [[value for name, value in encoder.named_parameters() if (name in matrices) == muon] for muon in (1, 0)]
    optimisers = [
        torch.optim.Muon(groups[0], MUON_RATE, WEIGHT_DECAY),
        torch.optim.AdamW(groups[1], ADAM_RATE, (0.9, 0.99), weight_decay=0.01, fused=True),
    ]
    n_done, losses_of, seen = 0, torch.compile(_losses), []
    if checkpoint.exists():
        n_done, *states = torch.load(checkpoint)
        for part, state in zip([encoder, *optimisers], states, strict=True):
            part.load_state_dict(state)

    def losses(lesson: Lesson) -> Tensor:
        return losses_of(encoder, *map(torch.from_numpy, lesson), centres)

    for update in range(n_done + 1, plan.n_updates + 1):
        scenes.rng = np.random.default_rng(plan.first_lesson + update)
        both = losses(scenes.lesson(SCENES_AN_UPDATE))
        (both[0] + VECTOR_WEIGHT * both[1]).backward()
        pace = plan.pace * min(update / WARM_UP, 1, (1 - update / (plan.n_updates + 1)) / SETTLING_SHARE)
        for optimiser, rate in zip(optimisers, (MUON_RATE, ADAM_RATE), strict=True):
            optimiser.param_groups[0]["lr"] = pace * rate
            optimiser.step()
            optimiser.zero_grad()
        seen.append(both.tolist())
        if update % UPDATES_A_CHECKPOINT == 0 or update == plan.n_updates:
            draft = checkpoint.with_suffix(".tmp")
            torch.save([update, *(part.state_dict() for part in [encoder, *optimisers])], draft)
            draft.replace(checkpoint)
            unseen = np.mean([losses(lesson).tolist() for lesson in held_out], axis=0)
            print(time.strftime("%X"), update, np.mean(seen, axis=0).round(4), "held out", unseen.round(4), flush=True)
            seen = []
    return encoder
