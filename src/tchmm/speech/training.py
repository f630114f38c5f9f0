"""`tchmm.train`: recordings in, a recognizer out."""

import inspect
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import replace
from functools import partial
from itertools import compress
from typing import NamedTuple

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.cepstra import Cepstra
from tchmm.audio.endpoints import PHRASE_PAUSE, find_endpoints, runs
from tchmm.audio.reading import Clip, as_clips, name_of, read_clip, read_noise
from tchmm.errors import CorpusError, InputError, TakeWarning
from tchmm.hmm.labels import encode_labels
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.tuning import HeldOut, Tuning
from tchmm.parallel import Progress, count_threads, no_progress
from tchmm.sentence_texts import plainly_sentences
from tchmm.speech.acoustics import EncoderAcoustics
from tchmm.speech.cutting import Parts, are_takes, find_parts
from tchmm.speech.encoder import FRAMES_A_STEP, N_BANDS, Encoder, pretrained
from tchmm.speech.engine import WIDE_RATE
from tchmm.speech.paper import PaperEngine, cepstra_of
from tchmm.speech.recognizer import Recognizer, Summary
from tchmm.speech.robust import RobustEngine
from tchmm.speech.robust_training import Course, train_robust
from tchmm.speech.screening import screen
from tchmm.speech.takes import Take, fingerprint, map_clips, model_rate, read_texts
from tchmm.spelling import check_words

PRESETS = ("robust", "paper")
PAPER_RECIPE = Recipe(n_states=10, emission="semi-continuous", n_components=256, n_iter=8, slots="range")
UNKNOWN_FRAMES = 150  # longer talk to ignore is cut up
KEPT_MARGIN = 40  # frames kept to either side of a take's speech
OVERDRIVE = (3, 20)  # times full scale, of a take's clipped version
SELDOM = 3  # a word of sentences should be heard at least this often

Texts = Sequence[str | Sequence[str]]

Describe = Callable[[Floats, bool], tuple[Floats, Floats, slice | None]]
"""Samples, and whether they say a sentence, to a take's features as they are and clipped, and its span of speech."""


class _Reading(NamedTuple):
    whole: Take
    parts: Parts | None
    cuts: list[Take]  # one for each of those parts


class _Recordings:
    """Checked arguments, and the one pass that reads every clip."""

    def __init__(
        self,
        clips: Sequence[Clip],
        words: Texts,
        speakers: Sequence[Hashable] | None,
        sample_rate: float | None,
        n_jobs: int | None,
        progress: Progress,
        rate: int | None = None,
    ) -> None:
        self.clips, self.sample_rate, self.n_jobs, self.progress = as_clips(clips), sample_rate, n_jobs, progress
        count_threads(n_jobs)
        if not self.clips:
            raise InputError("there are no clips to train on")
        texts, self.words = encode_labels(read_texts(words), len(self.clips), "words")
        self.texts: list[tuple[str, ...]] = texts.tolist()
        self.vocabulary: list[str] = sorted(set().union(*self.texts))
        self.speakers = None if speakers is None else encode_labels(speakers, len(self.clips), "speakers")[1]
        self.rate = rate or model_rate(self.clips, sample_rate)

    def read(self, describe: Describe, unknown: list[Clip]) -> list[Take]:
        """One take of each clip, or several where it repeats its word."""
        clips, words = self.clips + unknown, [*self.words.tolist(), *[-1] * len(unknown)]

        def read_one(index: int) -> _Reading:
            samples, name = read_clip(clips[index], self.sample_rate, index).at(self.rate), name_of(clips[index], index)
            text = self.texts[words[index]] if words[index] >= 0 else ()

            def take(label: str, part: Floats) -> Take:
                return Take(label, words[index], *describe(part, len(text) > 1), fingerprint(part), index)

            parts = find_parts(samples, self.rate, text[0]) if len(text) == 1 else None
            cuts = [
                take(f"{name} from {cut.start / self.rate:.1f} s", samples[cut])
                for cut in (parts.slices if parts else [])
            ]
            return _Reading(take(name, samples), parts, cuts)

        readings = map_clips(read_one, len(clips), self.n_jobs, self.progress, "reading")
        with_pauses: dict[int, dict[int, Parts]] = defaultdict(dict)
        for whole, parts, _ in readings:
            if parts:
                with_pauses[whole.word][whole.clip] = parts
        repeating = {clip for own in with_pauses.values() for clip in compress(own, are_takes(list(own.values())))}
        return [take for whole, _, cuts in readings for take in (cuts if whole.clip in repeating else [whole])]

    def speakers_of(self, takes: Sequence[Take]) -> Ints | None:
        return None if self.speakers is None else self.speakers[[take.clip for take in takes]]

    def summary(self, kept: Sequence[Take], tuning: Tuning | None) -> Summary:
        speakers = self.speakers_of(kept)
        summary = Summary(len(kept), None if speakers is None else len(set(speakers.tolist())))
        if tuning is None or not len(tuning.truth):
            return summary
        errors = Counter(
            (self.vocabulary[a], self.vocabulary[b])
            for a, b in zip(tuning.truth, tuning.heard, strict=True)
            if a != b >= 0
        )
        return replace(
            summary,
            held_out="speakers" if tuning.by_group else "clips",
            held_out_clips=len(tuning.truth),
            held_out_accuracy=100 * float((tuning.truth == tuning.heard).mean()),
            confusions=tuple((*pair, count) for pair, count in errors.most_common(5)),
        )


