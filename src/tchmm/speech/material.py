"""What the network learns from: the takes, speech that is no word, and a class for every frame."""

from collections.abc import Sequence

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.noise_bank import NoiseBank
from tchmm.audio.variation import Variation
from tchmm.speech import bootstrap
from tchmm.speech.takes import Take
from tchmm.tune import T

BACKGROUND, OTHER_SPEECH, FIRST_STATE = 0, 1, 2  # the network's classes
UNKNOWN, MADE_UP = -1, -2  # in place of a word's number
N_MADE_UP = 600
CLIP_MARGINS = (10, 35)  # frames around the word, in versions that stand for users' clips


def nonsense(speech: Sequence[Floats], bands: Bands, rng: np.random.Generator) -> list[Floats]:
    """Speech that is no word: words played backwards, and scraps of several joined up, some in a distorted voice."""
    warps = bands.warps(0.4)

    def any_word() -> Floats:
        return speech[rng.integers(len(speech))]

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


class Material:
    """The takes, other speech after them, a class for each of their frames, and the means to vary them."""

    def __init__(
        self, bands: Bands, takes: Sequence[Take], unknown: Sequence[Take], noise: Sequence[Floats], seed: int, n_jobs: int | None
    ) -> None:
        rng = np.random.default_rng(seed)
        self.bands, self.n_states = bands, bootstrap.count_states(takes)
        self.first_classes = FIRST_STATE + self.n_states.cumsum() - self.n_states
        speech = [take.features[:, take.span] for take in [*takes, *unknown]]
        made_up = nonsense(speech, bands, rng)
        powers = [take.features for take in [*takes, *unknown]] + made_up
        spans = [take.span for take in [*takes, *unknown]] + [slice(0, word.shape[1]) for word in made_up]
        self.words = np.array([take.word for take in takes] + [UNKNOWN] * len(unknown) + [MADE_UP] * len(made_up))
        labels = [np.full(take.shape[1], BACKGROUND, np.int32) for take in powers]
        paths = bootstrap.align(takes, self.n_states, n_jobs)
        for index, (word, span) in enumerate(zip(self.words, spans, strict=True)):
            labels[index][span] = self.first_classes[word] + paths[index] if word > UNKNOWN else OTHER_SPEECH
        self.labels = np.concatenate(labels)
        self.weights = self._weights()
        self.priors = self._priors(labels)
        bounds = np.array([(span.start, span.stop) for span in spans if span])
        self.variation = Variation(bands, powers, bounds, NoiseBank(bands, speech, noise, rng))

    def _weights(self) -> Floats:
        """How often each take is drawn: all words alike, however many takes each has."""
        counts = np.maximum(np.bincount(self.words - MADE_UP), 1)
        other = max(T.other, T.ov / (len(self.n_states) + 1))
        shares = np.array([other, 0.2 * (self.words == UNKNOWN).any(), *np.full(len(self.n_states), (1 - other) / len(self.n_states))])
        weights: Floats = (shares / counts)[self.words - MADE_UP]
        return weights

    def _priors(self, labels: list[Ints]) -> Floats:
        each_frame = np.repeat(self.weights, [len(take) for take in labels])
        frames = np.bincount(self.labels, each_frame, FIRST_STATE + self.n_states.sum())
        frames[BACKGROUND] = frames[1:].sum()
        frames = np.maximum(frames, 0.1 * np.median(frames))
        priors: Floats = frames / frames.sum()
        return priors

    def clips(self, takes: Ints, snrs: Floats, rng: np.random.Generator) -> list[Floats]:
        return self.variation.draw(takes, snrs, rng, CLIP_MARGINS).clips()


