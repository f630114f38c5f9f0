"""Graphs whose paths are sentences, and making them small.

Weights are logs, at most 0. A sentence's weight is that of its best path, and nothing here changes it.
"""

import math
from collections import defaultdict
from collections.abc import Hashable, ItemsView, Iterable, Iterator, Sequence
from dataclasses import dataclass
from heapq import heappop, heappush
from typing import NamedTuple

import numpy as np

from tchmm import limits
from tchmm.arrays import Floats, Ints
from tchmm.errors import LimitError


class WordGraph(NamedTuple):
    """Each arc says one word. Sentences start at node 0, which arcs may also enter."""

    sources: Ints  # (arcs,) in rising order
    targets: Ints
    words: Ints  # in the model's vocabulary
    weights: Floats
    ends: Floats  # (nodes,) the weight of ending there; -inf where a sentence cannot end


@dataclass
class Network[Label: Hashable]:
    """A graph in the making, which starts at node 0."""

    arcs: list[dict[tuple[Label, int], float]]  # from each node: the weight of each label and target
    ends: list[float]

    @classmethod
    def of_size(cls, n_nodes: int) -> Network[Label]:
        return cls([{} for _ in range(n_nodes)], [-math.inf] * n_nodes)

    def add(self, source: int, label: Label, target: int, weight: float) -> None:
        if weight > self.arcs[source].get((label, target), -math.inf):
            self.arcs[source][label, target] = weight

    def can_end(self, node: int) -> bool:
        return self.ends[node] > -math.inf

    def __iter__(self) -> Iterator[tuple[int, Label, int, float]]:
        for source, arcs in enumerate(self.arcs):
            for (label, target), weight in arcs.items():
                yield source, label, target, weight


class Budget:
    """Some small grammars take quadratic or exponential work. This stops them, at the same point on any machine."""

    def __init__(self) -> None:
        self._left = limits.GRAMMAR_STEPS

    def counted[Key](self, arcs: dict[Key, float]) -> ItemsView[Key, float]:
        self._left -= 1 + len(arcs)
        if self._left < 0:
            raise LimitError(
                f"making the graph takes more than the limit of {limits.GRAMMAR_STEPS:,} steps; "
                "use fewer optional parts in a row, or a smaller grammar"
            )
        return arcs.items()


def as_word_graph(network: Network[int]) -> WordGraph:
    arcs = sorted(network)
    if len(arcs) > limits.GRAMMAR_ARCS:
        raise LimitError(f"the graph has {len(arcs):,} arcs, and the limit is {limits.GRAMMAR_ARCS:,}")
    sources, words, targets = (np.array([arc[column] for arc in arcs], np.intp) for column in range(3))
    return WordGraph(sources, targets, words, np.array([arc[3] for arc in arcs]), np.array(network.ends))


def without_empty_arcs[Label: Hashable](network: Network[Label | None], budget: Budget) -> Network[Label]:
    """Each node takes over the words and the ends that its arcs labelled None lead to."""
    network = _merged(_trimmed(network), budget)  # or each word of a loop would get its own copy of the loop
    result: Network[Label] = Network.of_size(len(network.arcs))
    for source in {0} | {target for _, label, target, _ in network if label is not None}:
        nearest, seen = [(0.0, source)], set()
        while nearest:
            cost, node = heappop(nearest)
            if node in seen:
                continue
            seen.add(node)
            result.ends[source] = max(result.ends[source], network.ends[node] - cost)
            for (label, target), weight in budget.counted(network.arcs[node]):
                if label is None:
                    heappush(nearest, (cost - weight, target))
                else:
                    result.add(source, label, target, weight - cost)
    return _trimmed(result)


def reduced[Label: Hashable](network: Network[Label], budget: Budget) -> Network[Label]:
    """Without dead nodes, and with those merged that have the same future or the same past."""
    network = _trimmed(network)
    while True:
        smaller = _merged(network, budget)
        if len(smaller.arcs) == len(network.arcs):
            return smaller
        network = smaller


def _reversed[Label: Hashable](network: Network[Label]) -> Network[Label]:
    """Its paths end at node 0."""
    result: Network[Label] = Network.of_size(len(network.arcs))
    result.ends[0] = 0.0
    for source, label, target, weight in network:
        result.arcs[target][label, source] = weight
    return result


def _reachable[Label: Hashable](network: Network[Label], starts: Iterable[int]) -> set[int]:
    seen = set(starts)
    waiting = list(seen)
    while waiting:
        new = {target for _, target in network.arcs[waiting.pop()]} - seen
        seen |= new
        waiting += new
    return seen


def _trimmed[Label: Hashable](network: Network[Label]) -> Network[Label]:
    nodes = range(len(network.arcs))
    live = _reachable(network, [0]) & _reachable(_reversed(network), filter(network.can_end, nodes))
    return _grouped(network, {node: node for node in sorted(live)}) if live else Network.of_size(1)


def _grouped[Label: Hashable](network: Network[Label], groups: dict[int, int]) -> Network[Label]:
    """A node for each group, the first of which holds the start. Nodes in no group are dropped."""
    numbers: dict[int, int] = {}
    new = {node: numbers.setdefault(group, len(numbers)) for node, group in groups.items()}
    result: Network[Label] = Network.of_size(len(numbers))
    for node, source in new.items():
        result.ends[source] = max(result.ends[source], network.ends[node])
        for (label, target), weight in network.arcs[node].items():
            if target in new:
                result.add(source, label, new[target], weight)
    return result


def _merged[Label: Hashable](network: Network[Label], budget: Budget) -> Network[Label]:
    """Pasts come first: a list of sentences then becomes a tree, whose equal branches give the least graph."""
    network = _grouped(network, dict(enumerate(_alike(_reversed(network), network, budget))))
    return _grouped(network, dict(enumerate(_alike(network, _reversed(network), budget))))


def _alike[Label: Hashable](network: Network[Label], backwards: Network[Label], budget: Budget) -> Sequence[int]:
    """Each node's group, such that the nodes of a group end alike and have like arcs into the same groups.

    All start in one group. A node is looked at again only when one that it leads to has moved to a new group.
    """
    groups, sizes = [0] * len(network.arcs), [len(network.arcs)]
    doubted = set(range(len(groups)))
    while doubted:
        splits: dict[int, dict[Hashable, list[int]]] = defaultdict(lambda: defaultdict(list))
        for node in doubted:
            arcs = budget.counted(network.arcs[node])
            future = frozenset([(label, groups[target], weight) for (label, target), weight in arcs])
            splits[groups[node]][network.ends[node], future].append(node)
        doubted = set()
        for group, by_future in splits.items():
            leaving = sorted(by_future.values(), key=len)
            if sum(map(len, leaving)) == sizes[group]:
                leaving.pop()
            for nodes in leaving:
                for node in nodes:
                    groups[node] = len(sizes)
                    doubted.update([source for _, source in backwards.arcs[node]])
                sizes[group] -= len(nodes)
                sizes.append(len(nodes))
    return groups
