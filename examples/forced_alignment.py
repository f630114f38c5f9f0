"""Align a known phone sequence to another model's scores, where slots keep a burst of noise from misleading it."""

import numpy as np

import tchmm

PHONES = ["s", "eh", "v", "ah", "n"]
TRUE_STARTS = [0, 20, 45, 60, 80]
N_FRAMES = 100

# Stands in for a network's log-softmax: (frames, phones in the order spoken).
truth = np.searchsorted(TRUE_STARTS, np.arange(N_FRAMES), side="right") - 1
logits = np.random.default_rng(0).normal(0, 0.5, (N_FRAMES, len(PHONES))) + 2 * np.eye(len(PHONES))[truth]
logits[8:24, 3] += 12  # the noise sounds like "ah"
scores = logits - np.logaddexp.reduce(logits, axis=1, keepdims=True)

stay_or_advance = np.eye(len(PHONES)) + np.eye(len(PHONES), k=1)
transitions = np.where(stay_or_advance, np.log(0.5), -np.inf)
# When each phone usually starts, as shares of the word.
slots = tchmm.scale_slots([[0, 0], [0.1, 0.3], [0.35, 0.55], [0.5, 0.7], [0.7, 0.9]], N_FRAMES)

print("true starts:", *TRUE_STARTS)
for name, entry in [("without slots", None), ("with slots", slots)]:
    found = tchmm.viterbi(scores, transitions, entry)
    print(f"{name}:", *found.path.searchsorted(range(len(PHONES))), f"({found.log_additions} log-additions)")
