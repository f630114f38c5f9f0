"""Connected words and models that grow, beside their goals, on the public recordings in TCHMM_DATA.

`python benchmarks/sentences.py [ROW ...] [--tuning] [--seeds N]`, with the options of `listening.py`.
"""

import csv
import time
from functools import cache
from itertools import cycle

import numpy as np
import soundfile
import streams
from listening import Listening, main
from recordings import RATE, Part, shuffled

import tchmm
from tchmm.audio.noise import add_noise, noise_piece, speech_power, word_span
from tchmm.audio.reading import read_clip
from tchmm.experiments.word_errors import word_errors

PIN = f"public <pin> = <digit> <digit> <digit> <digit>; <digit> = {' | '.join('0123456789')};"
FSDD_RATE, N_STRINGS = 8000, 300


def an4(data, part):
    with (data / "an4" / f"{part}.csv").open() as table:
        rows = list(csv.DictReader(table))
    clips = [read_clip(data / "an4" / row["file"]).samples for row in rows]
    return Part(clips, [row["text"].split() for row in rows], [row["speaker"] for row in rows])


def strings(part, n_words, rate, n_strings=N_STRINGS):
    """Trimmed takes of one speaker, joined with no gap."""
    rng, names = np.random.default_rng(0), cycle(sorted(set(part.speakers)))
    chosen = [rng.choice(np.flatnonzero(np.equal(part.speakers, next(names))), n_words) for _ in range(n_strings)]
    clips = [np.concatenate([part.clips[i][word_span(part.clips[i], rate)] for i in own]) for own in chosen]
    return Part(clips, [[part.words[i] for i in own] for own in chosen], [part.speakers[own[0]] for own in chosen])


def errors(recognizer, part, rate=RATE, **options):
    heard = [recognizer.transcribe(clip, rate, **options) for clip in part.clips]
    figures = word_errors([(said, [r.word for r in own]) for said, own in zip(part.words, heard, strict=True)])
    return {**figures, "log_additions": np.mean([own.log_additions for own in heard])}


def accuracy(recognizer, part, rate=RATE):
    return 100 * np.mean(np.equal([r.ranking[0][0] for r in recognizer.recognize_many(part.clips, rate)], part.words))


