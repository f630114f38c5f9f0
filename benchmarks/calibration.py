"""The confidence function that every model starts from: `python benchmarks/calibration.py [--music FOLDER]`.

It trains models of several kinds, gathers what their searches find in words, other speech and other sound, and prints
the weights and priors for `speech/robust_tuning.py`. It opens no test material.
"""

import argparse
import warnings
from functools import cache
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np
import streams
from listening import Listening, read_all
from recordings import RATE, Part, data_folder
from scipy.optimize import minimize
from tables import row, table

import tchmm
from tchmm.audio.noise import add_noise, noise_piece, speech_power, word_span
from tchmm.audio.reading import read_clip
from tchmm.speech.confidence import MEASURES, N_MEASURES, Field, Setting, chance_of
from tchmm.speech.encoder import pretrained

WORD, OTHER_SPEECH, NO_SPEECH = range(3)
# What each condition holds, where it is searched, and its weight: in all, or for long audio that of each word found.
CONDITIONS = {
    "clean": (WORD, Setting.CLIP, 300),
    "10 dB": (WORD, Setting.CLIP, 300),
    "0 dB": (WORD, Setting.CLIP, 200),
    "other words": (OTHER_SPEECH, Setting.CLIP, 900),
    "noise": (NO_SPEECH, Setting.CLIP, 900),
    "stream": (WORD, Setting.STREAM, 300),
    "10 dB stream": (WORD, Setting.STREAM, 200),
    "room": (WORD, Setting.STREAM, 150),
    "gain": (WORD, Setting.STREAM, 100),
    "clipped": (WORD, Setting.STREAM, 150),
    "unpaused": (OTHER_SPEECH, Setting.STREAM, 150),
    "other stream": (OTHER_SPEECH, Setting.STREAM, 300),
    "talk": (OTHER_SPEECH, Setting.STREAM, 3),
    "sounds": (NO_SPEECH, Setting.STREAM, 3),
    "music": (NO_SPEECH, Setting.STREAM, 3),
}
# Log odds, chosen by `listening.py --tuning` and `sentences.py --tuning`.
WARIER_ANYWHERE, SURER_IN_A_SENTENCE = 1.0, 3.5
LONG = ("talk", "sounds", "music")


class Found(NamedTuple):
    rows: np.ndarray  # in a condition of words, only the right ones
    n_tried: float  # clips, or hours


