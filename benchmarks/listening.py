"""The default recognizer left listening, beside its goals, on the public recordings in TCHMM_DATA.

`python benchmarks/listening.py [ROW ...] [--tuning] [--seeds N] [--models FOLDER]`. docs/accuracy.md gives the method.
`--tuning` opens no test material: choose settings by it alone. Its figures compare only with each other.
"""

import argparse
import warnings
from functools import cache, partial
from itertools import cycle
from pathlib import Path
from timeit import repeat

import numpy as np
import streams
from phrases import make_phrases
from recordings import RATE, Part, Recordings, data_folder, describe_machine, joined, read_part, shuffled
from tables import row, table

import tchmm
from tchmm.audio.noise import add_noise, noise_piece
from tchmm.audio.reading import read_blocks
from tchmm.corpus.folders import scan
from tchmm.experiments.conditions import Grid

ASTERISK = Path("/usr/share/asterisk")
DRAWS, BEAM = 3, 40
TUNING_WAKE_TAKES = 14  # of a phrase's 20; the rest are tested


def read_all(folder, every=1):
    """The recordings under a folder, of any length."""
    files = list(scan(folder).all_recordings())[::every] if folder.is_dir() else []
    if not files:
        raise SystemExit(f"there are no recordings in {folder}; docs/accuracy.md says what is needed")
    recordings = [list(read_blocks(str(file), str(file))) for file in files]
    return [blocks[0]._replace(samples=np.concatenate([b.samples for b in blocks])).at(RATE) for blocks in recordings]


