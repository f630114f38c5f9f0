"""What the network learns from: the takes, speech that is no word, and a class for every frame."""

from collections.abc import Sequence

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.denoising import separate
from tchmm.audio.noise_bank import NoiseBank, lone_sound
from tchmm.audio.variation import Variation
from tchmm.kernels import network as kernel
from tchmm.speech import bootstrap
from tchmm.speech.network import FRAMES_A_STEP
from tchmm.speech.takes import Take

BACKGROUND, OTHER_SPEECH, FIRST_STATE = 0, 1, 2  # the network's classes
UNKNOWN, MADE_UP, LONE_SOUND = -1, -2, -3  # in place of a word's number
MADE_UP_SHARE = 0.09  # of the draws; more where the words are few and so give less contrast
UNKNOWN_SHARE, LONE_SOUND_SHARE = 0.35, 0.025
N_MADE_UP, N_LONE_SOUNDS = 600, 200
QUIET_SHARE, NOISE_ONLY_SHARE, TRIMMED_SHARE, MASKED_SHARE = 0.22, 0.05, 0.22, 0.2
LOWEST_SNR = -5.0
LESSON_MARGINS = (0, 30)  # frames around the word
CLIP_MARGINS = (10, 35)  # the same, in versions that stand for users' clips


def nonsense(speech: Sequence[Floats], bands: Bands, rng: np.random.Generator) -> list[Floats]:
    """Speech that is no word: words played backwards, and scraps of several joined up, some in a distorted voice."""
    warps = bands.warps(0.4)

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
    backwards = [any_word()[:, ::-1] for _ in range(N_MADE_UP // 3)]
    return backwards + [bands.at_unit_power(np.concatenate(scraps, axis=1)) for scraps in joined]


def _without_noise(bands: Bands, takes: list[Floats], spans: list[slice]) -> tuple[list[Floats], list[Floats]]:
    """The takes as in quiet; and their noise as one recording, if it is the rule among them and so likely in use."""
    parted = [separate(bands, take, span) for take, span in zip(takes, spans, strict=True)]
    noises = [bands.at_unit_power(noise) for _, noise in parted if noise is not None]
    usual = len(noises) > len(takes) / 3
    return [speech for speech, _ in parted], [
        np.concatenate(noises[:: len(noises) // 500 + 1], axis=1)
    ] if usual else []


class Material:
    """The takes, other speech after them, a class for each of their frames, and the means to vary them."""

    def __init__(
        self,
        bands: Bands,
        takes: Sequence[Take],
        unknown: Sequence[Take],
        noise: Sequence[Floats],
        seed: int,
        n_jobs: int | None,
    ) -> None:
        rng = np.random.default_rng(seed)
        self.bands, self.n_states = bands, bootstrap.count_states(takes)
        self.first_classes = FIRST_STATE + self.n_states.cumsum() - self.n_states
        spans = [take.span or slice(0) for take in [*takes, *unknown]]
        powers, own_noise = _without_noise(bands, [take.features for take in [*takes, *unknown]], spans)
        speech = [take[:, span] for take, span in zip(powers, spans, strict=True)]
        made_up = nonsense(speech, bands, rng) + [lone_sound(bands, rng) for _ in range(N_LONE_SOUNDS)]
        powers += made_up
        spans += [slice(0, word.shape[1]) for word in made_up]
        others = [UNKNOWN] * len(unknown) + [MADE_UP] * N_MADE_UP + [LONE_SOUND] * N_LONE_SOUNDS
        self.words = np.array([take.word for take in takes] + others)
        labels = [np.full(take.shape[1], BACKGROUND, np.int32) for take in powers]
        paths = bootstrap.align(takes, self.n_states, n_jobs)
        for index, (word, span) in enumerate(zip(self.words, spans, strict=True)):
            if word != LONE_SOUND:
                labels[index][span] = self.first_classes[word] + paths[index] if word > UNKNOWN else OTHER_SPEECH
        self._labels = np.concatenate([*labels, [BACKGROUND]], dtype=np.int32)  # the last is for frames of no take
        self.weights = self._weights()
        self.priors = self._priors(labels)
        bounds = np.array([(span.start, span.stop) for span in spans])
        self._variation = Variation(bands, powers, bounds, NoiseBank(bands, speech, [*noise, *own_noise], rng))

    def _weights(self) -> Floats:
        """How often each take is drawn: all words alike, however many takes each has."""
        counts = np.maximum(np.bincount(self.words - LONE_SOUND), 1)
        other = max(MADE_UP_SHARE, 0.6 / (len(self.n_states) + 1))
        shares = np.array(
            [
                LONE_SOUND_SHARE,
                other,
                UNKNOWN_SHARE * (self.words == UNKNOWN).any(),
                *np.full(len(self.n_states), (1 - other) / len(self.n_states)),
            ]
        )
        weights: Floats = (shares / counts)[self.words - LONE_SOUND]
        return weights

    def _priors(self, labels: list[Ints]) -> Floats:
        each_frame = np.repeat(self.weights, [len(take) for take in labels])
        frames = np.bincount(self._labels[:-1], each_frame, FIRST_STATE + self.n_states.sum())
        frames[BACKGROUND] = frames[1:].sum()
        frames = np.maximum(frames, 0.1 * np.median(frames))
        priors: Floats = frames / frames.sum()
        return priors

    def clips(self, takes: Ints, snrs: Floats, rng: np.random.Generator) -> list[Floats]:
        """Band powers of a fresh version of each take."""
        return self._variation.draw(takes, snrs, rng, CLIP_MARGINS, TRIMMED_SHARE).clips()

    def lesson(self, takes: Ints, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """The network's inputs and classes for fresh versions of the takes, end to end."""
        n = len(takes)
        snrs = np.where(rng.random(n) < QUIET_SHARE, rng.uniform(25, 60, n), LOWEST_SNR + 30 * rng.random(n) ** 1.3)
        snrs[rng.random(n) < NOISE_ONLY_SHARE] = -np.inf
        versions = self._variation.draw(takes, snrs, rng, LESSON_MARGINS, TRIMMED_SHARE)
        inputs = kernel.contrast_many(versions.powers, versions.starts, versions.lengths)
        starts, lengths = versions.starts // FRAMES_A_STEP, versions.lengths // FRAMES_A_STEP
        inputs *= np.repeat(np.exp(0.08 * rng.standard_normal(n, np.float32)), np.diff(starts, append=inputs.shape[1]))
        # Hide a few bands or steps of some clips, so that no decision rests on them alone.
        by_band, blank = inputs.reshape(3, self.bands.count, -1), np.array([0, 0, 0.5])[:, None, None]
        for clip, along_time in np.argwhere(rng.random((n, 2)) < MASKED_SHARE).tolist():
            part = by_band[:, :, starts[clip] : starts[clip] + lengths[clip]].swapaxes(1, 1 + along_time)
            first = int(rng.random() * part.shape[1])
            part[:, first : first + 1 + int(4 * rng.random())] = blank
        return inputs, self._labels[versions.sources[::FRAMES_A_STEP]]