class Study(Listening):
    def __init__(self, music):
        super().__init__(data_folder(), True, None, music, 1)
        self.rng, self.rooms = np.random.default_rng(0), cycle(read_all(self.data / "rooms/train"))
        talk = np.concatenate([clip / clip.std() for clip in read_all(self.data / "an4/train", 3)])
        babble = sum(np.roll(talk, self.rng.integers(len(talk)))[: 60 * RATE] for _ in range(16))
        self.any_noise, self.talk = cycle([*self.noises.values(), babble]), talk
        self.features = cache(self._features)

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

    def _features(self, corpus, condition):
        if condition in LONG:
            pieces = self.background().get(condition, [])
            clips = [np.concatenate([x for clip in pieces for x in (clip, streams.hiss(0.5, self.rng))])] * bool(pieces)
        elif condition == "noise":
            clips = [noise_piece(next(self.any_noise), self.rng.integers(RATE, 3 * RATE), self.rng) for _ in range(300)]
        elif condition.startswith("other"):
            digits = (
                [read_clip(file).at(RATE) for file in self._other_english()]
                if corpus not in ("arabic14", "fsdd")
                else []
            )
            clips = digits + self.parts("arabic26")[1].clips[:: 1 + 2 * bool(digits)]
            clips = clips if condition == "other words" else map(self._streamed, clips)
        else:
            change = {
                "clean": lambda clip: clip,
                "10 dB": lambda clip: self._noisy(clip, 10),
                "0 dB": lambda clip: self._noisy(clip, 0),
                "stream": self._streamed,
                "10 dB stream": lambda clip: self._noisy(np.pad(clip, RATE // 2), 10, speech_power(clip, RATE)),
                "room": lambda clip: streams.in_room(self._streamed(clip), next(self.rooms)),
                "gain": lambda clip: streams.gain_controlled(self._streamed(clip)),
                "clipped": lambda clip: streams.clipped(self._streamed(clip)),
                "unpaused": self._unpaused,
            }[condition]
            clips = map(change, self.tested(corpus).clips)
        return pretrained().of_samples([np.pad(clip.astype(np.float32), (0, RATE // 16)) for clip in clips])

    def _digits(self, first_take, stop):
        files = [
            file
            for file in sorted((self.data / "fsdd").glob("*.wav"))
            if first_take <= int(file.stem.split("_")[2]) < stop
        ]
        return Part(
            [read_clip(file).at(RATE) for file in files], *([file.stem.split("_")[i] for file in files] for i in (0, 1))
        )

    def tested(self, corpus):
        if corpus == "fsdd":
            return self._digits(5, 10)
        return self.parts(corpus)[1] if corpus[-1].isdigit() else self._wake_takes(corpus)[1]

    def search(self, recognizer, corpus, condition):
        engine, (kind, setting, _) = recognizer.engine, CONDITIONS[condition]
        features = self.features(None if condition in (*LONG, "noise") else corpus, condition)
        said = [None] * len(features)
        if kind == WORD or condition == "unpaused":
            numbers = {word: number for number, word in enumerate(recognizer.words)}
            pairs = zip(features, self.tested(corpus).words, strict=True)
            features, said = zip(*((steps, numbers[word]) for steps, word in pairs if word in numbers), strict=True)
        kept = [np.zeros((0, Field.N_FIELDS))]
        for steps, word in zip(features, said, strict=True):
            scores = engine.acoustics.of_features([steps])
            if setting == Setting.CLIP:
                rows = engine.match(scores, engine.alpha)[0]
            elif (rows := engine.word_stream(engine.alpha).feed(scores.rows, True)) is None:
                continue
            rows = rows[:, : Field.N_FIELDS]
            kept.append(rows[rows[:, Field.WORD] == word][-1:] if kind == WORD else rows)
        hours = streams.hours_of(self.background().get(condition, []))
        return Found(np.concatenate(kept), hours or max(len(features), 1))

    def recognizers(self):
        """A name, a corpus, a weight and a model."""
        for name in ("english10", "arabic14"):
            yield name, name, 1, self.model(name, 0)
        yield "english10, five takes", "english10", 0.3, self.few_model("english10", 5, False, 0, 0)
        yield "arabic14, three takes", "arabic14", 0.3, self.few_model("arabic14", 3, True, 0, 0)
        yield "fsdd", "fsdd", 0.3, self.model("fsdd", 0, self._digits(10, 30))
        yield "one word", "arabic14", 0.3, self.model("seven", 0, self.parts("arabic14")[0].saying("seven"))
        for phrase in ("computer", "smart mirror"):
            yield phrase, phrase, 0.3, self.model(phrase, 0, self._wake_takes(phrase)[0])


def fit(examples):
    """(N_MEASURES + 2, 2): weights, and the priors of clips and of streams. Which rival it is matters little."""
    parts = []
    for model_weight, _, by_condition in examples.values():
        for name, (rows, n_tried) in by_condition.items():
            kind, setting, weight = CONDITIONS[name]
            weight = model_weight * weight / (1 if name in LONG else max(n_tried, 60))
            parts.append(np.c_[rows[:, MEASURES], np.tile([setting == 0, setting == 1, kind, weight], (len(rows), 1))])
    *measures, kinds, weights = np.concatenate(parts).T
    scale = np.append(np.std(measures[:N_MEASURES], axis=1), [1, 1])
    inputs, own, weights = np.transpose(measures) / scale, np.eye(3)[kinds.astype(int)], weights / weights.sum()
    free = np.ones((N_MEASURES + 2, 2))
    free[Field.BEFORE - MEASURES.start : N_MEASURES, 1] = 0

    def loss(values):
        values = values.reshape(-1, 2) * free
        odds = np.exp(np.c_[np.zeros(len(inputs)), np.clip(-inputs @ values, -50, 50)])
        total, slopes = (
            2e-5 * (values[:N_MEASURES] ** 2).sum(),
            4e-5 * values * (np.arange(len(values)) < N_MEASURES)[:, None],
        )
        for share, allowed in ((0.1, own), (0.9, np.where(own[:, :1], own, [0, 1, 1]))):
            right = odds * allowed
            total += share * weights @ np.log(odds.sum(axis=1) / right.sum(axis=1))
            gaps = right / right.sum(axis=1, keepdims=True) - odds / odds.sum(axis=1, keepdims=True)
            slopes += share * inputs.T @ (gaps[:, 1:] * weights[:, None])
        return total, (slopes * free).ravel()

    found = minimize(loss, np.zeros(free.size), jac=True, method="L-BFGS-B")
    return found.x.reshape(-1, 2) * free / scale[:, None], found.fun


def priors(fitted):
    """Of every setting, from those of clips and streams."""
    return np.array([*fitted, fitted[Setting.STREAM] - WARIER_ANYWHERE, fitted[Setting.CLIP] + SURER_IN_A_SENTENCE])


def report(title, examples, log_odds):
    table(f"{title}: % accepted, or words an hour", *CONDITIONS)
    for name, (_, calibration, by_condition) in examples.items():
        cells = []
        for condition, (rows, n_tried) in by_condition.items():
            accepted = (chance_of(log_odds(calibration, rows, CONDITIONS[condition][1])) > 0.5).sum()
            cells.append(f"{accepted / n_tried * (1 if condition in LONG else 100):.1f}")
        row(name, *cells)


def gather(study):
    return {
        name: (weight, model.engine.calibration, {c: study.search(model, corpus, c) for c in CONDITIONS})
        for name, corpus, weight, model in study.recognizers()
    }


def main(examples):
    values, loss = fit(examples)
    report("as trained", examples, lambda calibration, rows, setting: calibration.log_odds(rows, setting))
    report("by this fit", examples, lambda _, rows, setting: rows[:, MEASURES] @ values[:-2] + values[-2 + setting])
    print(
        f"\nloss {loss:.4f}\nweights {values[:-2].T.round(2).tolist()}\npriors {priors(values[-2:]).round(1).tolist()}"
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--music", type=Path, metavar="FOLDER", help="music that no test uses")
    warnings.simplefilter("ignore", tchmm.TakeWarning)
    main(gather(Study(parser.parse_args().music)))
