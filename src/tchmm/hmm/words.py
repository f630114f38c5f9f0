"""A vocabulary of left-to-right word models, in the form that the kernel decodes."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from tchmm import kernels, limits
from tchmm.arrays import Floats, Ints
from tchmm.parallel import count_threads, map_threads, pieces


class Decoding(NamedTuple):
    scores: Floats  # (sequences, words): the best path's log-likelihood
    log_additions: Ints  # (sequences, words)
    gaussians: Ints  # (sequences,): densities evaluated


class Traces(NamedTuple):
    scores: Floats
    log_additions: Ints
    gaussians: Ints
    durations: Ints  # (sequences, states): frames that each word's best path spends in each of its states


@dataclass(frozen=True, eq=False)
class WordModels:
    """V words with S states in all. `_kernels/vocabulary.pyx` describes each table."""

    offsets: Ints
    transitions: Floats
    slots: Floats
    centre: Floats
    scale: Floats
    weights: Floats
    bias: Floats
    codeword_weights: Floats | None = None
    n_best: int = 0

    @cached_property
    def compiled(self) -> kernels.vocabulary.Vocabulary:
        tables = self.offsets, self.transitions, self.slots, self.centre, self.scale, self.weights, self.bias
        return kernels.vocabulary.Vocabulary(*tables, self.codeword_weights, self.n_best)

    def __getstate__(self) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    @cached_property
    def n_states(self) -> Ints:
        return np.diff(self.offsets)

    @cached_property
    def most_states(self) -> int:
        return int(self.n_states.max())

    def states(self, word: int) -> slice:
        return slice(self.offsets[word], self.offsets[word + 1])

    @cached_property
    def _alone(self) -> dict[int, WordModels]:
        return {}

    def only(self, word: int) -> WordModels:
        return self._alone.get(word) or self._alone.setdefault(word, self._cut_out(word))

    def _cut_out(self, word: int) -> WordModels:
        own = self.states(word)
        model = replace(self, offsets=self.offsets[word : word + 2] - own.start)
        model = replace(model, transitions=self.transitions[own], slots=self.slots[own])
        if self.codeword_weights is not None:
            return replace(model, codeword_weights=self.codeword_weights[:, own])
        n_mixed = len(self.bias) // len(self.transitions)
        rows = slice(own.start * n_mixed, own.stop * n_mixed)
        return replace(model, weights=self.weights[rows], bias=self.bias[rows])

    def open_load(self, sequences: Sequence[Floats]) -> Ints:
        """Log-additions with nothing ruled out but the cells that no path can reach."""
        wide_open = replace(self, slots=np.tile([0.0, 1.0], (len(self.slots), 1)))
        load: Ints = wide_open.decode(sequences, 0.0).log_additions.sum(axis=1)
        return load

    def conventional_load(self, n_frames: Ints) -> Ints:
        """C_log: every transition that exists, at every frame after the first."""
        load: Ints = (n_frames - 1) * int(np.isfinite(self.transitions).sum())
        return load

    def nominal_load(self, n_frames: Ints) -> Ints:
        """The paper's V·T·N·k, where k is the most transitions into a state."""
        load: Ints = n_frames * len(self.transitions) * int(np.isfinite(self.transitions).sum(axis=1).max())
        return load

    def decode(
        self, sequences: Sequence[Floats], alpha: float | None, n_jobs: int | None = 1, beam: float | None = None
    ) -> Decoding:
        """Score (T, D) arrays against every word. One with more states than frames, or lost to the beam, gets -inf."""
        if count_threads(n_jobs) == 1 or len(sequences) < 32:
            return Decoding(*kernels.words.decode(self.compiled, list(sequences), alpha, beam)[:3])
        # Neighbours in length share a band, so they go to the same thread.
        order = np.argsort([len(sequence) for sequence in sequences], kind="stable").tolist()
        parts = list(pieces(order, min(16 * -(-len(order) // (64 * count_threads(n_jobs))), 128)))
        try:
            done = map_threads(lambda part: self.decode([sequences[i] for i in part], alpha, 1, beam), parts, n_jobs)
        except ValueError:
            return self.decode(sequences, alpha, 1, beam)  # fails too, and numbers the sequence as the caller does
        places = np.argsort(order)
        return Decoding(*(np.concatenate(column)[places] for column in zip(*done, strict=True)))

    def frame_scores(self, sequences: Sequence[Floats], alpha: float | None, n_jobs: int | None = 1) -> Floats:
        """Log-likelihood a frame. A short sequence is stretched, for all words alike, to fit the longest model."""
        stretched = [stretch(sequence, self.most_states) for sequence in sequences]
        scores = self.decode(stretched, alpha, n_jobs).scores
        scores /= np.array([len(sequence) for sequence in stretched]).reshape(-1, 1)
        return scores

    def emissions(self, sequence: Floats, word: int) -> Floats:
        """(T, N) log emissions of one word, for pictures: each frame decoded against each state as a word by itself."""
        apart = replace(self.only(word), offsets=np.arange(self.n_states[word] + 1))
        return apart.decode(list(sequence[:, None]), None).scores

    def check(self) -> None:
        """Raise ValueError unless the tables agree and can give only finite scores; for models from a file."""
        _ = self.compiled
        tables = [self.centre, self.scale, self.weights, self.bias, self.transitions[self.transitions != -np.inf]]
        if self.codeword_weights is not None and not ((self.codeword_weights > 0) & (self.codeword_weights <= 1)).all():
            raise ValueError("codeword weights are out of range")
        needed = np.concatenate([allowed_transitions(n, False) for n in self.n_states]) > 0
        if not (all((np.abs(table) < 1e12).all() for table in tables) and np.isfinite(self.transitions[needed]).all()):
            raise ValueError("the word models hold values out of range")
        if not (np.diff(self.slots, prepend=0, append=1) >= 0).all() or self.most_states > limits.WORD_STATES:
            raise ValueError("the slots or states are out of range")

    def trace(
        self, sequences: Sequence[Floats], alpha: float | None, word: int | None = None, beam: float | None = None
    ) -> Traces:
        """`decode` with the best paths, for every word or for one."""
        models = self if word is None else self.only(word)
        return Traces(*kernels.words.decode(models.compiled, list(sequences), alpha, beam, True))


def softmax(scores: Floats) -> Floats:
    odds = np.exp(scores - scores.max(axis=-1, keepdims=True))
    probabilities: Floats = odds / odds.sum(axis=-1, keepdims=True)
    return probabilities


def path_of(durations: Ints) -> Ints:
    return np.repeat(np.arange(len(durations)), durations)


def stretch(sequence: Floats, n_frames: int) -> Floats:
    """Repeat frames evenly until there are at least `n_frames`."""
    return sequence if len(sequence) >= n_frames else sequence[np.arange(n_frames) * len(sequence) // n_frames]


def allowed_transitions(n_states: int, skips: bool) -> Floats:
    """(N, 3): 1 where a state may be entered from 0, 1 or 2 states back."""
    allowed = (np.arange(n_states)[:, None] >= np.arange(3)).astype(np.float64)
    allowed[:, 2] *= skips
    return allowed


def expectations(scores: Floats, lengths: Ints, transitions: Floats) -> tuple[Floats, Floats, float]:
    """Baum-Welch's (N, frames) occupancies, (N, 3) transition counts and log-likelihood, for one word.

    scores: (N, frames), the log emissions of its examples end to end.
    """
    exists = np.fliplr(transitions > -np.inf)
    states, places = np.nonzero(exists)
    starts = np.append(0, exists.sum(axis=1).cumsum())
    arcs = kernels.arrays.SparseArcs(starts, states + places - 2, transitions[states, 2 - places])
    posteriors, likelihood, flows = kernels.sums.expect(scores, lengths, arcs)
    counts = np.zeros_like(transitions)
    for source, state, count in flows:
        counts[state, state - source] = count
    # Shares that float32 would lose in a sum are dropped, before their products become slow denormal numbers.
    occupancy = np.ascontiguousarray(posteriors.T, np.float32)
    occupancy *= occupancy > 1e-7
    return occupancy, counts, likelihood


def transitions_from_counts(counts: Floats, skips: bool) -> Floats:
    """(N, 3) log probabilities into each state, floored so that every allowed transition stays possible."""
    allowed = allowed_transitions(len(counts), skips)
    sources = np.maximum(np.arange(len(counts))[:, None] - np.arange(3), 0)

    def per_source(values: Floats) -> Floats:
        shares: Floats = values / np.bincount(sources.ravel(), values.ravel())[sources]
        return shares

    with np.errstate(divide="ignore"):
        return np.log(per_source(np.maximum(per_source((counts + 1e-9) * allowed), 1e-4) * allowed))


def transitions_from_durations(durations: Ints, skips: bool) -> Floats:
    """The same, from the (sequences, N) frames that alignments spend in each state."""
    visits = (durations > 0).sum(axis=0)
    skipped = np.roll(len(durations) - visits, 1)
    return transitions_from_counts(np.stack([durations.sum(axis=0) - visits, visits - skipped, skipped], 1), skips)
