"""From a word's likelihood ratios to the chance that it was said."""

from dataclasses import dataclass, replace
from enum import IntEnum
from typing import Any

import numpy as np

from tchmm.arrays import Floats
from tchmm.kernels import word_search

Field = word_search.Field
MEASURES = slice(int(Field.OVER_SPEECH), int(Field.ELSEWHERE))  # of a word's row
N_MEASURES = MEASURES.stop - MEASURES.start
CLARITY = slice(int(Field.CLARITY), int(Field.CLARITY) + 1)


class Setting(IntEnum):
    """Where a word is found. Each weighs the measures in its own way."""

    CLIP = 0
    STREAM = 1
    ANYWHERE = 2
    SENTENCE = 3


def chance_of(log_odds: Floats) -> Floats:
    """From log odds against each rival along the last axis. A word has two: other speech, and no speech."""
    chance: Floats = 1 / (1 + np.exp(-np.maximum(log_odds, -50)).sum(axis=-1))
    return chance


def against_both(one: Floats, other: Floats) -> Floats:
    """From a chance against some rivals and one against others, that against all. The odds of failing add up."""
    chance: Floats = one * other / (one + other * (1 - one) + 1e-30)
    return chance


def doubts(rows: Floats, setting: Setting, lead: float) -> list[float]:
    """What tells that a grammar's sentence is not all that was said: `lead`, and speech beside or between its words."""
    beside = rows[:, Field.ELSEWHERE] if setting == Setting.CLIP else rows[:, Field.BEFORE : Field.ELSEWHERE]
    return [lead, 0.0 if setting == Setting.ANYWHERE else float(beside.max()) ** 0.5]


@dataclass(frozen=True, eq=False)
class Calibration:
    weights: Floats  # (settings, N_MEASURES, rivals): at any one clarity, log odds are linear in the measures
    clear_weights: Floats  # the same shape: what those gain for each unit of clarity
    priors: Floats  # (settings, rivals)
    grammar_weights: Floats  # of a sentence's `doubts`, and a prior: its log odds against one that the grammar lacks
    sharpness: float  # of the softmax over the words' scores
    least_speech: float  # log odds, that a clip must hold somewhere
    most_speech_beside: float  # and that it may hold beside its word

    def shifted(self, against_speech: Floats) -> Calibration:
        """By some log odds for each setting."""
        return replace(self, priors=(self.priors + np.outer(against_speech, [1, 0])).astype(np.float32))

    def log_odds(self, rows: Floats, setting: Setting) -> Floats:
        """(rows, rivals)."""
        measures = rows[:, MEASURES]
        odds: Floats = measures.dot(self.weights[setting]) + self.priors[setting]
        odds += rows[:, CLARITY] * measures.dot(self.clear_weights[setting])
        return odds

    def of_sentence(self, rows: Floats, setting: Setting, lead: float) -> tuple[Floats, Floats]:
        """The chance of each word against other sound; and that of the sentence, also against those the grammar lacks.

        One word must pass as in its `setting`, and the others add their evidence. But a sentence is no likelier than
        its weakest word.
        """
        alone = self.log_odds(rows, setting)
        each = self.log_odds(rows, Setting.SENTENCE) if len(rows) > 1 else alone
        said, whole = chance_of(each), chance_of(each.sum(axis=0) + (alone - each).min(axis=0))
        inside = chance_of(self.grammar_weights[None] @ [*doubts(rows, setting, lead), 1])
        return said, against_both(np.minimum(said.min(), whole), inside)


def from_eight_measures(weights: Floats, clear_weights: Floats, **rest: Any) -> Calibration:
    """The migration of a model of version 3, which did not weigh a word's weakest stretch."""
    place = Field.WEAKEST - MEASURES.start
    return Calibration(np.insert(weights, place, 0, axis=1), np.insert(clear_weights, place, 0, axis=1), **rest)


def from_one_function(weights: Floats, priors: Floats, steepness: float, **rest: float) -> Calibration:
    """The migration of a model of version 1 or 2, whose (8, rivals) weights served in every setting."""
    weights, priors = np.tile(weights, (len(Setting), 1, 1)).astype(np.float32), priors.astype(np.float32)
    weights[Setting.ANYWHERE :, -2:] = 0  # of speech before and after
    weights[Setting.CLIP] *= steepness
    priors[Setting.CLIP] *= steepness
    grammar_weights = np.array([-0.3, -1.2, 6], np.float32)
    return from_eight_measures(weights, np.zeros_like(weights), priors=priors, grammar_weights=grammar_weights, **rest)
