"""The default recognizer: words, the background and other speech compete in one network, in clips and in streams."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, fields
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm import kernels, limits
from tchmm.arrays import Floats, Ints
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.hmm import networks
from tchmm.hmm.networks import BACKGROUND, FIRST_STATE, Pauses, WordChains
from tchmm.hmm.words import softmax
from tchmm.speech.acoustics import Acoustics, Scores
from tchmm.speech.confidence import Calibration, Field, Setting, chance_of
from tchmm.speech.engine import Alignment, Evidence, Heard, Loads, Trellis
from tchmm.speech.memory import Memory
from tchmm.speech.result import NO_SPEECH, SEVERAL

if TYPE_CHECKING:
    from tchmm._kernels.chains import Network
    from tchmm.hmm.grammar import Grammar

# Plain numbers index an array sooner.
CLIP, WORD, FIRST, STOP = map(int, (Field.CLIP, Field.WORD, Field.FIRST, Field.STOP))
OPENS, ELSEWHERE, N_FIELDS = map(int, (Field.OPENS, Field.ELSEWHERE, Field.N_FIELDS))
# Seconds of pause: that end a sentence of a grammar, that end one which could go on, and that one may hold.
FINAL_PAUSE, OPEN_PAUSE, LONGEST_PAUSE = 0.24, 0.6, 1.5
BLOCK_SAMPLES = 1 << 16  # a stream scores no more at once
KEPT_NETWORKS = 32


@dataclass(frozen=True, eq=False)
class RobustEngine:
    acoustics: Acoustics
    chains: WordChains
    calibration: Calibration
    memory: Memory | None  # of what it learned from, so that it can learn more
    alpha: float | None
    word_cost: float  # of entering a word where none need be said
    pause: float  # seconds of background that end a word in a stream
    threshold: float = 0.5

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @property
    def sample_rate(self) -> int:
        return self.acoustics.sample_rate

    @cached_property
    def _words(self) -> Ints:
        return np.arange(len(self.chains.offsets) - 1)

    def check(self) -> None:
        if not self.calibration.sharpness:  # which would multiply the -inf of a word without a path
            raise ValueError("the sharpness is out of range")
        self.chains.check()
        self.acoustics.check(int(self.chains.offsets[-1]))

    @cached_property
    def _networks(self) -> dict[Hashable, "Network"]:
        return {}

    def _network(self, key: Hashable, make: Callable[[], "Network"]) -> "Network":
        if (network := self._networks.get(key)) is None:
            if len(self._networks) >= KEPT_NETWORKS:
                self._networks.clear()
            network = self._networks[key] = make()
        return network

    def _for_one_word(self, alpha: float | None) -> "Network":
        return self._network(alpha, lambda: networks.for_clips(self.chains, networks.one_of(self._words), alpha, None))

    def prepare(self, clips: Sequence[Floats]) -> Scores:
        return self.acoustics.of_clips(clips)

    def match(self, prepared: Scores, alpha: float | None, beam: float | None = None) -> tuple[Floats, Floats]:
        """The row of each clip's best word, all zeros if no word has a path; and each clip's count and speech."""
        rows, clips = kernels.word_search.decode(self._for_one_word(alpha), *prepared, beam, True)
        if len(rows) < len(clips):
            found, rows = rows, np.zeros((len(clips), rows.shape[1]))
            rows[found[:, CLIP].astype(np.intp)] = found
        return rows, clips

    def word_scores(self, rows: Floats) -> Floats:
        return rows[:, N_FIELDS : N_FIELDS + len(self._words)]

    def _weigh(self, rows: Floats, said: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        """Each row's probabilities, confidence, start and end."""
        probabilities = softmax(self.calibration.sharpness * self.word_scores(rows))
        start, end = (rows[:, FIRST : STOP + 1] * self.acoustics.step_seconds + HOP_SECONDS).T
        return probabilities, said * probabilities[np.arange(len(rows)), rows[:, WORD].astype(np.intp)], start, end

    def judge(self, prepared: Scores, alpha: float | None, beam: float | None = None) -> Evidence:
        (rows, clips), calibration = self.match(prepared, alpha, beam), self.calibration
        said = chance_of(calibration.steepness * calibration.log_odds(rows, Setting.CLIP)) * (rows[:, STOP] > 0)
        probabilities, confidence, start, end = self._weigh(rows, said)
        faults = [
            NO_SPEECH
            if speech < calibration.least_speech
            else SEVERAL
            if beside > calibration.most_speech_beside
            else None
            for speech, beside in zip(clips[:, 1].tolist(), rows[:, ELSEWHERE].tolist(), strict=True)
        ]
        scored = (prepared.starts[1:] - prepared.starts[:-1]) * (FIRST_STATE + self.chains.offsets[-1])
        return Evidence(probabilities, confidence, faults, start, end, clips[:, 0].astype(np.int64), scored)

    def heard(self, rows: Floats, setting: Setting | None, log_additions: int) -> Heard:
        """One sentence. Without a `setting`, any word may follow any other, and each stands for itself."""
        paused = setting in (Setting.CLIP, Setting.STREAM)
        said = chance_of(
            self.calibration.log_odds(rows, Setting.SENTENCE if setting is None or len(rows) > 1 else setting, paused)
        )
        probabilities, confidence, start, end = self._weigh(rows, said)
        counts = np.full(len(rows), log_additions)
        words = Evidence(probabilities, confidence, [None] * len(rows), start, end, counts, counts * 0)
        whole = 1.0 if setting is None else self.calibration.of_sentence(rows, setting) * np.min(confidence / said)
        return Heard(words, rows[:, WORD].astype(np.intp).tolist(), said, float(whole))

    def transcribe(
        self, prepared: Scores, grammar: "Grammar | None", alpha: float | None, beam: float | None = None
    ) -> tuple[list[Heard | None], Ints]:
        """Each clip's sentence and log-additions."""

        def make() -> "Network":
            graph = grammar.graph if grammar else networks.any_order(self._words)
            return networks.for_clips(self.chains, graph, alpha, self.word_cost)

        rows, clips = kernels.word_search.decode(self._network(("clips", grammar, alpha), make), *prepared, beam, False)
        additions, sentences = clips[:, 0].astype(np.int64), []
        bounds = rows[:, CLIP].searchsorted(np.arange(len(clips) + 1)).tolist()
        for (first, stop), count in zip(pairwise(bounds), additions.tolist(), strict=True):
            own = rows[first:stop]
            sentences.append(self.heard(own, Setting.CLIP if grammar else None, count) if len(own) else None)
        return sentences, additions

    def loads(self, prepared: Scores) -> Loads:
        n_steps = np.diff(prepared.starts)
        return Loads(n_steps * self._for_one_word(None).n_transitions, n_steps * 2 * self.chains.offsets[-1])

    def open_load(self, prepared: Scores) -> Ints:
        return self.match(prepared, None, np.inf)[1][:, 0].astype(np.int64)

    def slots_of(self, word: int) -> Floats:
        """In seconds from the word's start. The last is that of its end."""
        return np.pad(self.chains.slots[self.chains.states(word)] * self.acoustics.step_seconds, ((1, 0), (0, 0)))

    def trellis(self, samples: Floats, word: int, alpha: float) -> Trellis:
        """The slots count from where the word best starts. Its first and last state stand for all other sound."""
        from tchmm.trellis.paths import viterbi

        rows, columns = self.prepare([samples]).rows, [BACKGROUND, *self.chains.columns(word), BACKGROUND]
        # A silent step at either end lets the word fill the clip, and more make room for a word that is longer.
        rows = np.concatenate([rows[-1:], rows, *[rows[-1:]] * max(len(columns) - 1 - len(rows), 1)])
        others, n_states = rows[:, :FIRST_STATE].max(axis=1, keepdims=True), len(columns)
        emissions = rows[:, columns] - others
        emissions[:, [0, -1]] = 0
        chain = np.where(np.eye(n_states) + np.eye(n_states, k=1), 0, -np.inf)
        conventional = viterbi(emissions, chain)
        entries = np.pad(self.chains.slots_at(word, alpha), ((1, 0), (0, 0))) + conventional.path.searchsorted(1)
        slots = np.minimum(np.pad(entries, ((1, 0), (0, 0))).T, np.arange(n_states) + len(rows) - n_states).T
        times = (np.arange(len(rows) + 1) - 1) * self.acoustics.step_seconds + HOP_SECONDS
        found = (viterbi(emissions, chain, slots.astype(np.intp)), conventional)
        alignments = (Alignment(best.path, best.score, best.log_additions) for best in found)
        return Trellis(np.maximum(times, 0), emissions, slots.astype(np.intp), *alignments)

    def word_stream(
        self, alpha: float | None, grammar: "Grammar | None" = None, anywhere: bool = False, beam: float | None = None
    ) -> "kernels.word_search.WordStream":
        seconds = np.maximum(
            [FINAL_PAUSE if grammar else 0, OPEN_PAUSE, LONGEST_PAUSE, limits.SENTENCE_SECONDS], self.pause
        )
        *pauses, sentence_steps = (max(round(length / self.acoustics.step_seconds), 1) for length in seconds.tolist())

        def make() -> "Network":
            graph = grammar.graph if grammar else networks.one_of(self._words)
            return networks.for_streams(self.chains, graph, alpha, self.word_cost, Pauses(*pauses), anywhere)

        network = self._network(("streams", grammar, alpha, anywhere), make)
        most_steps = sentence_steps if grammar else 3 * int(self.chains.slots.max()) + pauses[0]
        return kernels.word_search.WordStream(network, self.acoustics.n_columns, most_steps, beam)

    def listener(
        self, alpha: float | None, grammar: "Grammar | None" = None, anywhere: bool = False, beam: float | None = None
    ) -> "RobustListener":
        search = self.word_stream(alpha, grammar, anywhere, beam)
        return RobustListener(self, search, Setting.ANYWHERE if anywhere else Setting.STREAM)


class RobustListener:
    def __init__(self, engine: RobustEngine, search: "kernels.word_search.WordStream", setting: Setting) -> None:
        self._engine, self._scores, self._search, self._setting = engine, engine.acoustics.stream(), search, setting
        self._n_counted = 0

    def feed(self, samples: Floats, last: bool) -> list[Heard]:
        if len(samples) > BLOCK_SAMPLES:
            blocks = [samples[start : start + BLOCK_SAMPLES] for start in range(0, len(samples), BLOCK_SAMPLES)]
            return [heard for block in blocks for heard in self.feed(block, last and block is blocks[-1])]
        rows = self._search.feed(self._scores.feed(samples, last), last)
        if rows is None:
            return []
        bounds = pairwise([*np.flatnonzero(rows[:, OPENS]).tolist(), len(rows)])
        return [self._sentence(rows[first:stop]) for first, stop in bounds]

    def _sentence(self, rows: Floats) -> Heard:
        """Its count is of the additions since the sentence before."""
        earlier, self._n_counted = self._n_counted, int(rows[0, CLIP])
        return self._engine.heard(rows, self._setting, self._n_counted - earlier)
