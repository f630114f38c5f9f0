"""wav2vec2's scores of real speech, and hours of audio made from them."""

from itertools import chain
from typing import NamedTuple

import numpy as np

import tchmm

FRAME_SECONDS = 0.02
FIRST_LETTER = 5  # the blank, three special tokens and the space come before


class Reading(NamedTuple):
    scores: np.ndarray
    lines: list  # of tokens; each ends in a space
    starts: np.ndarray  # of each line's recording, and the end of the last

    @property
    def tokens(self):
        return np.fromiter(chain.from_iterable(self.lines), np.int64)

    def sentence(self, line):
        return Reading(self.scores[self.starts[line] : self.starts[line + 1]], [self.lines[line]], None)


def read_scores(data, name):
    """As float32, which the peer needs."""
    stored = np.load(data / "ctc-scores" / f"{name}.npz")
    lines = tchmm.Transcript(stored["lines"], stored["labels"]).tokens
    return Reading(stored["log_probs"].astype(np.float32), lines, stored["starts"])


def lengthened(reading, hours):
    """Copies end to end, each with its letters permuted, so that no passage repeats."""
    (n_frames, n_columns), rng = reading.scores.shape, np.random.default_rng(0)
    n_copies = int(np.ceil(hours * 3600 / FRAME_SECONDS / n_frames))
    scores, lines = np.empty((n_copies, n_frames, n_columns), np.float32), []
    for copy in scores:
        renamed = np.append(np.arange(FIRST_LETTER), rng.permutation(np.arange(FIRST_LETTER, n_columns)))
        copy[:, renamed] = reading.scores
        lines += [renamed[line] for line in reading.lines]
    return Reading(scores.reshape(-1, n_columns), lines, None)
