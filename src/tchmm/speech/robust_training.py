"""The recipe of the default recognizer."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, count
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.hmm.holdout import held_out_part
from tchmm.hmm.networks import FIRST_STATE, LONGEST_SLOT, WordChains
from tchmm.hmm.slots import learn_step_slots
from tchmm.hmm.tuning import Tuning
from tchmm.parallel import Progress, map_threads, one_blas_thread, pieces
from tchmm.speech.acoustics import EncoderAcoustics
from tchmm.speech.bootstrap import Aligner, Spoken, class_means
from tchmm.speech.encoder import FRAMES_A_STEP, WIDTH, Encoder, spread_of
from tchmm.speech.head_training import HeadTrainer, Steps, Teacher, from_levels
from tchmm.speech.material import Material
from tchmm.speech.memory import Memory
from tchmm.speech.robust import RobustEngine
from tchmm.speech.robust_tuning import Examiner, usual_confidence
from tchmm.speech.suspects import find_suspects
from tchmm.speech.takes import Take

N_FOLDS = 5  # one is held out
# Each round's share of the scenes, and its pace: to a first alignment, on trusted takes, and on all.
ROUNDS = ((0.15, 1.0), (0.35, 1.0), (0.5, 0.8))
GROWING_SHARE = 0.17  # of the scenes, in a model that grows
SCENES_BY_ROOT, SCENES, SCENES_A_WORD = 600, (3000, 28_000), 60  # by the root of the words said; the bounds; the least
STEPS_AN_UPDATE, MOST_UPDATES = 200, 12_000  # the scenes hold this many steps for each update
JITTER = (0.15, 0.9)  # with many takes of a word, and with three
SHORTEST_PAUSE = 0.06  # seconds; the encoder has heard 0.12 more
# Log odds against other speech, by setting: whoever gives speech to ignore expects to meet some in streams.
# On tuning speakers it about halves the triggers, and loses a point of words found.
WITH_UNKNOWN = np.array([0, -0.75, -0.75, 0])
WORD_COST, UNTESTED_ALPHA = 5.0, 0.1


class Course(NamedTuple):
    """All that a model is to learn."""

    encoder: Encoder
    bands: Bands
    takes: Sequence[Take]
    said: Sequence[tuple[int, ...]]  # the words of each
    n_words: int
    speakers: Ints | None
    unknown: Sequence[Take]
    noise: Sequence[Floats]
    base: RobustEngine | None  # which knows the first words


def _hear(course: Course, n_jobs: int | None) -> list[Spoken]:
    def features_of(takes: Sequence[Take]) -> list[Floats]:
        encoded = course.encoder.of_powers([take.features for take in takes], as_scored=True)
        return [features.astype(np.float16) for features in encoded]

    spoken, heard = [], map_threads(features_of, list(pieces(course.takes, 64)), n_jobs)
    for take, features, words in zip(course.takes, chain(*heard), course.said, strict=True):
        assert take.span
        loud = slice(take.span.start // FRAMES_A_STEP, take.span.stop // FRAMES_A_STEP + 1)
        first, stop = course.encoder.spoken_span(features, least_odds=-0.2)
        # A sentence's span is already the encoder's. A word that the encoder hardly takes for speech keeps its own.
        by_ear = len(words) == 1 and 3 * (stop - first) > loud.stop - loud.start
        spoken.append(Spoken(features, slice(first, stop) if by_ear else loud, words))
    return spoken


class _Trainer:
    def __init__(self, course: Course, seed: int, n_jobs: int | None, progress: Progress) -> None:
        self.course, self.n_jobs, self.progress, self._seed = course, n_jobs, progress, seed
        self.rng, self.spoken, base = np.random.default_rng(seed), _hear(course, n_jobs), course.base
        self.single = np.flatnonzero([len(words) == 1 for words in course.said])
        self._n_known = len(base.chains.offsets) - 1 if base else 0
        known = np.diff(base.chains.offsets) if base else np.zeros(0, np.intp)
        self.aligner = Aligner(course.encoder, self.spoken, course.n_words, known)
        self.material = Material(course.encoder, course.bands, course.takes, course.unknown, course.noise, self.rng)
        counts = np.bincount(np.concatenate(course.said), minlength=course.n_words)
        self._weights = np.array([np.mean(counts[list(words)] ** -0.7) for words in course.said])
        n_heard, n_said = np.count_nonzero(counts), counts.sum()
        n_scenes = max(np.clip(SCENES_BY_ROOT * n_said**0.5, *SCENES), SCENES_A_WORD * n_heard)
        self._n_scenes = n_scenes * (GROWING_SHARE if base else 1)
        self.jitter = JITTER[0] + (JITTER[1] - JITTER[0]) * min(3 * n_heard / n_said, 1) ** 0.5
        teacher = None
        if base and base.memory and isinstance(base.acoustics, EncoderAcoustics):
            teacher = Teacher(base.acoustics, base.memory)
            self.realign(base.acoustics, [i for i, words in enumerate(course.said) if max(words) < self._n_known])
        self.head = HeadTrainer(course.encoder, self.aligner.offsets, self.jitter, teacher, self.rng)
        self._n_updates, self._n_done = 0, count(1)

    def realign(self, acoustics: EncoderAcoustics, takes: Sequence[int]) -> None:
        self.aligner.realign(
            lambda i, columns: acoustics.of_features([self.spoken[i].features]).rows[:, columns], takes
        )

    def run(self, number: int, heard: Ints, trusted: Ints) -> RobustEngine:
        """One round, on fresh scenes of the takes `heard`. The `trusted` ones give the slots."""
        course, base, (share, pace) = self.course, self.course.base, ROUNDS[number]
        weights = self._weights * np.isin(np.arange(len(self._weights)), heard)
        self.material.label(self.aligner)
        steps = self.material.steps(weights, self.single, share * self._n_scenes, (self._seed, number), self.n_jobs)
        self._n_updates = self._n_updates or min(round(len(steps.classes) / share / STEPS_AN_UPDATE), MOST_UPDATES)
        total = sum(int(own * self._n_updates) for own, _ in ROUNDS)
        layers = self.head.run(
            steps,
            int(share * self._n_updates),
            pace,
            lambda: self.progress("training", next(self._n_done), total),
            self.n_jobs,
        )
        acoustics = EncoderAcoustics(course.bands.rate, course.encoder, *layers)
        chains, memory = self._chains(trusted), self._memory(steps) if number == len(ROUNDS) - 1 else None
        if base:
            return replace(base, acoustics=acoustics, chains=chains, memory=memory)
        calibration = usual_confidence().for_model(course.n_words)
        return RobustEngine(acoustics, chains, calibration, memory, UNTESTED_ALPHA, WORD_COST, SHORTEST_PAUSE)

    def _chains(self, takes: Ints) -> WordChains:
        """The slots of a model that grows only widen."""
        offsets, base = self.aligner.offsets, self.course.base
        chains = WordChains(offsets, np.tile([np.inf, 0], (offsets[-1], 1)))
        if base:
            chains.slots[: len(base.chains.slots)] = base.chains.slots
        for word, durations in self.aligner.durations(takes.tolist()).items():
            # A few uneven takes can give a slot too long for a model file.
            own, learned = chains.slots[chains.states(word)], learn_step_slots(durations).clip(max=LONGEST_SLOT)
            own[:, 0] = np.minimum(own[:, 0], learned[:, 0])
            own[:, 1] = np.maximum(own[:, 1], learned[:, 1])
        return chains

    def _memory(self, steps: Steps) -> Memory:
        levels, classes, _ = steps
        chosen = np.flatnonzero(classes >= FIRST_STATE)
        chosen = chosen[:: len(chosen) // 200_000 + 1]
        features, states = from_levels(levels[chosen]), classes[chosen] - FIRST_STATE
        means = class_means(features, states, self.aligner.offsets[-1])
        if self.course.base and (earlier := self.course.base.memory):
            n = len(earlier.means)
            heard = np.isin(np.arange(n), states)[:, None]
            means[:n] = earlier.means + np.float32(0.2) * heard * (means[:n] - earlier.means)
            return Memory(means.astype(np.float16), earlier.spread)
        some = slice(None, None, len(states) // 50_000 + 1)
        return Memory(means.astype(np.float16), spread_of(features[some] - means[states[some]]))

    def suspects(self) -> Ints:
        """Among the takes of single words."""
        heard, words = np.unique(np.array([self.course.said[i][0] for i in self.single.tolist()]), return_inverse=True)
        speech = [self.spoken[i].features[self.spoken[i].span, :WIDTH].astype(np.float32) for i in self.single]
        n_states = np.diff(self.aligner.offsets)[heard.astype(np.intp)]
        suspects: Ints = self.single[find_suspects(speech, words, n_states, self.n_jobs)]
        return suspects

    def held_out(self, trusted: Ints) -> tuple[Ints, bool]:
        """Some takes, and whether they are whole speakers'. Every word stays behind too."""
        said, speakers = [self.course.said[i] for i in trusted], self.course.speakers
        kinds = np.unique([words[0] if len(words) == 1 else -1 for words in said], return_inverse=True)[1]
        part, by_group = held_out_part(kinds, None if speakers is None else speakers[trusted], N_FOLDS, self._seed)
        staying = {word for words, held in zip(said, part, strict=True) if not held for word in words}
        return trusted[part & [staying.issuperset(words) for words in said]], by_group


