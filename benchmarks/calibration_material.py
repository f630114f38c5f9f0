"""What `calibration.py` fits on: models of several kinds, and tuning material as the encoder hears it."""

from functools import cache
from itertools import cycle
from typing import NamedTuple

import numpy as np
import streams
from listening import Listening, read_all
from recordings import RATE, Part, data_folder, shuffled
from sentences import strings

from tchmm.audio.noise import add_noise, noise_piece, speech_power, word_span
from tchmm.audio.reading import read_clip
from tchmm.audio.spectra import mel_analyser
from tchmm.speech.confidence import Setting
from tchmm.speech.encoder import N_BANDS, pretrained

WORD, OTHER_SPEECH, NO_SPEECH = range(3)
# What each condition holds, where it is searched, and its weight: in all, or for long audio that of each word found.
CONDITIONS = {
    "clean": (WORD, Setting.CLIP, 700),
    "trimmed": (WORD, Setting.CLIP, 300),
    "10 dB": (WORD, Setting.CLIP, 500),
    "0 dB": (WORD, Setting.CLIP, 3000),
    "other words": (OTHER_SPEECH, Setting.CLIP, 1800),
    "other words in noise": (OTHER_SPEECH, Setting.CLIP, 50),
    "noise": (NO_SPEECH, Setting.CLIP, 4000),
    "stream": (WORD, Setting.STREAM, 450),
    "10 dB stream": (WORD, Setting.STREAM, 250),
    "room": (WORD, Setting.STREAM, 350),
    "gain": (WORD, Setting.STREAM, 250),
    "clipped": (WORD, Setting.STREAM, 800),
    "unpaused": (OTHER_SPEECH, Setting.STREAM, 60),
    "other stream": (OTHER_SPEECH, Setting.STREAM, 300),
    "talk": (OTHER_SPEECH, Setting.STREAM, 4),
    "talk in rooms": (OTHER_SPEECH, Setting.STREAM, 0.2),
    "talk in noise": (OTHER_SPEECH, Setting.STREAM, 0.2),
    "sounds": (NO_SPEECH, Setting.STREAM, 8),
    "music": (NO_SPEECH, Setting.STREAM, 6),
}
LONG = ("talk", "talk in rooms", "talk in noise", "sounds", "music")
N_SENTENCES = 150


class Kind(NamedTuple):
    """Of sentence, under a grammar of any three of most of a model's words."""

    inside: bool
    weight: float
    n_words: int
    stranger: str | None = None  # who takes the place of the first or the last: a word of the "model", or of "no model"
    snr: float | None = None


SENTENCES = {
    "three words": Kind(True, 6, 3),
    "at 10 dB": Kind(True, 4, 3, snr=10),
    "at 0 dB": Kind(True, 2, 3, snr=0),
    "two words": Kind(False, 6, 2),
    "four words": Kind(False, 6, 4),
    "a word that the grammar lacks": Kind(False, 6, 3, "model"),
    "three, and one that the model lacks": Kind(False, 6, 4, "no model"),
}


def encoded(clips):
    powers = mel_analyser(RATE, N_BANDS).powers_of([clip.astype(np.float32) for clip in clips])
    return pretrained().of_powers(powers, as_scored=True)