def _warn(message: str) -> None:
    """At the line that called `train` or `learn`, which lie at different depths."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__package__") == __package__:
        frame, level = frame.f_back, level + 1
    warnings.warn(message, TakeWarning, stacklevel=level)


def _doubt_phrases(recordings: _Recordings, known: Sequence[str] = ()) -> None:
    texts = [recordings.texts[number] for number in recordings.words.tolist()]
    if plainly_sentences([text[0] for text in texts if len(text) == 1], known):
        _warn("these texts look like sentences, but each is learned as one phrase; to learn their words, split them")


def _name_the_left_out(problems: Sequence[str]) -> None:
    for problem in problems:
        _warn(f"left out: {problem}")


def _listed(clips: Sequence[Clip] | None, name: str) -> list[Clip]:
    return [] if clips is None else as_clips(clips, name, lone=True)


def _band_take(
    encoder: Encoder, bands: Bands, samples: Floats, is_sentence: bool
) -> tuple[Floats, Floats, slice | None]:
    """The default preset's `Describe`."""
    powers, span = bands.powers(samples), find_endpoints(samples, bands.rate, PHRASE_PAUSE)
    if span is None or not bands.stands_out(powers, span):
        return powers[:, :0], powers[:, :0], None
    if is_sentence:  # whose words may be faint, and far apart
        spoken = runs(encoder.speech_odds(encoder.of_powers([powers])[0]) > 0)
        frames = np.append(FRAMES_A_STEP * spoken[np.diff(spoken)[:, 0] > 3], [span.start, span.stop])
        span = slice(int(frames.min()), int(frames.max()))
    kept = slice(max(span.start - KEPT_MARGIN, 0), span.stop + KEPT_MARGIN)
    span = slice(span.start - kept.start, span.stop - kept.start)
    centred = samples - samples.mean()
    limit = np.abs(centred).max() / np.float32(np.random.default_rng(fingerprint(samples)).uniform(*OVERDRIVE))
    clipped = bands.powers(np.clip(centred, -limit, limit))
    return bands.at_unit_power(powers[:, kept], span), bands.at_unit_power(clipped[:, kept], span), span


def _name_the_seldom(takes: Sequence[Take], texts: Sequence[tuple[str, ...]], known: Sequence[str]) -> None:
    counts = Counter(word for take in takes for word in texts[take.word] if word not in known)
    in_sentences = {word for text in texts if len(text) > 1 for word in text}
    if seldom := [f"{word!r} ({n})" for word, n in sorted(counts.items()) if n < SELDOM and word in in_sentences]:
        _warn(f"these words are heard too seldom to be learned well: {', '.join(seldom)}; record more of each")


def _train_robust(
    recordings: _Recordings, noise: list[Clip], unknown: list[Clip], seed: int, base: RobustEngine | None
) -> Recognizer:
    bands, words, texts = Bands(recordings.rate, WIDE_RATE, N_BANDS), recordings.vocabulary, recordings.texts
    encoder = base.acoustics.encoder if base and isinstance(base.acoustics, EncoderAcoustics) else pretrained()
    takes = recordings.read(partial(_band_take, encoder, bands), unknown)
    noises = map_clips(
        lambda i: bands.powers(read_noise(noise[i], recordings.sample_rate, bands.rate)), len(noise), 1, no_progress, ""
    )
    others = [take for take in takes if take.word < 0]
    kept, problems = screen([take for take in takes if take.word >= 0], texts)
    _name_the_left_out(problems + [f"{take.name} holds no speech" for take in others if take.span is None])
    _name_the_seldom(kept, texts, words[: len(base.chains.offsets) - 1] if base else [])
    numbers = {word: number for number, word in enumerate(words)}
    said = [tuple(numbers[word] for word in texts[take.word]) for take in kept]
    ignored = [part for take in others for part in take.parts(UNKNOWN_FRAMES)]
    course = Course(encoder, bands, kept, said, len(words), recordings.speakers_of(kept), ignored, noises, base)
    engine, tuning, mislabelled = train_robust(course, seed, recordings.n_jobs, recordings.progress)
    _name_the_left_out(
        [
            f"{kept[i].name} is labelled {words[said[i][0]]!r} but sounds like {words[heard]!r}"
            for i, heard in mislabelled.items()
        ]
    )
    kept = [take for index, take in enumerate(kept) if index not in mislabelled]
    return Recognizer(words, engine, recordings.summary(kept, tuning))


