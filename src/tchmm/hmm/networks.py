"""Words and fillers as networks for the search: one word in a clip, a sentence in a clip, or sentences in a stream.

Scores have a column for the background, one for other speech, and then one for each state of each word.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from tchmm import kernels, limits
from tchmm.arrays import Floats, Ints
from tchmm.hmm.word_graph import WordGraph

BACKGROUND, OTHER_SPEECH, FIRST_STATE = range(3)
FILLER = -1  # in place of a word
LONGEST_SLOT = 4000  # steps
WAITING_COST = 0.1  # a step, inside a sentence: a path that has ended then leads one that waits for more


@dataclass(frozen=True, eq=False)
class WordChains:
    """V left-to-right words with S states in all."""

    offsets: Ints  # (V + 1,)
    slots: Floats  # (S, 2): the fewest and most steps from the word's entry until each state is left

    def check(self) -> None:
        """Raise ValueError unless the tables are sound; for those from a file."""
        sizes = np.diff(self.offsets)
        if (
            self.offsets[0]
            or self.offsets[-1] != len(self.slots)
            or not 0 < sizes.min() <= sizes.max() <= limits.WORD_STATES
        ):
            raise ValueError("the words and their states disagree")
        if not (np.diff(self.slots, prepend=0, append=LONGEST_SLOT) >= 0).all():
            raise ValueError("the slots are out of range")

    def states(self, word: int) -> slice:
        return slice(int(self.offsets[word]), int(self.offsets[word + 1]))

    def columns(self, word: int) -> Ints:
        return FIRST_STATE + np.arange(self.offsets[word], self.offsets[word + 1])

    def slots_at(self, word: int, alpha: float) -> Floats:
        """Widened by α, in whole steps that leave each state at least one."""
        low, high = self.slots[self.states(word)].T.astype(np.float64)
        margin, order = min(alpha, 1e4) * (high - low), np.arange(1, len(low) + 1)
        first = np.maximum.accumulate(np.maximum(np.floor(low - margin) - order, 0))
        last = np.minimum.accumulate((np.ceil(high + margin) - order)[::-1])[::-1]
        slots: Floats = np.stack([first, np.maximum(last, first)], axis=1) + order[:, None]
        return slots


def one_of(words: Ints) -> WordGraph:
    return WordGraph(np.zeros_like(words), np.ones_like(words), words, np.zeros(len(words)), np.array([-np.inf, 0]))


def any_order(words: Ints) -> WordGraph:
    return WordGraph(np.zeros_like(words), np.zeros_like(words), words, np.zeros(len(words)), np.zeros(1))


class Pauses(NamedTuple):
    """In steps."""

    final: int  # that ends a sentence which cannot go on
    open: int  # that ends one which could
    longest: int  # inside a sentence


class Costs(NamedTuple):
    """In nats."""

    word: float  # of entering one
    # Of passing over a step of other speech. Were it free, a short word could pass for a part of a long one.
    speech: float


class _Builder:
    """Node 0 lies before the sentence, and no word enters it. The graph's own node n is n + 1."""

    def __init__(self, chains: WordChains, graph: WordGraph, alpha: float | None, costs: Costs) -> None:
        self._chains, self._alpha, self._graph, self._costs = chains, alpha, graph, costs
        self._fillers: list[tuple[int, int, int, int, float]] = []
        self.ends, self.patience = np.append(0, graph.ends), np.full(len(graph.ends) + 1, np.inf)
        self.inner: list[int] = sorted(set((graph.targets + 1).tolist()))  # `unique` is slow to import

    def fill(self, source: int, target: int, column: int, n_steps: int = 1, weight: float = 0.0) -> None:
        self._fillers.append((source, target, n_steps, column, weight))

    def pass_over(self, node: int) -> None:
        self.fill(node, node, BACKGROUND)
        self.fill(node, node, OTHER_SPEECH, weight=-self._costs.speech)

    def network(self) -> kernels.chains.Network:
        """Fillers come first, so that they win ties and a word ends as soon as it can."""
        chains, graph = self._chains, self._graph
        opening, later = np.flatnonzero(graph.sources == 0), np.flatnonzero((graph.sources > 0) | (1 in self.inner))
        arcs = np.append(opening, later)
        words, sources = graph.words[arcs], np.append(0 * opening, graph.sources[later] + 1)
        table = [(source, target, FILLER, n) for source, target, n, _, _ in self._fillers]
        rows = np.stack([sources, graph.targets[arcs] + 1, words, np.diff(chains.offsets)[words]], axis=1)
        columns = [np.full(n, column) for _, _, n, column, _ in self._fillers] + [chains.columns(w) for w in words]
        slots = None
        if self._alpha is not None:
            own = {word: chains.slots_at(word, self._alpha) for word in set(words.tolist())}
            fixed = [np.arange(1.0, n + 1).repeat(2).reshape(n, 2) for *_, n in table]
            slots = np.concatenate(fixed + [own[word] for word in words.tolist()])
        return kernels.chains.Network(
            len(chains.offsets) - 1,
            np.concatenate([table, rows], dtype=np.intp),
            np.append([weight for *_, weight in self._fillers], graph.weights[arcs] - self._costs.word),
            np.concatenate(columns, dtype=np.intp),
            slots,
            self.ends,
            self.patience,
        )


def for_one_word(chains: WordChains, alpha: float | None) -> kernels.chains.Network:
    """A path must say one word, with nothing but the background around it."""
    builder = _Builder(chains, one_of(np.arange(len(chains.offsets) - 1)), alpha, Costs(0.0, 0.0))
    builder.ends[0] = -np.inf
    for node in (0, *builder.inner):
        builder.fill(node, node, BACKGROUND)
    return builder.network()


def for_clips(chains: WordChains, graph: WordGraph, alpha: float | None, costs: Costs) -> kernels.chains.Network:
    """A sentence or none, with any other sound around its words."""
    builder = _Builder(chains, graph, alpha, costs)
    for node in (0, *builder.inner):
        builder.pass_over(node)
    return builder.network()


def for_streams(
    chains: WordChains, graph: WordGraph, alpha: float | None, costs: Costs, pauses: Pauses, anywhere: bool
) -> kernels.chains.Network:
    """Sentences, each of which a pause ends; or, if they may lie `anywhere`, other speech."""
    builder, going_on = _Builder(chains, graph, alpha, costs), set((graph.sources + 1).tolist())
    builder.pass_over(0)
    for node in builder.inner:
        builder.fill(node, node, BACKGROUND, weight=-WAITING_COST)
        builder.patience[node] = pauses.longest
        if (weight := float(builder.ends[node])) > -np.inf:
            builder.patience[node] = n_steps = pauses.open if node in going_on else pauses.final
            builder.fill(node, 0, BACKGROUND, n_steps, weight)
            if anywhere:
                builder.fill(node, 0, OTHER_SPEECH, weight=weight)
    return builder.network()