class Listening(Recordings):
    """Each method in `ROWS` takes a seed, and yields a name, a figure and its goal for each line of the table."""

    ROWS = (
        "false_words",
        "talk_at_home",
        "wake_words",
        "other_words",
        "near_misses",
        "channels",
        "few_takes",
        "noise",
        "withheld",
        "delay",
        "pruning",
    )

    def __init__(self, data, tuning, models, music, n_jobs):
        super().__init__(data, tuning)
        self.models, self.music, self.n_jobs, self.trained = models, music, n_jobs, {}
        self.found, self.background, self.phrases = cache(self._found), cache(self._background), cache(self._phrases)
        self.split = "train" if tuning else "test"

    def _parts(self, name):
        return self.phrases(name)[:2] if name.startswith("phrases") else super()._parts(name)

    def _phrases(self, name):
        """A name such as "phrases-2-own.1" gives their length, that they are in one voice, and the tuning third."""
        name, dot, fold = name.partition(".")
        parts = [a + b for a, b in zip(*(self.parts(f"arabic{n}{dot}{fold}") for n in (14, 26)), strict=True)]
        return make_phrases(*parts, int(name.split("-")[1]), name.endswith("own"), int(fold or 3))

    def model(self, name, seed, part=None):
        """Trained on `part`, or else on the corpus of that name."""
        key = f"{name}{'-tuning' * self.tuning}-seed-{seed}.tchmm"
        if key not in self.trained:
            if self.models and (self.models / key).exists():
                self.trained[key] = tchmm.load(self.models / key)
            else:
                self.trained[key] = tchmm.train(*part or self.parts(name)[0], RATE, seed=seed, n_jobs=self.n_jobs)
                if self.models:
                    self.models.mkdir(parents=True, exist_ok=True)
                    self.trained[key].save(self.models / key)
        return self.trained[key]

    def _found(self, name, seed):
        return streams.found(self.model(name, seed), self.parts(name)[1])

    def _background(self):
        talk, music = self.data / "talk", self.music or (None if self.tuning else ASTERISK / "moh")
        return {
            "talk": read_all(talk / "readers", 3) + read_all(talk / "learners", 20)
            if self.tuning
            else read_all(talk / "chapters") + read_all(ASTERISK / "sounds/en_US_f_Allison"),
            **({"music": read_all(music)} if music else {}),
            "sounds": read_all(self.data / "sounds" / self.split),
        }

    def false_words(self, seed):
        for name, most, least in (("english10", (10, 10, 20), 90), ("arabic14", (3, 3, 10), 97)):
            goals = dict(zip(("talk", "music", "sounds"), most, strict=True))
            for kind, recordings in self.background().items():
                rate = streams.false_words_an_hour(self.model(name, seed), recordings)
                yield (
                    f"{name}: false words an hour in {kind} ({streams.hours_of(recordings):.2f} h)",
                    rate,
                    -goals[kind],
                )
            yield f"{name}: words found, %", self.found(name, seed), least

    def talk_at_home(self, seed):
        talk, rooms = self.background()["talk"], cycle(read_all(self.data / "rooms" / self.split))
        rng, noises = np.random.default_rng(0), cycle(self.noises.values())
        for place, recordings in {
            "in rooms": [streams.in_room(clip, next(rooms)) for clip in talk],
            "at 10 dB": [add_noise(c, np.mean(c**2), noise_piece(next(noises), len(c), rng), 10) for c in talk],
        }.items():
            for name in ("english10", "arabic14"):
                rate = streams.false_words_an_hour(self.model(name, seed), recordings)
                yield f"{name}: false words an hour in talk {place}", rate, None

    def _wake_takes(self, phrase):
        known = read_part(self.data / "wake-words", "train").saying(phrase)
        if self.tuning:
            return known.where(lambda i: i < TUNING_WAKE_TAKES), known.where(lambda i: i >= TUNING_WAKE_TAKES)
        return known, read_part(self.data / "wake-words", "test").saying(phrase)

    def wake_words(self, seed):
        everything = [samples for recordings in self.background().values() for samples in recordings]
        for phrase in ("computer", "smart mirror"):
            known, test = self._wake_takes(phrase)
            recognizer, name = self.model(phrase, seed, known), f'"{phrase}" from {len(known.clips)} takes'
            yield f"{name}: found, %", streams.found(recognizer, test), 95
            yield f"{name}: false words an hour", streams.false_words_an_hour(recognizer, everything), -0.5
            among = streams.found_anywhere(recognizer, test, self._sentences())
            yield f"{name}: found between two sentences, anywhere, %", among, 90
            anywhere = streams.false_words_an_hour(recognizer, everything, anywhere=True)
            yield f"{name}: false words an hour, anywhere", anywhere, -2

    def _sentences(self):
        talk = np.concatenate(self.background()["talk"][:20])
        return np.split(talk[: len(talk) // (3 * RATE) * 3 * RATE], len(talk) // (3 * RATE))

    def _other_english(self):
        if not self.tuning:
            return read_all(self.data / "english-other-words")
        # english-other-words has no part to tune on, so fsdd's training takes of the digits stand in.
        return sorted((self.data / "fsdd").glob("*_[5-9].wav"))

    def other_words(self, seed):
        for name, others, most, least in (
            ("english10", self._other_english(), 15, 90),
            ("arabic14", self.parts("arabic26")[1].clips, 8, 97),
        ):
            (record,) = self._evaluate(self.model(name, seed), name, unknown=others)
            yield f"{name}: other words accepted, %", 100 - record["unknown_rejected"], -most
            own = record["accepted"] * (record["accepted_accuracy"] or 0) / 100
            yield f"{name}: its own accepted and right, %", own, least

    def near_misses(self, seed):
        for name in ("phrases-2", "phrases-3", "phrases-2-own", "phrases-3-own"):
            (record,) = self._evaluate(self.model(name, seed), name, unknown=self.phrases(name).near_misses)
            yield f"{name}: near misses accepted, %", 100 - record["unknown_rejected"], None
            yield f"{name}: its own accepted, %", record["accepted"], None

    def channels(self, seed):
        recognizer, rooms = self.model("english10", seed), cycle(read_all(self.data / "rooms" / self.split))
        for name, change, most in (
            ("rooms", lambda samples: streams.in_room(samples, next(rooms)), 8),
            ("gain control", streams.gain_controlled, 3),
            ("clipping", streams.clipped, 3),
        ):
            still = streams.found(recognizer, self.parts("english10")[1], change)
            yield f"english10: words found with {name}, %", still, None
            yield f"english10: points lost to {name}", self.found("english10", seed) - still, -most

    def few_model(self, name, n_takes, one_speaker, seed, draw):
        known, rng = self.parts(name)[0], np.random.default_rng([seed, draw])
        if one_speaker:
            speaker = np.random.default_rng(seed).permutation(sorted(set(known.speakers)))[draw]
            known = known.where(lambda i, speakers=known.speakers: speakers[i] == speaker)
        chosen = (shuffled(known.saying(word), rng).where(lambda i: i < n_takes) for word in sorted(set(known.words)))
        return self.model(f"{name}-{n_takes}-takes-draw-{draw}", seed, sum(chosen, Part([], [], [])))

    def _few_takes(self, name, *plan):
        return self._evaluate(self.few_model(name, *plan), name)[0]["accuracy"]

    def few_takes(self, seed):
        for name, accuracy, least in (
            ("english10 from five takes a word", partial(self._few_takes, "english10", 5, False), 91),
            ("arabic14 from three takes of one speaker", partial(self._few_takes, "arabic14", 3, True), 95),
        ):
            yield f"{name}: accuracy, %", np.mean([accuracy(seed, draw) for draw in range(DRAWS)]), least

    def _evaluate(self, recognizer, name, **options):
        return tchmm.evaluate(recognizer, *self.parts(name)[1], sample_rate=RATE, n_jobs=self.n_jobs, **options)

    def noise(self, seed):
        records = self._evaluate(self.model("english10", seed), "english10", noise=self.noises)
        for snr, least in {None: 97.5, 20: 97, 10: 94, 0: 82}.items():
            accuracy = np.mean([record["accuracy"] for record in records if record["snr"] == snr])
            yield f"english10: accuracy {'clean' if snr is None else f'at {snr} dB'}, %", accuracy, least

    def _reasons_of_right_answers(self, recognizer, clips, words):
        results = recognizer.recognize_many(clips, RATE, n_jobs=self.n_jobs)
        return [result.reason for result, word in zip(results, words, strict=True) if result.ranking[0][0] == word]

    def withheld(self, seed):
        for name in ("english10", "arabic14"):
            recognizer, test = self.model(name, seed), self.parts(name)[1]
            _, *noisy = Grid(self.noises, [0], RATE, 0).versions(test.clips, range(len(test.clips)))
            by_noise = [self._reasons_of_right_answers(recognizer, clips, test.words) for clips in noisy]
            about = f"{name}, its worst noise at 0 dB: right answers withheld"
            yield f'{about} as "no speech", %', max(100 * r.count("no speech") / len(r) for r in by_noise), -10
            yield f"{about} for any reason, %", max(100 - 100 * r.count(None) / len(r) for r in by_noise), None

    def delay(self, seed):
        rng = np.random.default_rng(0)
        test = shuffled(self.parts("arabic14")[1], rng)
        late, _ = streams.delays(self.model("arabic14", seed), *joined(test.clips, rng)[:2], test.words)
        yield "arabic14: median delay, ms", round(1000 * np.median(late)), -253

    def pruning(self, seed):
        everything = [samples for recordings in self.background().values() for samples in recordings]
        for name in ("english10", "arabic14"):
            recognizer, test = self.model(name, seed), self.parts(name)[1]
            engine, truth = recognizer.engine, [recognizer.words.index(word) for word in test.words]
            versions = Grid(self.noises, [0], RATE, 0).versions(test.clips, range(len(test.clips)))
            clean, *noisy = map(engine.prepare, versions)
            for kind, alpha, beam in (
                ("neither", None, None),
                ("slots", engine.alpha, None),
                ("beam", None, BEAM),
                ("both", engine.alpha, BEAM),
            ):
                wrong = [
                    100 * np.mean(engine.judge(s, alpha, beam).probabilities.argmax(axis=1) != truth)
                    for s in (clean, *noisy)
                ]
                load = engine.judge(clean, alpha, beam).log_additions.sum() / engine.loads(clean).conventional.sum()
                seconds = min(repeat(partial(engine.match, clean, alpha, beam), number=1, repeat=20))
                pruned = streams.Pruned(recognizer, alpha, beam)
                yield f"{name}, {kind}: errors clean, %", wrong[0], None
                yield f"{name}, {kind}: errors at 0 dB, %", np.mean(wrong[1:]), None
                yield f"{name}, {kind}: words found, %", streams.found(pruned, test), None
                yield f"{name}, {kind}: false words an hour", streams.false_words_an_hour(pruned, everything), None
                yield f"{name}, {kind}: load, %", 100 * load, None
                yield f"{name}, {kind}: the search's µs a clip", 1e6 * seconds / len(truth), None


def report(name, figures, goal):
    """A goal is the least that the mean may be, or if negative, minus the most."""
    mean, spread = np.mean(figures), f" ({min(figures):.1f} to {max(figures):.1f})" * (len(figures) > 1)
    if goal is None:
        row(name, f"{mean:.1f}{spread}", "", "")
    else:
        met = mean >= goal if goal > 0 else mean <= -goal
        row(name, f"{mean:.1f}{spread}", f"{'≥' if goal > 0 else '≤'} {abs(goal):g}", "yes" if met else "no")


def main(kind, description):
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("rows", nargs="*", default=kind.ROWS, metavar="ROW", help=", ".join(kind.ROWS))
    parser.add_argument("--tuning", action="store_true", help="test on held-out training material")
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="give the mean and range over seeds 0 to N-1")
    parser.add_argument("--models", type=Path, metavar="FOLDER", help="keep models here; empty it if training changes")
    parser.add_argument("--music", type=Path, metavar="FOLDER", help="other music; --tuning has none without it")
    parser.add_argument("-j", "--jobs", type=int, default=-1, metavar="N", help="threads (default: every core)")
    arguments = parser.parse_args()
    if arguments.seeds < 1 or set(arguments.rows) - set(kind.ROWS):
        parser.error(f"give at least one seed, and rows among {', '.join(kind.ROWS)}")
    warnings.simplefilter("ignore", tchmm.TakeWarning)
    data = data_folder() or parser.error("set TCHMM_DATA to the public recordings")
    study = kind(data, arguments.tuning, arguments.models, arguments.music, arguments.jobs)
    print(describe_machine())
    table("on tuning material" if arguments.tuning else "on test material", "measured", "goal", "met")
    for name in arguments.rows:
        for lines in zip(*(getattr(study, name)(seed) for seed in range(arguments.seeds)), strict=True):
            names, figures, goals = zip(*lines, strict=True)
            report(names[0], figures, goals[0])


if __name__ == "__main__":
    main(Listening, __doc__)
