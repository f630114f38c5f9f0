"""The paper's system: energy endpoints, cepstra, and word models trained on the clean recordings alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.cepstra import Cepstra
from tchmm.audio.endpoints import N_BANDS, find_endpoints, low_level
from tchmm.audio.spectra import HOP_SECONDS, frame_sizes, mel_analyser
from tchmm.hmm.words import WordModels, softmax, stretch
from tchmm.speech.engine import Evidence
from tchmm.speech.result import NO_SPEECH


class Utterances(NamedTuple):
    sequences: list[Floats]
    spans: list[slice | None]
    first_pass_additions: Ints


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
    pause: float = 0.3
    longest: float = 2.0

    def check(self) -> None:
        if self.front_end.n_dimensions != len(self.models.centre):
            raise ValueError("the front end does not fit the word models")

    def timeline(self, prepared: Utterances) -> tuple[float, float]:
        span = prepared.spans[0] or slice(0, len(prepared.sequences[0]))
        return (span.start + 1) * HOP_SECONDS, HOP_SECONDS * (span.stop - span.start) / len(prepared.sequences[0])

    def speech_spans(self, samples: Floats) -> Floats:
        span = find_endpoints(samples, self.sample_rate)
        # Without a model of speech, only a rise well above the background can count as one.
        power = mel_analyser(self.sample_rate, N_BANDS, 0.0).powers(samples).sum(axis=0)
        if span is None or power[span].max() < 100 * low_level(power):
            return np.zeros((0, 2))
        return np.array([[span.start * HOP_SECONDS, (span.stop + 1) * HOP_SECONDS]])

    def prepare(self, clips: Sequence[Floats], spans: list[slice | None] | None = None) -> Utterances:
        """`spans` replaces the detector's endpoints, for the paper's experiment."""
        if spans is None:
            spans = [find_endpoints(clip, self.sample_rate) for clip in clips]
        sequences = [
            stretch(cepstra_of(self.front_end, clip, self.sample_rate, span), self.models.most_states)
            for clip, span in zip(clips, spans, strict=True)
        ]
        return Utterances(sequences, spans, np.zeros(len(clips), np.int64))

    def judge(self, prepared: Utterances, alpha: float | None, beam: float | None = None) -> Evidence:
        scores, additions, gaussians = self.models.decode(prepared.sequences, alpha, beam=beam)
        lengths = np.array([len(sequence) for sequence in prepared.sequences])
        probabilities = softmax(scores * (self.sharpness / lengths[:, None]))
        start, end = HOP_SECONDS * np.array([(s.start + 1, s.stop + 1) if s else (0, 0) for s in prepared.spans]).T
        faults = [None if span else NO_SPEECH for span in prepared.spans]
        confidence = probabilities.max(axis=1) * (end > 0)
        return Evidence(probabilities, confidence, faults, start, end, additions.sum(axis=1), gaussians)
