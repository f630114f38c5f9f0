"""What a model learns from: scenes of its takes and of speech that is no word, with a class for every step."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.denoising import separate
from tchmm.audio.noise_bank import NoiseBank, lone_sound
from tchmm.audio.variation import Variation
from tchmm.hmm.networks import BACKGROUND, FIRST_STATE, OTHER_SPEECH
from tchmm.parallel import map_threads
from tchmm.speech.bootstrap import Aligner
from tchmm.speech.encoder import FRAMES_A_STEP, Encoder
from tchmm.speech.head_training import Steps, to_levels
from tchmm.speech.takes import Take

FLICKER = 0.5  # the power of a noise's flicker that generated words are given
NEAR_MISS_WEIGHT = 3
N_MADE_UP, N_LONE_SOUNDS = 300, 60
# Shares of the takes drawn, beside 1 for the words.
GENERATED_SHARE, MADE_UP_SHARE, UNKNOWN_SHARE, LONE_SOUND_SHARE = 1.0, 0.06, 0.5, 0.02
CLIPPED_SHARE = 0.4  # of the words
QUIET_SHARE, NOISELESS_SHARE, NOISE_ONLY_SHARE, JOINED_SHARE = 0.2, 0.08, 0.03, 0.3  # of the scenes
LOWEST_SNR = -5.0
SCENES_AT_ONCE = 64


def nonsense(speech: Sequence[Floats], bands: Bands, rng: np.random.Generator) -> list[Floats]:
    """Speech that is no word: words played backwards, and scraps of several joined up, some in a distorted voice."""
    warps = bands.warps(0.3)

    def any_word() -> Floats:
        return speech[int(rng.integers(len(speech)))]

    def scrap(distorted: bool) -> Floats:
        word, size = any_word(), rng.integers(8, 22)
        start = rng.integers(max(word.shape[1] - size, 1))
        part = word[:, start : start + size][:, :: rng.choice([-1, 1])]
        fade = np.minimum(2 * np.sin(np.pi * (np.arange(part.shape[1]) + 0.5) / part.shape[1]), 1) ** 2
        faded: Floats = (rng.choice(warps) @ part if distorted else part) * fade.astype(np.float32)
        return faded

    joined = [[scrap(i % 2 == 0) for _ in range(rng.integers(2, 6))] for i in range(N_MADE_UP * 2 // 3)]
    backwards = [any_word()[:, :150][:, ::-1] for _ in range(N_MADE_UP // 3)]
    return backwards + [bands.at_unit_power(np.concatenate(scraps, axis=1)) for scraps in joined]


def with_whole_words(classes: Ints, starts: Ints, offsets: Ints) -> Ints:
    """The classes of scenes that begin at `starts`, with each word led in from its first state and out to its last.

    Trimming takes a word's weak edges away, but the search must still pass their states.
    """
    firsts = FIRST_STATE + offsets
    words, begins = firsts.searchsorted(classes, "right") - 1, np.zeros(len(classes) + 1, bool)
    begins[1:-1], begins[starts] = (np.diff(words) != 0) | (np.diff(classes) < 0), True
    bounds, own, steps = np.flatnonzero(begins), begins[:-1].cumsum(), np.arange(len(classes))
    least, most = firsts[words + 1] - (bounds[own] - steps), firsts[words] + (steps - bounds[own - 1])
    return np.where((words >= 0) & (least <= most), classes.clip(least, most), classes).astype(classes.dtype)


def _without_noise(bands: Bands, takes: Sequence[Floats], spans: Sequence[slice]) -> tuple[list[Floats], list[Floats]]:
    """The takes as in quiet; and their noise as one recording, if it is the rule among them and so likely in use."""
    parted = [separate(bands, take, span) for take, span in zip(takes, spans, strict=True)]
    noises = [bands.at_unit_power(noise) for _, noise in parted if noise is not None]
    usual = [np.concatenate(noises[:: len(noises) // 500 + 1], axis=1)] if len(noises) > len(takes) / 3 else []
    return [speech for speech, _ in parted], usual


class Material:
    """The takes, the same clipped, the speech to ignore, generated and made-up speech, and sounds, to vary."""

    def __init__(
        self,
        encoder: Encoder,
        bands: Bands,
        takes: Sequence[Take],
        unknown: Sequence[Take],
        noise: Sequence[Floats],
        rng: np.random.Generator,
    ) -> None:
        self._encoder, n_takes = encoder, 2 * len(takes)
        spans = [take.span or slice(0) for take in [*takes, *takes, *unknown]]
        powers = [take.features for take in takes] + [take.clipped for take in takes] + [t.features for t in unknown]
        powers, own_noise = _without_noise(bands, powers, spans)
        speech = [take[:, span] for take, span in zip(powers, spans, strict=True)]
        del speech[len(takes) : n_takes]
        bank = NoiseBank(bands, speech, [*noise, *own_noise], rng)
        # Their codebooks have smoothed away the flicker that any recording has.
        generated = [
            bands.at_unit_power(bands.narrowed(word) * bank.flicker(word.shape[1], rng) ** FLICKER)
            for word in encoder.generated_words()
        ]
        made_up = generated + nonsense(speech, bands, rng) + [lone_sound(bands, rng) for _ in range(N_LONE_SOUNDS)]
        counts = [len(unknown), len(generated), N_MADE_UP, N_LONE_SOUNDS]
        shares = [UNKNOWN_SHARE, GENERATED_SHARE, MADE_UP_SHARE, LONE_SOUND_SHARE]
        self._weights = np.append(np.zeros(n_takes), np.repeat(shares / np.maximum(counts, 1), counts))
        self.generated = len(powers) + np.arange(len(generated))
        powers, spans = powers + made_up, [*spans, *(slice(0, word.shape[1]) for word in made_up)]
        self._labels = [np.full(take.shape[1], BACKGROUND, np.int32) for take in powers]
        for index in range(n_takes, len(powers) - N_LONE_SOUNDS):
            self._labels[index][spans[index]] = OTHER_SPEECH
        self._offsets: Ints = np.zeros(1, np.intp)  # of the words' states; `label` gives them
        self._voiced = [labels != BACKGROUND for labels in self._labels]
        bounds = np.array([(span.start, span.stop) for span in spans])
        self._variation = Variation(bands, powers, bounds, bank)

    def stress(self, near_misses: Ints, same: Ints) -> None:
        """Draw these generated words more often, and never those that are the `same` as a word to learn."""
        self._weights[near_misses] *= NEAR_MISS_WEIGHT
        self._weights[same] = 0

    def label(self, aligner: Aligner) -> None:
        """Give each take the classes of its steps, and tell which hold speech."""
        self._offsets, classes, voiced = aligner.offsets, aligner.classes() * 2, aligner.voiced() * 2
        for frames, steps in chain(zip(self._labels, classes, strict=False), zip(self._voiced, voiced, strict=False)):
            repeated = np.repeat(steps, FRAMES_A_STEP)[: len(frames)]
            frames[: len(repeated)] = repeated

    def versions(self, takes: Ints, snr: float, rng: np.random.Generator) -> list[Floats]:
        """The encoder's features for a fresh version of each take."""
        scenes = self._variation.draw(takes, np.ones_like(takes), np.full(len(takes), snr), rng)
        return self._encoder.of_powers(scenes.powers, as_scored=True)

    def steps(self, weights: Floats, single: Ints, n_scenes: float, seed: Sequence[int], n_jobs: int | None) -> Steps:
        """Scenes of takes drawn by their `weights`. Some join several of the `single` words, as a sentence would."""
        chances = self._weights.copy()
        chances[: 2 * len(weights)] = np.outer([1 - CLIPPED_SHARE, CLIPPED_SHARE], weights / weights.sum()).ravel()
        n_drawn = int(1.2 * SCENES_AT_ONCE * chances.sum())
        chances, joinable = chances / chances.sum(), np.isin(np.arange(len(chances)), single)
        labels, voiced = np.concatenate([*self._labels, [BACKGROUND]]), np.concatenate([*self._voiced, [False]])

        def draw(number: int) -> Steps:
            rng, n = np.random.default_rng([*seed, number]), SCENES_AT_ONCE
            takes = rng.choice(len(chances), n_drawn, p=chances)
            takes = takes[np.argsort(~joinable[takes], kind="stable")]
            sizes = rng.integers(2, 4, min(int(JOINED_SHARE * n), int(joinable[takes].sum()) // 3))
            sizes = np.append(sizes, np.ones(len(takes) - sizes.sum(), int))
            n = len(sizes)
            snrs = np.where(rng.random(n) < QUIET_SHARE, rng.uniform(25, 60, n), LOWEST_SNR + 30 * rng.random(n) ** 1.2)
            snrs[rng.random(n) < NOISELESS_SHARE] = np.inf
            snrs[rng.random(n) < NOISE_ONLY_SHARE] = -np.inf
            scenes = self._variation.draw(takes, sizes, snrs, rng)
            features, starts = self._encoder.compiled.encode(scenes.powers)
            middles = (own[1 : len(own) // FRAMES_A_STEP * FRAMES_A_STEP : FRAMES_A_STEP] for own in scenes.sources)
            sources = np.concatenate(list(middles))
            return Steps(to_levels(features), with_whole_words(labels[sources], starts, self._offsets), voiced[sources])

        drawn = map_threads(draw, range(math.ceil(n_scenes / SCENES_AT_ONCE)), n_jobs)
        return Steps(*map(np.concatenate, zip(*drawn, strict=True)))
