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
from tchmm.hmm.networks import BACKGROUND, FIRST_STATE, Costs, Pauses, WordChains
from tchmm.hmm.words import softmax
from tchmm.speech.acoustics import Acoustics, Scores
from tchmm.speech.confidence import Calibration, Field, Setting, against_both, chance_of
from tchmm.speech.engine import Alignment, Evidence, Heard, Loads, Trellis
from tchmm.speech.memory import Memory
from tchmm.speech.result import NO_SPEECH, SEVERAL
from tchmm.speech.robust_listener import RobustListener

if TYPE_CHECKING:
    from tchmm._kernels.chains import Network
    from tchmm.hmm.grammar import Grammar

# Plain numbers index an array sooner.
CLIP, WORD, FIRST, STOP = map(int, (Field.CLIP, Field.WORD, Field.FIRST, Field.STOP))
ROOT_TOTAL, ELSEWHERE, N_FIELDS = map(int, (Field.ROOT_TOTAL, Field.ELSEWHERE, Field.N_FIELDS))
# Seconds of pause: that end a sentence of a grammar, that end one which could go on, and that one may hold.
FINAL_PAUSE, OPEN_PAUSE, LONGEST_PAUSE = 0.24, 0.6, 1.5
KEPT_NETWORKS = 32


@dataclass(frozen=True, eq=False)
class RobustEngine:
    acoustics: Acoustics
    chains: WordChains
    calibration: Calibration
    memory: Memory | None  # of what it learned from, so that it can learn more
    alpha: float | None
    word_cost: float  # of entering a word where none need be said, and of passing over a step of other speech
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
    def _networks(self) -> dict[Hashable, Network]:
        return {}

    def _network(self, key: Hashable, make: Callable[[], Network]) -> Network:
        if (network := self._networks.get(key)) is None:
            if len(self._networks) >= KEPT_NETWORKS:
                self._networks.clear()
            network = self._networks[key] = make()
        return network

    def _costs(self, speech_is_free: bool) -> Costs:
        """Speech is free where words lie in talk; and under a grammar, whose words would stretch over an extra one."""
        return Costs(self.word_cost, 0.0 if speech_is_free else self.word_cost)

    def _for_one_word(self, alpha: float | None) -> Network:
        return self._network(alpha, lambda: networks.for_one_word(self.chains, alpha))

    def _for_sentences(self, grammar: Grammar | None, alpha: float | None, speech_is_free: bool) -> Network:
        def make() -> Network:
            graph = grammar.graph if grammar else networks.any_order(self._words)
            return networks.for_clips(self.chains, graph, alpha, self._costs(speech_is_free))

        return self._network(("clips", grammar, alpha, speech_is_free), make)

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

    def among_rivals(self, rows: Floats) -> tuple[Floats, Floats]:
        """The probability of every word at each row, and that of the row's own."""
        probabilities = softmax(self.calibration.sharpness * self.word_scores(rows))
        return probabilities, probabilities[np.arange(len(rows)), rows[:, WORD].astype(np.intp)]

    def _times(self, rows: Floats) -> Floats:
        """The starts and the ends."""
        return (rows[:, FIRST : STOP + 1] * self.acoustics.step_seconds + HOP_SECONDS).T

    def judge(self, prepared: Scores, alpha: float | None, beam: float | None = None) -> Evidence:
        (rows, clips), calibration = self.match(prepared, alpha, beam), self.calibration
        said = chance_of(calibration.log_odds(rows, Setting.CLIP)) * (rows[:, STOP] > 0)
        (probabilities, own), (start, end) = self.among_rivals(rows), self._times(rows)
        faults = [
            NO_SPEECH
            if speech < calibration.least_speech
            else SEVERAL
            if beside > calibration.most_speech_beside
            else None
            for speech, beside in zip(clips[:, 1].tolist(), rows[:, ELSEWHERE].tolist(), strict=True)
        ]
        scored = (prepared.starts[1:] - prepared.starts[:-1]) * (FIRST_STATE + self.chains.offsets[-1])
        return Evidence(
            probabilities, against_both(said, own), faults, start, end, clips[:, 0].astype(np.int64), scored
        )

    def _heard(self, rows: Floats, said: Floats, whole: Floats | None, log_additions: int) -> Heard:
        """`whole`: the chance that such a sentence was said; None where each word stands for itself."""
        (probabilities, own), (start, end) = self.among_rivals(rows), self._times(rows)
        counts = np.full(len(rows), log_additions)
        words = Evidence(probabilities, against_both(said, own), [None] * len(rows), start, end, counts, counts * 0)
        confidence = 1.0 if whole is None else float(against_both(whole, own).min())
        return Heard(words, rows[:, WORD].astype(np.intp).tolist(), said, confidence)

    def word_heard(self, row: Floats, setting: Setting, log_additions: int) -> Heard:
        said = chance_of(self.calibration.log_odds(row, setting))
        return self._heard(row, said, said[0], log_additions)

    def _path_score(self, rows: Floats) -> float:
        return float(rows[:, ROOT_TOTAL] @ np.abs(rows[:, ROOT_TOTAL])) - self.word_cost * len(rows)

    def lead(self, rows: Floats, scores: Floats, alpha: float | None) -> tuple[float, int]:
        """By how much words in any order fit `scores` better than this sentence, for each that differs; and the count.

        A grammar's search must split or merge words where too few or too many were said, and each part still fits well.
        """
        bounds = np.array([0, len(scores)], np.intp)
        free, clips = kernels.word_search.decode(self._for_sentences(None, alpha, True), scores, bounds, None, False)
        lead, words = self._path_score(free) - self._path_score(rows), [own[:, WORD].tolist() for own in (free, rows)]
        if lead <= 0 or words[0] == words[1]:
            return 0.0, int(clips[0, 0])
        from rapidfuzz.distance import Levenshtein

        return lead / Levenshtein.distance(*words), int(clips[0, 0])

    def sentence_heard(
        self, rows: Floats, scores: Floats, setting: Setting, alpha: float | None, log_additions: int
    ) -> Heard:
        """A grammar's sentence, found in these `scores`."""
        lead, more_additions = self.lead(rows, scores, alpha)
        return self._heard(rows, *self.calibration.of_sentence(rows, setting, lead), log_additions + more_additions)

    def search(self, prepared: Scores, grammar: Grammar | None, alpha: float | None) -> list[tuple[Floats, int]]:
        """The rows of each clip's words, and its log-additions."""
        network = self._for_sentences(grammar, alpha, grammar is not None)
        rows, clips = kernels.word_search.decode(network, *prepared, None, False)
        bounds = pairwise(rows[:, CLIP].searchsorted(np.arange(len(clips) + 1)).tolist())
        return [(rows[first:stop], int(count)) for (first, stop), count in zip(bounds, clips[:, 0], strict=True)]

    def transcribe(
        self, prepared: Scores, grammar: Grammar | None, alpha: float | None
    ) -> list[tuple[Heard | None, int]]:
        """Each clip's sentence and log-additions."""

        def judged(rows: Floats, count: int, first: int, stop: int) -> tuple[Heard | None, int]:
            if not len(rows):
                return None, count
            if grammar:
                heard = self.sentence_heard(rows, prepared.rows[first:stop], Setting.CLIP, alpha, count)
                return heard, int(heard.words.log_additions[0])
            return self._heard(rows, chance_of(self.calibration.log_odds(rows, Setting.SENTENCE)), None, count), count

        clips = zip(self.search(prepared, grammar, alpha), pairwise(prepared.starts.tolist()), strict=True)
        return [judged(*found, *bounds) for found, bounds in clips]

    def loads(self, prepared: Scores) -> Loads:
        n_steps = np.diff(prepared.starts)
        return Loads(n_steps * self._for_one_word(None).n_transitions, n_steps * 2 * self.chains.offsets[-1])

    def open_load(self, prepared: Scores) -> Ints:
        return self.match(prepared, None, np.inf)[1][:, 0].astype(np.int64)

    def slots_of(self, word: int) -> Floats:
        """In seconds from the word's start. The last is that of its end."""
        return np.pad(self.chains.slots[self.chains.states(word)] * self.acoustics.step_seconds, ((1, 0), (0, 0)))

    def trellis(self, samples: Floats, word: int, alpha: float) -> Trellis:
        """The slots count from where the word best starts. Its first and last state are the background."""
        from tchmm.trellis.paths import viterbi

        rows, columns = self.prepare([samples]).rows, [BACKGROUND, *self.chains.columns(word), BACKGROUND]
        # A silent step at either end lets the word fill the clip, and more make room for a word that is longer.
        rows = np.concatenate([rows[-1:], rows, *[rows[-1:]] * max(len(columns) - 1 - len(rows), 1)])
        emissions, n_states = rows[:, columns] - rows[:, :FIRST_STATE].max(axis=1, keepdims=True), len(columns)
        chain = np.where(np.eye(n_states) + np.eye(n_states, k=1), 0, -np.inf)
        conventional = viterbi(emissions, chain)
        entries = np.pad(self.chains.slots_at(word, alpha), ((1, 0), (0, 0))) + conventional.path.searchsorted(1)
        slots = np.minimum(np.pad(entries, ((1, 0), (0, 0))).T, np.arange(n_states) + len(rows) - n_states).T
        times = (np.arange(len(rows) + 1) - 1) * self.acoustics.step_seconds + HOP_SECONDS
        found = (viterbi(emissions, chain, slots.astype(np.intp)), conventional)
        alignments = (Alignment(best.path, best.score, best.log_additions) for best in found)
        return Trellis(np.maximum(times, 0), emissions, slots.astype(np.intp), *alignments)

    def pauses(self, in_sentences: bool) -> Pauses:
        seconds = FINAL_PAUSE * in_sentences, OPEN_PAUSE, LONGEST_PAUSE
        return Pauses(*(max(round(max(length, self.pause) / self.acoustics.step_seconds), 1) for length in seconds))

    def word_stream(
        self, alpha: float | None, grammar: Grammar | None = None, anywhere: bool = False, beam: float | None = None
    ) -> kernels.word_search.WordStream:
        pauses = self.pauses(grammar is not None)

        def make() -> Network:
            graph = grammar.graph if grammar else networks.one_of(self._words)
            return networks.for_streams(
                self.chains, graph, alpha, self._costs(grammar is not None or anywhere), pauses, anywhere
            )

        network = self._network(("streams", grammar, alpha, anywhere), make)
        sentence_steps = round(limits.SENTENCE_SECONDS / self.acoustics.step_seconds)
        most_steps = sentence_steps if grammar else 3 * int(self.chains.slots.max()) + pauses.final
        return kernels.word_search.WordStream(network, self.acoustics.n_columns, most_steps, beam)

    def listener(
        self, alpha: float | None, grammar: Grammar | None = None, anywhere: bool = False, beam: float | None = None
    ) -> RobustListener:
        return RobustListener(self, alpha, grammar, anywhere, beam)