class Material(Listening):
    def __init__(self, music):
        super().__init__(data_folder(), True, None, music, 1)
        self.rng, self.rooms = np.random.default_rng(0), cycle(read_all(self.data / "rooms/train"))
        talk = np.concatenate([clip / clip.std() for clip in read_all(self.data / "an4/train", 3)])
        babble = sum(np.roll(talk, self.rng.integers(len(talk)))[: 60 * RATE] for _ in range(16))
        self.any_noise, self.talk = cycle([*self.noises.values(), babble]), talk
        self.features, self.sentences, self.tested = cache(self._features), cache(self._strings), cache(self._tested)

    def _background(self):
        talk = read_all(self.data / "talk/readers") + read_all(self.data / "talk/learners", 6)
        return {**super()._background(), "talk": talk}

    def _noisy(self, clip, snr, power=None):
        piece = noise_piece(next(self.any_noise), len(clip), self.rng)
        return add_noise(clip, power or speech_power(clip, RATE), piece, snr)

    def _streamed(self, clip):
        return np.concatenate([streams.hiss(1, self.rng), streams.at_peak(clip), streams.hiss(0.5, self.rng)])

    def _unpaused(self, clip):
        word, start = clip[word_span(clip, RATE)], self.rng.integers(len(self.talk) - RATE)
        talk = self.talk[start : start + RATE]
        middle = np.convolve(talk**2, np.ones(800), "same")[RATE // 3 : -RATE // 3].argmax() + RATE // 3
        before, after = np.split(talk * np.float32(0.7 * word.std() / talk.std()), [middle])
        return self._streamed(np.concatenate([before, word] if self.rng.random() < 0.5 else [word, after]))

    def _long(self, condition):
        kind, _, place = condition.partition(" in ")
        pieces = self.background().get(kind, [])[:: 1 + bool(place)]
        pieces = [np.concatenate([clip, streams.hiss(0.5, self.rng)]) for clip in pieces]
        if place == "rooms":
            pieces = [streams.in_room(clip, next(self.rooms)) for clip in pieces]
        elif place:
            pieces = [self._noisy(clip, self.rng.uniform(0, 15)) for clip in pieces]
        return [np.concatenate(pieces)] if pieces else []

    def _others(self, corpus):
        if corpus.startswith("phrases"):
            return self.phrases(corpus).near_misses
        if corpus.startswith(("arabic14", "fsdd")):
            return self.parts(corpus.replace("14", "26").replace("fsdd", "arabic26"))[1].clips
        return [read_clip(file).at(RATE) for file in self._other_english()] + self.parts("arabic26")[1].clips[::3]

    def _features(self, corpus, condition):
        if condition in LONG:
            return encoded(self._long(condition))
        if condition == "noise":
            return encoded(
                noise_piece(next(self.any_noise), n, self.rng) for n in self.rng.integers(RATE, 3 * RATE, 600)
            )
        change = {
            "trimmed": lambda clip: clip[word_span(clip, RATE)],
            "10 dB": lambda clip: self._noisy(clip, 10),
            "0 dB": lambda clip: self._noisy(clip, 0),
            "other words in noise": lambda clip: self._noisy(clip, self.rng.uniform(0, 15)),
            "stream": self._streamed,
            "other stream": self._streamed,
            "10 dB stream": lambda clip: self._noisy(np.pad(clip, RATE // 2), 10, speech_power(clip, RATE)),
            "room": lambda clip: streams.in_room(self._streamed(clip), next(self.rooms)),
            "gain": lambda clip: streams.gain_controlled(self._streamed(clip)),
            "clipped": lambda clip: streams.clipped(self._streamed(clip)),
            "unpaused": self._unpaused,
        }.get(condition, lambda clip: clip)
        return encoded(
            map(change, self._others(corpus) if condition.startswith("other") else self.tested(corpus).clips)
        )

    def cases(self, words, corpus, condition):
        """Each clip's features, and the number of its word if it has one. Other words of the corpus are left out."""
        features = self.features(None if condition in (*LONG, "noise") else corpus, condition)
        if condition.startswith("other") and corpus.startswith("arabic14"):
            said = self.parts(corpus.replace("14", "26"))[1].words
            return [(steps, None) for steps, word in zip(features, said, strict=True) if word not in words]
        if CONDITIONS[condition][0] != WORD and condition != "unpaused":
            return [(steps, None) for steps in features]
        pairs = zip(features, self.tested(corpus).words, strict=True)
        return [(steps, words.index(word)) for steps, word in pairs if word in words]

    def _strings(self, corpus, name):
        """The grammar's words; and each sentence's features and words."""
        kind, part = SENTENCES[name], self.tested(corpus)
        words = sorted(set(part.words))[2:]
        own = strings(
            part.where(lambda i: part.words[i] in words), kind.n_words - bool(kind.stranger), RATE, N_SENTENCES
        )
        clips = own.clips
        if kind.stranger:
            pool = part.where(lambda i: part.words[i] not in words).clips
            pool = pool if kind.stranger == "model" else self._others(corpus)
            strangers = (pool[i][word_span(pool[i], RATE)] for i in self.rng.integers(len(pool), size=len(clips)))
            pairs = [(clip / clip.std(), other / other.std()) for clip, other in zip(clips, strangers, strict=True)]
            clips = [np.concatenate(pair[:: self.rng.choice([-1, 1])]) for pair in pairs]
        clips = [np.pad(clip, margin) for clip, margin in zip(clips, cycle([0, RATE // 4]))]
        clips = clips if kind.snr is None else [self._noisy(clip, kind.snr) for clip in clips]
        return words, list(zip(encoded(clips), own.words, strict=True))

    def _digits(self, takes):
        files = [file for file in sorted((self.data / "fsdd").glob("*.wav")) if int(file.stem.split("_")[2]) in takes]
        return Part(
            [read_clip(file).at(RATE) for file in files], *([file.stem.split("_")[i] for file in files] for i in (0, 1))
        )

    def _tested(self, corpus):
        if corpus == "fsdd":
            return self._digits(range(5, 10))
        return self.parts(corpus)[1] if corpus[-1].isdigit() else self._wake_takes(corpus)[1]

    def recognizers(self):
        """A name, a corpus, a weight and a model."""
        for fold in range(3):
            for name, n_takes in ((f"english10.{fold}", 5), (f"arabic14.{fold}", 3)):
                yield name, name, 1 / 3, self.model(name, 0)
                yield f"{name}, {n_takes} takes", name, 0.1, self.few_model(name, n_takes, n_takes == 3, 0, fold)
        yield "fsdd", "fsdd", 0.3, self.model("fsdd", 0, self._digits(range(10, 30)))
        for name, word, n_takes in (
            ("arabic14.0", "seven", 60),
            ("arabic14.1", "stop", 20),
            ("english10.2", "yes", 20),
        ):
            takes = shuffled(self.parts(name)[0].saying(word), self.rng).where(lambda i, n=n_takes: i < n)
            yield f'"{word}" of {name}', name, 0.15, self.model(word, 0, takes)
        for name in ("english10.0", "arabic14.1"):
            takes = self.parts(name)[0].where(lambda i: i % 6 == 0)
            takes = takes._replace(clips=[self._noisy(clip, 10) for clip in takes.clips])
            yield f"{name}, in noise", name, 0.1, self.model(f"{name}-noisy", 0, takes)
        more = self.parts("arabic26.0")[0]
        more = self.parts("arabic14.0")[0] + more.where(lambda i: more.words[i] in sorted(set(more.words))[::2])
        yield "27 words", "arabic14.0", 0.2, self.model("arabic27", 0, more)
        for name in ("phrases-2.0", "phrases-3.1", "phrases-2-own.2", "phrases-3-own.0"):
            yield name, name, 0.4, self.model(name, 0)
        for phrase in ("computer", "smart mirror"):
            yield phrase, phrase, 0.3, self.model(phrase, 0, self._wake_takes(phrase)[0])
