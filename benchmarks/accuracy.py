"""Every accuracy figure of the default recognizer, on the public recordings in TCHMM_DATA.

`python benchmarks/accuracy.py [--tuning] [SECTION ...]`. With `--tuning`, a third of the training speakers are
tested, in two of the tuning noises: choose settings by that, and never by the test speakers or noises.
"""

import argparse
import tempfile
import warnings
from functools import cached_property
from pathlib import Path

import numpy as np
import soundfile
import soxr
from recordings import (
    RATE,
    TEST_NOISES,
    TUNING_NOISES,
    Part,
    Recordings,
    data_folder,
    describe_machine,
    joined,
    shuffled,
)
from streams import delays, spot
from tables import row, table

import tchmm
from tchmm.audio.noise import add_noise, noise_piece, speech_power, word_span


def percent(outcomes):
    return f"{100 * np.mean(list(outcomes)):.1f}"


def train(part, rate=RATE, **options):
    return tchmm.train(*part, rate, n_jobs=-1, **options)


class Study(Recordings):
    def __init__(self, data, tuning):
        super().__init__(data, tuning)
        self.all_noises = self.read_noises(sorted(TUNING_NOISES + (() if tuning else TEST_NOISES)))
        if tuning:
            self.noises = {name: self.noises[name] for name in ("street", "kitchen")}

    @cached_property
    def arabic14(self):
        return train(self.parts("arabic14")[0])

    def evaluate(self, recognizer, test, **options):
        return tchmm.evaluate(recognizer, *test, sample_rate=RATE, noise=self.noises, n_jobs=-1, **options)

    def corpora(self):
        table("corpus", "α", "clean", "20 dB", "10 dB", "0 dB", "load", "against no slots", "worst calibration error")
        both = [a + b for a, b in zip(self.parts("arabic14"), self.parts("arabic26"), strict=True)]
        for name, (known, test) in {
            "arabic14": self.parts("arabic14"),
            "english10": self.parts("english10"),
            "arabic14 + arabic26": both,
        }.items():
            recognizer = self.arabic14 if name == "arabic14" else train(known)
            records = self.evaluate(recognizer, test, alpha=["auto", None])
            own, plain = records[:7], records[7:]
            by_snr = [f"{np.mean([r['accuracy'] for r in own if r['snr'] == snr]):.1f}" for snr in (None, 20, 10, 0)]
            gain = np.mean([a["accuracy"] - b["accuracy"] for a, b in zip(own, plain, strict=True)])
            worst = max(record["calibration_error"] for record in own)
            row(name, recognizer.alpha, *by_snr, f"{own[0]['load_ratio']:.0%}", f"{gain:+.2f}", f"{worst:.3f}")

    def fsdd(self):
        corpus = tchmm.read_corpus(self.data / "fsdd", "train")
        whole = Part(corpus.files, corpus.words, corpus.speakers)
        takes = [int(file.stem.rpartition("_")[2]) for file in corpus.files]
        known, test = whole.where(lambda i: takes[i] >= 5), whole.where(lambda i: takes[i] < 5)
        if self.tuning:
            known, test = whole.where(lambda i: takes[i] >= 10), whole.where(lambda i: 5 <= takes[i] < 10)
        recognizer = train(known)
        table("fsdd", "accuracy", "accepted")
        (record,) = tchmm.evaluate(recognizer, *test)
        row("official split", f"{record['accuracy']:.1f}", f"{record['accepted']:.1f}")

    def fsdd_speakers(self):
        records = tchmm.compare(self.data / "fsdd", preset="robust", folds=6, noise=[], alpha=[0.5], n_jobs=-1)
        print(f"\nfsdd, leaving one speaker out, α = 0.5: {records[1]['accuracy']:.1f}")

    def _rejection(self, recognizer, test, others):
        rng = np.random.default_rng(0)
        clean, *noisy = self.evaluate(recognizer, test, snr=10, unknown=others.clips)
        empty = [
            noise_piece(noise, RATE * (1 + i % 3), rng) / 20 for noise in self.all_noises.values() for i in range(60)
        ]
        rejected = [result.word is None for result in recognizer.recognize_many([*empty, np.zeros(RATE)], RATE)]
        return (
            clean["accuracy"],
            clean["accepted"],
            np.mean([r["accepted"] for r in noisy]),
            clean["unknown_rejected"],
            100 * np.mean(rejected),
        )

    def rejection(self):
        (known, test), others = self.parts("arabic14"), self.parts("arabic26")[1]
        cases = {
            "arabic14": [self._rejection(self.arabic14, test, others)],
            "three takes": [],
            "one word": [],
            "one word, three takes": [],
        }
        for speaker, word in zip(sorted(set(test.speakers)), sorted(set(test.words))[::2], strict=False):
            own = test.where(lambda i, s=speaker: test.speakers[i] == s)
            early = [i - own.words.index(said) < 3 for i, said in enumerate(own.words)]
            foreign = others.where(lambda i, s=speaker: others.speakers[i] == s)
            first, rest = own.where(early.__getitem__), own.where(lambda i, e=early: not e[i])
            cases["three takes"].append(self._rejection(train(first), rest, foreign))
            first, rest, many, unheard = (part.saying(word) for part in (first, rest, known, test))
            cases["one word, three takes"].append(self._rejection(train(first), rest, foreign))
            cases["one word"].append(self._rejection(train(many), unheard, others))
        table("model", "accuracy", "accepted clean", "accepted at 10 dB", "other words rejected", "noise rejected")
        for name, figures in cases.items():
            row(name, *(f"{value:.1f}" for value in np.mean(figures, axis=0)))
        pairs = [np.concatenate([a, b]) for a, b in zip(test.clips, test.clips[::-1], strict=True)]
        rejected = percent(result.word is None for result in self.arabic14.recognize_many(pairs, RATE))
        print(f"\nTwo words in a clip, rejected: {rejected}")

    def recordings(self):
        test, rng, room = self.parts("arabic14")[1], np.random.default_rng(0), self.all_noises["rain"]

        def in_a_room(clip):
            padded = np.pad(clip, rng.integers(5 * RATE, size=2))
            return add_noise(padded, speech_power(clip, RATE), noise_piece(room, len(padded), rng), 30)

        table("the clip", "accuracy", "accepted")

        def report(name, clips):
            (record,) = tchmm.evaluate(self.arabic14, clips, test.words, sample_rate=RATE, n_jobs=-1)
            row(name, f"{record['accuracy']:.1f}", f"{record['accepted']:.1f}")

        for name, change in {
            "as recorded": lambda clip: clip,
            "trimmed to within 30 dB of its peak": lambda clip: clip[word_span(clip, RATE)],
            "up to 5 s of room noise either side": in_a_room,
            "5 s of digital silence either side": lambda clip: np.pad(clip, 5 * RATE),
            "30 dB quieter, as int16": lambda clip: np.round(clip * 1036).astype(np.int16),
            "a DC offset of 0.2": lambda clip: clip + 0.2,
        }.items():
            report(name, [change(clip) for clip in test.clips])
        for name, (suffix, rate, subtype, channels) in {
            "48 kHz 24-bit FLAC, one of two channels dead": ("flac", 48000, "PCM_24", [0, 0.8]),
            "44.1 kHz OGG": ("ogg", 44100, "VORBIS", [0.8]),
            "44.1 kHz stereo MP3": ("mp3", 44100, None, [0.8, 0.8]),
            "8 kHz µ-law": ("wav", 8000, "ULAW", [0.8]),
        }.items():
            with tempfile.TemporaryDirectory() as folder:
                files = [Path(folder, f"{i}.{suffix}") for i in range(len(test.clips))]
                for file, clip in zip(files, test.clips, strict=True):
                    soundfile.write(file, np.outer(soxr.resample(clip, RATE, rate), channels), rate, subtype)
                report(name, files)

    def streams(self):
        (known, test), rng = self.parts("arabic14"), np.random.default_rng(0)
        mixed = shuffled(test, rng)
        clean, spans, power = joined(mixed.clips, rng)
        table("stream", "found and right", "wrong or extra", "delay, median", "within 400 ms")
        for name, noise in {"clean": None, **self.noises}.items():
            samples = clean if noise is None else add_noise(clean, power, noise_piece(noise, len(clean), rng), 10)
            late, n_wrong = delays(self.arabic14, samples, spans, mixed.words)
            hits = f"{100 * len(late) / len(spans):.1f}"
            row(
                name + ", 10 dB" * (noise is not None),
                hits,
                n_wrong,
                f"{np.median(late) * 1000:.0f} ms",
                percent(late <= 0.4),
            )
        false_words = sum(len(spot(self.arabic14, noise)) for noise in self.all_noises.values())
        print(f"\nFalse words in the noise recordings: {false_words}")
        given, spoken = self.parts("arabic26")
        half = set(sorted(set(given.words))[::2])
        recognizer = train(known, unknown=given.where(lambda i: given.words[i] in half).clips)
        spoken = spoken.where(lambda i: spoken.words[i] not in half)
        triggers = len(spot(recognizer, joined(spoken.clips, rng)[0]))
        own = percent(r.word == w for r, w in zip(recognizer.recognize_many(test.clips, RATE), test.words, strict=True))
        quiet = 100 - 100 * triggers / len(spoken.clips)
        print(f"With half of arabic26 as unknown speech: no trigger from {quiet:.1f} of the rest; own words {own}")


if __name__ == "__main__":
    sections = ["corpora", "fsdd", "recordings", "rejection", "streams", "fsdd_speakers"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", default=sections, help=", ".join(sections))
    parser.add_argument("--tuning", action="store_true")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", tchmm.TakeWarning)
    study = Study(data_folder() or parser.error("set TCHMM_DATA to the public recordings"), arguments.tuning)
    print(describe_machine())
    for section in arguments.sections:
        getattr(study, section)()