class Sentences(Listening):
    ROWS = ("an4", "joined", "pins", "few_sentences", "more_words", "more_takes")

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.digits = cache(self._digits)

    def _parts(self, name):
        if name != "an4":
            return super()._parts(name)
        known = an4(self.data, "train")
        if not self.tuning:
            return known, an4(self.data, "test")
        held = set(sorted(set(known.speakers))[::5])
        return [known.where(lambda i, tested=tested: (known.speakers[i] in held) == tested) for tested in (False, True)]

    def _digits(self):
        """fsdd's takes 0 to 4 are its test set. Tuning tests on takes 5 and 6."""
        names = [(file, *file.stem.split("_")) for file in sorted((self.data / "fsdd").glob("*.wav"))]
        tested = range(5, 7) if self.tuning else range(5)
        sides = [[n for n in names if int(n[3]) >= tested.stop], [n for n in names if int(n[3]) in tested]]
        return [
            Part(*map(list, zip(*((soundfile.read(f, dtype="f4")[0], w, s) for f, w, s, _ in side), strict=True)))
            for side in sides
        ]

    def _in_noise(self, part, snr):
        rng, noises = np.random.default_rng(0), cycle(self.noises.values())
        noisy = [add_noise(c, speech_power(c, RATE), noise_piece(next(noises), len(c), rng), snr) for c in part.clips]
        return part._replace(clips=noisy)

    def _slots(self, name, recognizer, part, snr):
        for alpha, slots in (("auto", "with"), (None, "without")):
            figures = errors(recognizer, self._in_noise(part, snr), alpha=alpha)
            for field in ("word_errors", "insertions", "log_additions"):
                yield f"{name} at {snr} dB, {slots} slots: {field.replace('_', ' ')}", figures[field], None

    def an4(self, seed):
        test, started = self.parts("an4")[1], time.perf_counter()
        recognizer = self.model("an4", seed)
        yield "AN4: seconds to train", time.perf_counter() - started, -180
        figures = errors(recognizer, test)
        yield "AN4: word errors, %", figures["word_errors"], -6
        for field in ("word_errors_low", "word_errors_high", "substitutions", "deletions", "insertions"):
            yield f"AN4: {field.replace('_', ' ')}", figures[field], None
        yield from self._slots("AN4", recognizer, test, 10)

    def joined(self, seed):
        recognizer, test = self.model("arabic14", seed), strings(self.parts("arabic14")[1], 4, RATE)
        yield "arabic14, four words joined: word errors, %", errors(recognizer, test)["word_errors"], -2
        yield "the same at 10 dB", errors(recognizer, self._in_noise(test, 10))["word_errors"], -5
        yield from self._slots("the same", recognizer, test, 0)

    def pins(self, seed):
        known, test = self.digits()
        recognizer, pins = tchmm.train(*known, FSDD_RATE, seed=seed, n_jobs=self.n_jobs), strings(test, 4, FSDD_RATE)
        yield "fsdd: PINs right, %", 100 - errors(recognizer, pins, FSDD_RATE, grammar=PIN)["sentence_errors"], 97

        def heard(clip):
            stream = recognizer.stream(FSDD_RATE, grammar=PIN)
            return [r.word for r in stream.feed(np.pad(clip, FSDD_RATE) + streams.hiss(1 + len(clip) / RATE, rng) / 10)]

        rng = np.random.default_rng(0)
        right = [heard(clip) == [" ".join(words)] for clip, words in zip(pins.clips, pins.words, strict=True)]
        yield "the same in a stream", 100 * np.mean(right), None
        for n_digits in (3, 5):
            clips = strings(test, n_digits, FSDD_RATE).clips
            passed = [bool(recognizer.transcribe(clip, FSDD_RATE, PIN)) for clip in clips]
            yield f"{n_digits} digits taken for a PIN, %", 100 * np.mean(passed), None
            yield "the same in a stream", 100 * np.mean([bool(heard(clip)) for clip in clips]), None
        background = [clip for kind, clips in self.background().items() if kind != "sounds" for clip in clips]
        yield (
            "false PINs an hour in talk and music",
            streams.false_words_an_hour(recognizer, background, grammar=PIN),
            -1,
        )

    def few_sentences(self, seed):
        known, test, found = *self.digits(), []
        for speaker in sorted(set(known.speakers)):
            own = [part.where(lambda i, part=part, name=speaker: part.speakers[i] == name) for part in (known, test)]
            recognizer = tchmm.train(*strings(own[0], 2, FSDD_RATE, 30), FSDD_RATE, seed=seed, n_jobs=self.n_jobs)
            found.append(errors(recognizer, strings(own[1], 3, FSDD_RATE, 50), FSDD_RATE)["word_errors"])
        yield "fsdd, from 30 sentences of two words by one speaker: word errors, %", np.mean(found), None

    def more_words(self, seed):
        base, old = self.model("arabic14", seed), self.parts("arabic14")[1]
        words, rows = np.random.default_rng(seed).permutation(sorted(set(self.parts("arabic26")[0].words))), []
        for added in words[:12].reshape(3, 4):
            known, test, others = (
                part.where(lambda i, part=part, own=own, added=added: (part.words[i] in added) == own)
                for part, own in zip([*self.parts("arabic26"), self.parts("arabic26")[1]], (1, 1, 0), strict=True)
            )
            started = time.perf_counter()
            grown = base.learn(known.clips, known.words, RATE, seed=seed, n_jobs=self.n_jobs)
            seconds = time.perf_counter() - started
            before, after = (
                tchmm.evaluate(model, *part, sample_rate=RATE, unknown=others.clips, n_jobs=1)[0]
                for model, part in ((base, old), (grown, old + test))
            )
            measures = [record[field] for field in ("accepted", "unknown_rejected") for record in (before, after)]
            lost = accuracy(base, old) - accuracy(grown, old)
            rows.append([seconds, accuracy(grown, test), lost, *measures, 100 * after["calibration_error"]])
        names = ["seconds", "new words right, %", "points that the old words lose", "accepted before, %", "and after"]
        names += ["other words rejected before, %", "and after", "calibration error after, %"]
        for name, figure, goal in zip(names, np.mean(rows, axis=0), [None, 97, -0.5, *[None] * 5], strict=True):
            yield f"four words added to arabic14: {name}", figure, goal

    def more_takes(self, seed):
        (known, test), rows = self.digits(), []
        for speaker in sorted(set(known.speakers)):
            own, rest, own_test, rest_test = (
                part.where(lambda i, part=part, same=same, name=speaker: (part.speakers[i] == name) == same)
                for part in (known, test)
                for same in (True, False)
            )
            base, own = (
                tchmm.train(*rest, FSDD_RATE, seed=seed, n_jobs=self.n_jobs),
                shuffled(own, np.random.default_rng(seed)),
            )
            three = own.where(lambda i, own=own: own.words[:i].count(own.words[i]) < 3)
            grown = base.learn(three.clips, three.words, FSDD_RATE, seed=seed, n_jobs=self.n_jobs)
            rows.append([100 - accuracy(m, part, FSDD_RATE) for part in (own_test, rest_test) for m in (base, grown)])
        before, after, others_before, others_after = np.mean(rows, axis=0)
        yield "fsdd, a speaker left out: errors, %", before, None
        yield "after learning three takes a word", after, -before / 2 or None
        yield "points that the other speakers lose", others_after - others_before, -1


if __name__ == "__main__":
    main(Sentences, __doc__)