def train_robust(
    course: Course, seed: int, n_jobs: int | None, progress: Progress
) -> tuple[RobustEngine, Tuning | None, dict[int, int]]:
    """One run of training serves twice: part-way, with a fold still unseen, it sets α and the calibration.

    Takes that may be mislabelled are unseen until then too. Those that are stay out, and the dict has the word
    heard in each. A model that grows keeps its settings, so it holds nothing else out.
    """
    with one_blas_thread():
        trainer, everything, tuning = _Trainer(course, seed, n_jobs, progress), np.arange(len(course.takes)), None
        suspects = trainer.suspects()
        trusted = np.delete(everything, suspects)
        held, by_group = (trusted[:0], False) if course.base else trainer.held_out(trusted)
        heard = trusted[~np.isin(trusted, held)]
        engine = trainer.run(0, heard, trusted)
        assert isinstance(engine.acoustics, EncoderAcoustics)
        trainer.realign(engine.acoustics, everything.tolist())
        examiner = Examiner(course.encoder, trainer.material, trainer.spoken, trainer.jitter, trainer.rng)
        trainer.material.stress(*examiner.near_misses(engine))
        engine = trainer.run(1, heard, trusted)
        if len(held):
            engine, tuning = examiner.tune(engine, held, by_group)
        if course.unknown and not course.base:
            engine = replace(engine, calibration=engine.calibration.shifted(WITH_UNKNOWN))
        mislabelled = examiner.mislabelled(engine, suspects)
        kept = np.setdiff1d(everything, list(mislabelled))
        engine = replace(trainer.run(2, kept, kept), alpha=engine.alpha, calibration=engine.calibration)
        return replace(engine, pause=max(engine.pause, examiner.pause(engine))), tuning, mislabelled