def _train_paper(recordings: _Recordings, front_end: Cepstra, recipe: Recipe, tuned: bool) -> Recognizer:
    def describe(samples: Floats, _: bool) -> tuple[Floats, Floats, slice | None]:
        span = find_endpoints(samples, recordings.rate)
        return (cepstra := cepstra_of(front_end, samples, recordings.rate, span)), cepstra, span

    if max(map(len, recordings.texts)) > 1:
        raise InputError('the "paper" preset knows isolated words only; train on sentences with the default preset')
    takes = recordings.read(describe, [])
    kept = [take for take in takes if take.span]
    _name_the_left_out([f"{take.name} holds no speech" for take in takes if not take.span])
    for word in set(range(len(recordings.vocabulary))) - {take.word for take in kept}:
        raise CorpusError(f"no recording of {recordings.vocabulary[word]!r} holds speech; record again")
    sequences, words = [take.features for take in kept], np.array([take.word for take in kept])
    models = train_words(sequences, words, recipe, recordings.n_jobs, recordings.progress).models
    tuning = (
        HeldOut(sequences, words, recordings.speakers_of(kept), recipe, recordings.n_jobs).tuning() if tuned else None
    )
    engine = PaperEngine(recordings.rate, front_end, models, *(tuning[:2] if tuning else (0.0, 1.0)))
    return Recognizer(recordings.vocabulary, engine, recordings.summary(kept, tuning))


def train(
    clips: Sequence[Clip],
    words: Texts,
    speakers: Sequence[Hashable] | None = None,
    sample_rate: float | None = None,
    noise: Sequence[Clip] | None = None,
    unknown: Sequence[Clip] | None = None,
    preset: str = "robust",
    *,
    seed: int = 0,
    n_jobs: int | None = 1,
    progress: Progress = no_progress,
) -> Recognizer:
    """Train a recognizer on untrimmed recordings of one word, phrase or sentence each.

    clips: paths, or arrays of samples at `sample_rate`.
    words: what each clip says. A string is one word or phrase; a list of strings is a sentence of those words.
    speakers: who says it. Settings are then chosen on speakers that training has not yet heard.
    noise: recordings of your own background noise, to train in.
    unknown: speech that should be rejected.
    preset: "robust", or "paper" for the system of the paper's experiment.
    seed, n_jobs: the same seed gives the same model with any number of threads.
    progress: called with a stage's name, the steps done and the steps in all.

    A recording that says its word several times, with pauses, is cut into its takes.
    A take that is silent, copied or mislabelled is left out, and named in a `TakeWarning`.
    """
    checks.one_of(preset, "preset", PRESETS)
    seed, noise, unknown = checks.whole_number(seed, "seed", 0), _listed(noise, "noise"), _listed(unknown, "unknown")
    recordings = _Recordings(clips, words, speakers, sample_rate, n_jobs, progress)
    _doubt_phrases(recordings)
    if preset == "robust":
        return _train_robust(recordings, noise, unknown, seed, None)
    if noise or unknown:
        raise InputError('the "paper" preset trains on clean words alone; leave out noise and unknown speech')
    return _train_paper(recordings, Cepstra(), replace(PAPER_RECIPE, seed=seed), True)


def grow(
    base: Recognizer,
    clips: Sequence[Clip],
    words: Texts,
    sample_rate: float | None,
    noise: Sequence[Clip] | None,
    unknown: Sequence[Clip] | None,
    seed: int,
    n_jobs: int | None,
    progress: Progress,
) -> Recognizer:
    """`Recognizer.learn`."""
    if not (isinstance(base.engine, RobustEngine) and base.engine.memory):
        kind = 'of the "paper" preset' if base.preset == "paper" else "from tchmm 0.1.0"
        raise InputError(f"a model {kind} cannot learn more; train one with the default preset on all the recordings")
    seed, noise, unknown = checks.whole_number(seed, "seed", 0), _listed(noise, "noise"), _listed(unknown, "unknown")
    recordings = _Recordings(clips, words, None, sample_rate, n_jobs, progress, base.sample_rate)
    _doubt_phrases(recordings, base.words)
    check_words([*base.words, *recordings.vocabulary])
    recordings.vocabulary = list(dict.fromkeys([*base.words, *recordings.vocabulary]))
    grown = _train_robust(recordings, noise, unknown, seed, base.engine)
    grown.engine.check()
    return Recognizer(grown.words, grown.engine, Summary(base.summary.clips + grown.summary.clips, None))


def train_for_comparison(
    clips: Sequence[Clip],
    words: Sequence[str],
    sample_rate: float | None,
    front_end: Cepstra,
    recipe: Recipe,
    n_jobs: int | None,
    progress: Progress,
) -> Recognizer:
    """The paper's system in any of its variants. The comparison sets α itself, so nothing is held out."""
    return _train_paper(_Recordings(clips, words, None, sample_rate, n_jobs, progress), front_end, recipe, False)
