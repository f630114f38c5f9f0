"""The recognizer's features through Python and through the command: `python benchmarks/features.py [SECTION ...]`.

The section `clips` needs nothing that 0.1.0 lacks, so it can time that release too.
"""

import subprocess
import sys
import tempfile
import warnings
from functools import cached_property, partial
from pathlib import Path
from timeit import repeat

import numpy as np
import soundfile
import soxr
from recordings import RATE, Recordings, data_folder, describe_machine, joined
from tables import row, table

import tchmm
from tchmm.audio.noise import word_span

UNITS = {"s": 1, "ms": 1e3, "µs": 1e6}


def timed(name, call, unit, per=1, rounds=5):
    seconds = min(repeat(call, number=1, repeat=rounds)) / per
    row(name, f"{seconds * UNITS[unit]:.{0 if seconds * UNITS[unit] >= 20 else 1}f} {unit}")
    return seconds


def command(*arguments):
    line = [sys.executable, "-m", "tchmm", *map(str, arguments)]
    return partial(subprocess.run, line, check=True, capture_output=True)


class Features(Recordings):
    def __init__(self, folder):
        super().__init__(data_folder(), False)
        self.folder, (self.known, self.test) = folder, self.parts("arabic14")

    @cached_property
    def model(self):
        recognizer = tchmm.train(*self.known, RATE, n_jobs=-1)
        recognizer.save(self.folder / "model")
        return recognizer

    @cached_property
    def talk(self):
        files = sorted((self.data / "talk/readers").glob("*.opus"))[:24]
        return np.concatenate([soxr.resample(*soundfile.read(file, dtype="float32"), RATE) for file in files])

    def _stream(self, name, rate, milliseconds, **options):
        samples, size = soxr.resample(self.talk, RATE, rate), rate * milliseconds // 1000
        chunks = list(samples[: len(samples) // size * size].reshape(-1, size))

        def listen():
            stream = self.model.stream(rate, **options)
            for chunk in chunks:
                stream.feed(chunk)

        timed(f"a second of talk in {milliseconds} ms chunks{name}", listen, "µs", len(samples) / rate)

    def clips(self):
        clips, model = self.test.clips, self.model
        timed("a clip of a batch", lambda: model.recognize_many(clips, RATE), "µs", len(clips), 15)
        timed("a clip alone", lambda: [model.recognize(clip, RATE) for clip in clips], "µs", len(clips), 15)
        studio = [soxr.resample(clip, RATE, 44_100) for clip in clips[:200]]
        timed("a clip of a batch, at 44.1 kHz", lambda: model.recognize_many(studio, 44_100), "µs", len(studio))
        self._stream("", RATE, 80)
        self._stream("", RATE, 20)
        self._stream(", at 44.1 kHz", 44_100, 80)

    def streams(self):
        self._stream(", `anywhere`", RATE, 80, anywhere=True)
        for n_words in (4, 100):
            grammar = f"public <s> = {'<w> ' * n_words}; <w> = {' | '.join(self.model.words)};"
            self._stream(f", a grammar of {n_words * len(self.model.words):,} arcs", RATE, 80, grammar=grammar)

    def training(self):
        known, rng = self.known, np.random.default_rng(0)
        own = known.where(lambda i: known.speakers[i] == known.speakers[0])
        few = own.where(lambda i: own.words[:i].count(own.words[i]) < 3 and own.words[i] in sorted(set(own.words))[:10])
        timed("`train`, 10 words of three takes", lambda: tchmm.train(*few, RATE), "s", rounds=1)
        takes = [[clip[word_span(clip, RATE)] for clip in own.saying(word).clips] for word in sorted(set(own.words))]
        phrases = np.transpose(np.unravel_index(rng.permutation(len(takes) ** 3)[:200], (len(takes),) * 3))
        clips = [np.pad(np.concatenate([takes[w][n] for w in words]), 4000) for n in range(4) for words in phrases]
        names, trained = [str(words.tolist()) for words in phrases], []
        timed(
            "`train`, 200 phrases of three takes",
            lambda: trained.append(tchmm.train(clips[:600], names * 3, None, RATE)),
            "s",
            rounds=1,
        )
        timed("a phrase of a batch, among those 200", lambda: trained[0].recognize_many(clips[600:], RATE), "µs", 200)
        heard = [result.word for result in trained[0].recognize_many(clips[600:], RATE)]
        row("their fourth takes, accepted and right", f"{np.mean(np.equal(heard, np.array(names, object))):.1%}")
        more = self.parts("arabic26")[0]
        more, model = more.where(lambda i: more.words[i] in sorted(set(more.words))[:4]), self.model
        timed("`learn`, four words from 18 speakers", lambda: model.learn(more.clips, more.words, RATE), "s", rounds=1)

    def sentences(self):
        import pocketsphinx
        from sentences import an4

        known, test, trained = an4(self.data, "train"), an4(self.data, "test"), []
        timed("`train`, AN4, two threads", lambda: trained.append(tchmm.train(*known, RATE, n_jobs=2)), "s", rounds=1)
        (model,), seconds = trained, sum(map(len, test.clips)) / RATE
        own = timed(
            "`transcribe`, a second of AN4", lambda: [model.transcribe(c, RATE) for c in test.clips], "µs", seconds
        )
        decoder = pocketsphinx.Decoder(lm=None, bestpath=False, loglevel="FATAL")
        decoder.add_jsgf_string("loop", f"#JSGF V1.0; grammar loop; public <s> = ({' | '.join(model.words)})+;")
        decoder.activate_search("loop")

        def peer():
            for clip in test.clips:
                decoder.start_utt()
                decoder.process_raw((clip * 32767).astype(np.int16).tobytes(), full_utt=True)
                decoder.end_utt()

        row("their ratio", f"{timed('pocketsphinx with the same loop', peer, 'ms', seconds, 1) / own:.0f}×")

    def commands(self):
        model, clip, rng = self.model and self.folder / "model", self.test.clips[0], np.random.default_rng(0)
        long = joined(self.test.saying("one").clips * 5, rng)[0]
        minutes = len(long) / RATE / 60
        for name, rate in (("16 kHz WAV", RATE), ("44.1 kHz MP3", 44_100)):
            short, file = (self.folder / f"{size}.{name[-3:]}" for size in ("short", "long"))
            for path, samples in ((short, clip), (file, long)):
                soundfile.write(path, soxr.resample(samples, RATE, rate), rate)
            grammar = "--grammar", "public <s> = (one | two)+;"
            timed(f"`tchmm transcribe`, a word, {name}", command("transcribe", model, short), "ms")
            timed("the same with a grammar", command("transcribe", model, short, *grammar), "ms")
            timed(f"`tchmm spot`, {minutes:.0f} minutes, {name}", command("spot", model, file), "ms", rounds=2)
            timed("the same with a grammar", command("spot", model, file, *grammar), "ms", rounds=2)
            split = command("split", file, "--word", "one", "-o", self.folder / name)
            timed("`tchmm split` on the same", split, "ms", rounds=1)
        takes = sorted(self.folder.glob("16*/one/*.wav"))
        for take in takes[20:]:
            take.unlink()
        grow = command("train", self.folder / "16 kHz WAV", "--from", model, "-o", self.folder / "grown")
        timed("`tchmm train --from`, 20 takes", grow, "s", rounds=1)


if __name__ == "__main__":
    warnings.simplefilter("ignore", tchmm.TakeWarning)
    print(describe_machine())
    table("work", "time")
    with tempfile.TemporaryDirectory() as temporary:
        features = Features(Path(temporary))
        for section in sys.argv[1:] or ["clips", "streams", "training", "sentences", "commands"]:
            getattr(features, section)()
