"""What a partly trained model shows on takes that it has not heard, and on words that it should not accept."""

import json
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from rapidfuzz.distance import Levenshtein

from tchmm.arrays import Floats, Ints
from tchmm.audio.endpoints import runs
from tchmm.hmm.tuning import Tuning, choose_alpha, fit_sharpness
from tchmm.hmm.words import softmax
from tchmm.parallel import pieces
from tchmm.speech.acoustics import STEP_SECONDS, EncoderAcoustics, Scores
from tchmm.speech.bootstrap import Spoken
from tchmm.speech.confidence import Calibration, Field, Setting, chance_of
from tchmm.speech.encoder import Encoder
from tchmm.speech.material import Material
from tchmm.speech.robust import STOP, WORD, RobustEngine

TUNING_CLIPS = 400  # in each condition
MOST_SHARPNESS = 0.3
SURELY_ANOTHER = 0.9  # the chance at which a suspect take, or a generated word, counts as the word heard
CLEAN = 40.0  # dB
NEAR_MISSES = 0.1  # of the generated words
PREFIX_CHANCE = 0.4  # at which the start of a phrase could pass for another word
USUAL_FILE = Path(__file__).with_name("usual_confidence.json")  # by `benchmarks/calibration.py`
USUAL_FIT, FIT_EVIDENCE = 6.0, 8  # nats a step over other speech; and the takes that this guess counts as
VOICE_SPREAD = 0.6  # of the jitter, held over a whole take: few takes show little of how voices differ


class Usual(NamedTuple):
    """The confidence as fitted over many models."""

    calibration: Calibration
    trait_weights: Floats  # (settings, traits): how a model's traits move its priors against other speech
    most_words: int  # of any model that it was fitted on

    def for_model(self, n_words: int, fit: float = 0.0) -> Calibration:
        """Each word is one more chance for other speech to pass. And where words `fit` unusually well, one must too.

        The fit says nothing of larger vocabularies, whose words share their sounds and so add fewer chances.
        """
        return self.calibration.shifted(self.trait_weights @ [np.log(min(n_words, self.most_words)), fit])


@cache
def usual_confidence() -> Usual:
    values = json.loads(USUAL_FILE.read_text())
    values |= {name: np.array(value, np.float32) for name, value in values.items() if isinstance(value, list)}
    trait_weights, most_words = values.pop("trait_weights"), values.pop("most_words")
    return Usual(Calibration(**values, least_speech=5, most_speech_beside=45), trait_weights, most_words)


def _scores(engine: RobustEngine, clips: Sequence[Floats]) -> Scores:
    assert isinstance(engine.acoustics, EncoderAcoustics)
    return engine.acoustics.of_features(clips)


def _rows(engine: RobustEngine, clips: Sequence[Floats], alpha: float | None) -> Floats:
    return np.concatenate([engine.match(_scores(engine, piece), alpha)[0] for piece in pieces(clips, 64)])


