"""Tell pen gestures apart, and test on writers that training never saw."""

import numpy as np
from sklearn.model_selection import GroupKFold, cross_val_score

import tchmm

CORNERS = {
    "Z": [(0, 1), (1, 1), (0, 0), (1, 0)],
    "N": [(0, 0), (0, 1), (1, 0), (1, 1)],
    "U": [(0, 1), (0, 0), (1, 0), (1, 1)],
    "V": [(0, 1), (0.5, 0), (1, 1)],
}
rng = np.random.default_rng(0)


def draw(letter, hand):
    """A made-up (frames, 2) stroke: a shaky pen, an uneven pace and one writer's slant."""
    corners = np.array(CORNERS[letter]) @ hand
    progress = rng.gamma(3, size=rng.integers(25, 70)).cumsum()
    path = [np.interp(progress / progress[-1], np.linspace(0, 1, len(corners)), axis) for axis in corners.T]
    return np.transpose(path) + rng.normal(0, 0.05, (len(progress), 2))


hands = np.eye(2) + rng.normal(0, 0.1, (8, 2, 2))
writers, letters = zip(*((writer, letter) for writer in range(8) for letter in [*CORNERS] * 4), strict=True)
strokes = [draw(letter, hands[writer]) for writer, letter in zip(writers, letters, strict=True)]

scores = cross_val_score(tchmm.TCHMMClassifier(), strokes, letters, groups=writers, cv=GroupKFold(4))
print(f"accuracy on new writers: {scores.mean():.0%}")

model = tchmm.TCHMMClassifier().fit(strokes, letters, groups=writers)
load = model.decode(strokes).log_additions.sum()
print(f"α = {model.alpha_}: {load / model.set_params(alpha=None).decode(strokes).log_additions.sum():.0%} of the work")
print("states along a new Z:", *model.align([draw("Z", np.eye(2))])[0])
