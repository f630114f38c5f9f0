"""What a stream hears in benchmarks, and how its words are counted."""

from functools import partial
from itertools import cycle

import numpy as np
from recordings import RATE
from scipy.signal import fftconvolve

import tchmm
from tchmm.audio.noise import word_span

PEAK, HISS = 0.3, 0.0015
MOST_GAIN_DB, RELEASE_DB_A_SECOND = 25, 20


def hiss(seconds, rng):
    return rng.standard_normal(round(seconds * RATE), np.float32) * np.float32(HISS)


def at_peak(samples, peak=PEAK):
    return samples * np.float32(peak / np.abs(samples).max())


def in_room(samples, response):
    return at_peak(fftconvolve(samples, response)[: len(samples)])


def gain_controlled(samples):
    """As a phone does: the gain falls within 10 ms to hold the peak, and creeps back up in the quiet."""
    starts = np.arange(0, len(samples), RATE // 100)
    level = 20 * np.log10(np.maximum.reduceat(np.abs(samples), starts) / PEAK + 1e-9)
    release = starts * (RELEASE_DB_A_SECOND / RATE)
    gain = np.minimum(release - np.maximum.accumulate(level + release), MOST_GAIN_DB)
    return samples * np.interp(np.arange(len(samples)), starts, 10 ** (gain / 20)).astype(np.float32)


def clipped(samples):
    return np.clip(at_peak(samples, 10), -1, 1)


class Pruned:
    """A recognizer whose streams have these slots and this beam."""

    def __init__(self, recognizer, alpha, beam):
        self.recognizer, self.listener = recognizer, partial(recognizer.engine.listener, alpha, beam=beam)

    def stream(self, rate):
        own = self.recognizer
        return tchmm.Stream(self.listener, own.words, None, (rate, own.sample_rate), own.threshold)


def words_in(recognizer, chunks, **options):
    stream = recognizer.stream(RATE, **options)
    return [result.word for chunk in chunks for result in stream.feed(chunk)] + [r.word for r in stream.flush()]


def found(recognizer, part, change=lambda samples: samples):
    """The percentage of clips whose own stream, after `change`, gives their word and nothing else."""
    rng = np.random.default_rng(0)
    streams = (change(np.concatenate([hiss(2, rng), at_peak(clip), hiss(1, rng)])) for clip in part.clips)
    return 100 * np.mean([words_in(recognizer, [s]) == [word] for s, word in zip(streams, part.words, strict=True)])


def found_anywhere(recognizer, part, talk):
    """The same for each clip's span, set with no pause between two pieces of talk of its own power."""
    heard = []
    for clip, word, before, after in zip(part.clips, part.words, cycle(talk), cycle(talk[1:])):
        pieces = [piece[word_span(piece, RATE)] for piece in (before, clip, after)]
        heard.append(
            words_in(recognizer, [np.concatenate([p / p.std() for p in pieces]) / 20], anywhere=True) == [word]
        )
    return 100 * np.mean(heard)


def false_words_an_hour(recognizer, recordings, **options):
    """In one stream, with 0.5 s of hiss after each recording. The hiss does not count as time."""
    rng = np.random.default_rng(0)
    chunks = (chunk for samples in recordings for chunk in (samples, hiss(0.5, rng)))
    return len(words_in(recognizer, chunks, **options)) / hours_of(recordings)


def hours_of(recordings):
    return sum(map(len, recordings)) / RATE / 3600


def spot(recognizer, samples):
    """Each word found in chunks of 20 ms, and when."""
    stream, chunk = recognizer.stream(RATE), RATE // 50
    heard = [
        (r, (i + chunk) / RATE) for i in range(0, len(samples), chunk) for r in stream.feed(samples[i : i + chunk])
    ]
    return heard + [(result, len(samples) / RATE) for result in stream.flush()]


def delays(recognizer, samples, spans, words):
    """The seconds from each word's end to its right result, where it has one; and the count of other results."""
    heard, late = spot(recognizer, samples), {}
    for result, when in heard:
        nearest = np.abs(spans.mean(axis=1) - (result.start + result.end) / 2).argmin()
        if result.word == words[nearest]:
            late.setdefault(nearest, when - spans[nearest, 1])
    return np.array(list(late.values())), len(heard) - len(late)