class Examiner:
    def __init__(
        self, encoder: Encoder, material: Material, takes: Sequence[Spoken], jitter: float, rng: np.random.Generator
    ) -> None:
        self._encoder, self._material, self._takes, self._rng = encoder, material, takes, rng
        self._voice_spread = np.float32(VOICE_SPREAD * jitter)

    def near_misses(self, engine: RobustEngine) -> tuple[Ints, Ints]:
        """The generated words that come nearest to a word; and apart, those that are all but surely one."""
        words = self._material.generated
        chances = chance_of(engine.calibration.log_odds(self._rows_of(engine, words, CLEAN), Setting.STREAM))
        near = words[np.argsort(-chances)[: int(NEAR_MISSES * len(words))]]
        return near, words[chances > SURELY_ANOTHER]

    def _rows_of(self, engine: RobustEngine, takes: Ints, snr: float) -> Floats:
        return _rows(engine, self._material.versions(takes, snr, self._rng), engine.alpha)

    def _heard_in_sentences(self, engine: RobustEngine, held: Ints) -> tuple[list[int], list[int]]:
        """Each word said, and the one heard in its place or -1."""
        truth: list[int] = []
        heard: list[int] = []
        for take in (self._takes[i] for i in held):
            ((found, _),) = engine.transcribe(_scores(engine, [take.features]), None, engine.alpha)
            own, numbers = list(take.words), found.numbers if found else []
            for edit in Levenshtein.editops(take.words, numbers):
                if edit.tag != "insert":
                    own[edit.src_pos] = numbers[edit.dest_pos] if edit.tag == "replace" else -1
            truth, heard = [*truth, *take.words], heard + own
        return truth, heard

    def tune(self, engine: RobustEngine, held: Ints, by_group: bool) -> tuple[RobustEngine, Tuning]:
        """α and the calibration, from the held-out single words as they are and in noise."""
        held = self._rng.permutation(held)[: 4 * TUNING_CLIPS]
        is_single = np.array([len(self._takes[i].words) == 1 for i in held])
        truth, heard = self._heard_in_sentences(engine, held[~is_single])
        if len(single := held[is_single]):
            varied = np.resize(single, min(max(len(single), 100), TUNING_CLIPS))
            voices = self._encoder.scatter("speech", len(varied), self._rng) * self._voice_spread
            clips = [self._takes[i].features for i in single]
            clear = self._material.versions(varied, CLEAN, self._rng)
            clips += [features + voice for features, voice in zip(clear, voices, strict=True)]
            n_quiet = len(clips)
            for snr in (20.0, 10.0, 0.0):
                clips += self._material.versions(varied, snr, self._rng)
            words = np.array([self._takes[i].words[0] for i in np.concatenate([single, *[varied] * 4])])
            rows_at = cache(lambda alpha: _rows(engine, clips, alpha))
            alpha = choose_alpha(lambda a: engine.word_scores(rows_at(a)), words, MOST_SHARPNESS, 0)
            rows = rows_at(alpha)
            right = (rows[:, WORD] == words) & (rows[:, STOP] > 0) & (np.arange(len(rows)) < n_quiet)
            above_usual = float((rows[right, Field.OVER_SPEECH] - USUAL_FIT).sum()) / max(int(right.sum()), 1)
            fit = above_usual * len(single) / (len(single) + FIT_EVIDENCE)
            calibration = usual_confidence().for_model(len(engine.chains.offsets) - 1, fit)
            if engine.word_scores(rows).shape[1] > 1:
                # A few speakers' errors decide the fit, so it moves only half way.
                sharpness = fit_sharpness(engine.word_scores(rows), words, MOST_SHARPNESS)
                calibration = replace(calibration, sharpness=(sharpness * calibration.sharpness) ** 0.5)
            engine = replace(engine, alpha=alpha, calibration=calibration)
            truth += words[: len(single)].tolist()
            heard += rows_at(alpha)[: len(single), WORD].astype(int).tolist()
        alpha = engine.alpha or 0.0
        return engine, Tuning(alpha, engine.calibration.sharpness, np.array(truth), np.array(heard), by_group)

    def pause(self, engine: RobustEngine) -> float:
        """Seconds that outlast the pause in any phrase whose start could pass for another word."""
        gaps = defaultdict(list)
        for take in self._takes:
            quiet = runs(self._encoder.speech_odds(take.features[take.span]) < 0) + take.span.start
            quiet = quiet[np.diff(quiet)[:, 0] * STEP_SECONDS > engine.pause] if len(take.words) == 1 else quiet[:0]
            starts = [take.features[: first + 2] for first, _ in quiet]
            rows = _rows(engine, starts, engine.alpha) if starts else np.zeros((0, Field.N_FIELDS))
            passes = chance_of(engine.calibration.log_odds(rows, Setting.STREAM)) > PREFIX_CHANCE
            gaps[take.words].append(np.diff(quiet[passes & (rows[:, WORD] != take.words[0])]).max(initial=0))
        longest = max(np.quantile(own, 0.5, method="higher") for own in gaps.values())
        return round(1.25 * float(longest) * STEP_SECONDS, 2)

    def mislabelled(self, engine: RobustEngine, suspects: Ints) -> dict[int, int]:
        """The suspects that the model, which has not heard them, is sure are another word; and that word."""
        if not len(suspects):
            return {}
        scores = engine.word_scores(_rows(engine, [self._takes[i].features for i in suspects], None))
        return {
            index: int(chances.argmax())
            for index, chances in zip(suspects.tolist(), softmax(engine.calibration.sharpness * scores), strict=True)
            if chances.argmax() != self._takes[index].words[0] and chances.max() > SURELY_ANOTHER
        }
