"""The paper's system: energy endpoints, cepstra, and word models trained on the clean recordings alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.cepstra import Cepstra
from tchmm.audio.endpoints import N_BANDS, find_endpoints, low_level
from tchmm.audio.spectra import HOP_SECONDS, frame_sizes, mel_analyser
from tchmm.hmm.words import WordModels, path_of, softmax, stretch
from tchmm.speech.engine import Alignment, Evidence, Heard, Loads, Trellis
from tchmm.speech.result import NO_SPEECH
from tchmm.trellis.paths import scale_slots

LOOK_SECONDS, LEAD_SECONDS = 0.1, 0.3  # between looks for endpoints in a stream, and kept before a word


class Utterances(NamedTuple):
    sequences: list[Floats]
    spans: list[slice | None]


def cepstra_of(front_end: Cepstra, samples: Floats, rate: int, span: slice | None) -> Floats:
    """The features of a span of frames; of the whole clip, padded to one frame, if there is no span."""
    length, hop = frame_sizes(rate)
    if span is None:
        return front_end(np.pad(samples, (0, max(length - len(samples), 0))), rate)
    return front_end(samples[span.start * hop : (span.stop - 1) * hop + length], rate)


@dataclass(frozen=True, eq=False)
class PaperEngine:
    sample_rate: int
    front_end: Cepstra
    models: WordModels
    alpha: float | None
    sharpness: float  # of the softmax over log-likelihoods a frame
    threshold: float = 0.0
    pause: float = 0.3  # seconds of quiet that end an utterance
    longest: float = 2.0  # seconds that no word outlasts

    def check(self) -> None:
        self.models.check()
        if self.front_end.n_dimensions != len(self.models.centre):
            raise ValueError("the front end does not fit the word models")

    def prepare(self, clips: Sequence[Floats], spans: list[slice | None] | None = None) -> Utterances:
        """`spans` replaces the detector's endpoints, for the paper's experiment."""
        if spans is None:
            spans = [find_endpoints(clip, self.sample_rate) for clip in clips]
        sequences = [
            stretch(cepstra_of(self.front_end, clip, self.sample_rate, span), self.models.most_states)
            for clip, span in zip(clips, spans, strict=True)
        ]
        return Utterances(sequences, spans)

    def judge(self, prepared: Utterances, alpha: float | None, beam: float | None = None) -> Evidence:
        scores, additions, gaussians = self.models.decode(prepared.sequences, alpha, beam=beam)
        lengths = np.array([len(sequence) for sequence in prepared.sequences])
        probabilities = softmax(scores * (self.sharpness / lengths[:, None]))
        start, end = HOP_SECONDS * np.array([(s.start + 1, s.stop + 1) if s else (0, 0) for s in prepared.spans]).T
        faults = [None if span else NO_SPEECH for span in prepared.spans]
        confidence = probabilities.max(axis=1) * (end > 0)
        return Evidence(probabilities, confidence, faults, start, end, additions.sum(axis=1), gaussians)

    def loads(self, prepared: Utterances) -> Loads:
        lengths = np.array([len(sequence) for sequence in prepared.sequences])
        return Loads(self.models.conventional_load(lengths), self.models.nominal_load(lengths))

    def open_load(self, prepared: Utterances) -> Ints:
        return self.models.open_load(prepared.sequences)

    def slots_of(self, word: int) -> Floats:
        """As shares of the utterance."""
        return self.models.slots[self.models.states(word)]

    def trellis(self, samples: Floats, word: int, alpha: float) -> Trellis:
        (sequence,), (span,) = self.prepare([samples])
        span = span or slice(0, len(sequence))

        def align(alpha: float | None) -> Alignment:
            traces = self.models.trace([sequence], alpha, word)
            return Alignment(path_of(traces.durations[0]), float(traces.scores[0, 0]), int(traces.log_additions[0, 0]))

        times = HOP_SECONDS * np.linspace(span.start + 1, span.stop + 1, len(sequence) + 1)
        slots = scale_slots(self.slots_of(word), len(sequence), alpha)
        return Trellis(times, self.models.emissions(sequence, word), slots, align(alpha), align(None))

    def listener(self, alpha: float | None) -> EndpointListener:
        return EndpointListener(self, alpha)


class EndpointListener:
    """The paper's slots are shares of an utterance, so its stream must first find one: by energy, as in a clip."""

    def __init__(self, engine: PaperEngine, alpha: float | None) -> None:
        self._engine, self._alpha, self._rate = engine, alpha, engine.sample_rate
        self._samples, self._origin, self._n_seen = np.zeros(0, np.float32), 0, 0

    def feed(self, samples: Floats, last: bool) -> list[Heard]:
        self._samples, heard, stride = np.append(self._samples, samples), [], round(LOOK_SECONDS * self._rate)
        while self._n_seen + stride <= len(self._samples):
            heard += self._cut(self._n_seen + stride, self._engine.pause)
        return heard + self._cut(len(self._samples), -np.inf) if last else heard

    def _cut(self, n_samples: int, pause: float) -> list[Heard]:
        """Recognise an utterance that a pause has ended, and drop what no word can need."""
        engine, rate, seen, heard = self._engine, self._rate, self._samples[:n_samples], []
        span, power = find_endpoints(seen, rate), mel_analyser(rate, N_BANDS, 0.0).powers(seen).sum(axis=0)
        # Without a model of speech, only a rise well above the background can count as one.
        if span is None or power[span].max() < 100 * low_level(power):
            kept = 2 * LEAD_SECONDS
        elif (len(power) - span.stop) * HOP_SECONDS < pause:
            kept = engine.longest + engine.pause + LEAD_SECONDS
        else:
            kept = LOOK_SECONDS  # with more, a word's weak end would pass for the next
            word, offset = engine.judge(engine.prepare([seen], [span]), self._alpha), self._origin / rate
            word = word._replace(start=word.start + offset, end=word.end + offset)
            heard.append(Heard(word, [int(word.probabilities.argmax())], np.ones(1), float(word.confidence[0])))
        n_dropped = max(n_samples - round(kept * rate), 0)
        self._samples, self._n_seen = self._samples[n_dropped:], n_samples - n_dropped
        self._origin += n_dropped
        return heard
