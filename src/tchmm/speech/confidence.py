"""From a word's likelihood ratios to the chance that it was said."""

from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property

import numpy as np

from tchmm.arrays import Floats
from tchmm.kernels import word_search

Field = word_search.Field
MEASURES = slice(int(Field.OVER_SPEECH), int(Field.ELSEWHERE))  # of a word's row
N_MEASURES = MEASURES.stop - MEASURES.start
SENTENCE_WARINESS = 0.4  # log odds against a sentence, for each of speech beside or inside it


class Setting(IntEnum):
    """Where a word is found. Each has its own odds that what the search finds there was said."""

    CLIP = 0
    STREAM = 1
    ANYWHERE = 2
    SENTENCE = 3


def chance_of(log_odds: Floats) -> Floats:
    """Of a word, from its log odds against its two rivals along the last axis: other speech, and no speech."""
    chance: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -50)).sum(axis=-1))
    return chance


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: Floats  # (N_MEASURES, rivals): log odds are linear in the measures
    priors: Floats  # (settings, rivals)
    sharpness: float  # of the softmax over the words' scores
    steepness: float  # of the log odds of a clip, which more often than not holds one of the words
    least_speech: float  # log odds, that a clip must hold somewhere
    most_speech_beside: float  # and that it may hold beside its word

    @cached_property
    def _in_running_speech(self) -> Floats:
        weights: Floats = self.weights * (np.arange(MEASURES.start, MEASURES.stop) < Field.BEFORE)[:, None]
        return weights

    def log_odds(self, rows: Floats, setting: Setting, paused: bool = True) -> Floats:
        """(rows, rivals). Speech beside a word counts against it only where it should be `paused`."""
        odds: Floats = rows[:, MEASURES] @ (self.weights if paused else self._in_running_speech) + self.priors[setting]
        return odds

    def of_sentence(self, rows: Floats, setting: Setting) -> float:
        """The words' evidence adds up against one prior, but a sentence is no likelier than its weakest word."""
        each = self.log_odds(rows, Setting.SENTENCE, paused=setting != Setting.ANYWHERE)
        # A word too many leaves speech beside a sentence that is otherwise sound.
        beside = rows[:, Field.ELSEWHERE] if setting == Setting.CLIP else rows[:, Field.BEFORE : Field.ELSEWHERE]
        if len(rows) > 1 and setting != Setting.ANYWHERE:
            each[:, 0] -= SENTENCE_WARINESS * beside.max()
        whole = each.sum(axis=0) + self.priors[setting] - self.priors[Setting.SENTENCE]
        return float(chance_of(np.vstack([each, whole])).min())
