"""A grammar in JSGF, as a graph of a model's words and the tags of its sentences."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from heapq import heappop, heappush
from itertools import count
from typing import Any

from tchmm import limits
from tchmm.errors import GrammarError, InputError, LimitError
from tchmm.hmm.expansion import END, START, Expansion, Mark, Step
from tchmm.hmm.jsgf import parse
from tchmm.hmm.lexicon import Lexicon, tokens_of
from tchmm.hmm.word_graph import Budget, WordGraph, as_word_graph, reduced, without_empty_arcs
from tchmm.outputs import Place
from tchmm.texts import plain_text, read_content

# Every rule has a "<". These are also signs that Windows forbids in a file's name.
_SIGN_OF_TEXT = re.compile(r"[<|\n]|^\s*(#JSGF|$)")
_CACHED = 16


@dataclass(frozen=True, eq=False)
class Grammar:
    """Made by `read_grammar`."""

    graph: WordGraph
    vocabulary: tuple[str, ...] = field(repr=False)
    _steps: tuple[tuple[Step, ...], ...] = field(repr=False)  # unmerged, since equal words may differ in their tags

    def __post_init__(self) -> None:
        for array in self.graph:
            array.flags.writeable = False  # callers share it through the cache

    def __reduce__(self) -> tuple[Any, ...]:
        return Grammar, (self.graph, self.vocabulary, self._steps)

    def tags(self, words: Sequence[int]) -> tuple[str, ...]:
        """The tags on the best path that says these words, each where its part ends."""
        tags: list[str] = []
        owed: list[list[str]] = []
        for step in self._best_path(words):
            if step.mark is Mark.ENTER:
                owed.append([])
            elif step.mark is Mark.OWE:
                owed[-1][:0] = step.tags
            else:
                tags += owed.pop() if step.mark is Mark.LEAVE else step.tags
        return tuple(tags)

    def _best_path(self, words: Sequence[int]) -> list[Step]:
        """Dijkstra's search over nodes and places in the sentence. Among equals it goes deep, in the order written."""
        onward: dict[int, dict[str | None, int]] = defaultdict(dict)  # from each place, by each token
        length = 0
        for tokens in (tokens_of(self.vocabulary[word]) for word in words):
            onward[length][" ".join(tokens)] = length + len(tokens)
            for token in tokens:
                onward[length][token] = length + 1
                length += 1
        order, goal = count(1), (END, length)
        nearest = [(0.0, 0, (START, 0), (START, 0), Step(START))]
        reached: dict[tuple[int, int], tuple[tuple[int, int], Step]] = {}
        while goal not in reached:
            if not nearest:
                raise InputError(f"the grammar has no sentence {' '.join(self.vocabulary[word] for word in words)!r}")
            cost, _, state, before, step = heappop(nearest)
            if state not in reached:
                reached[state] = before, step
                node, place = state
                for step in reversed(self._steps[node]):
                    if (after := place if step.token is None else onward[place].get(step.token)) is not None:
                        heappush(nearest, (cost - step.weight, -next(order), (step.target, after), state, step))
        path = []
        while goal != (START, 0):
            goal, step = reached[goal]
            path.append(step)
        return path[::-1]


def read_grammar(source: str | os.PathLike[str], vocabulary: Sequence[str]) -> Grammar:
    """From JSGF text or the path of a file. A file is read at each call, and compiled only if it has changed.

    >>> grammar = read_grammar("public <c> = go (left {L} | right {R});", ["left", "right", "go"])
    >>> grammar.graph.words.tolist(), grammar.tags([2, 1])
    ([2, 0, 1], ('R',))
    """
    if isinstance(source, str) and _SIGN_OF_TEXT.search(source):
        return _from_text(source, tuple(vocabulary))
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a grammar must be JSGF text or the path of a file, not {type(source).__name__}")
    return _from_file(read_content(source, limits.GRAMMAR_BYTES, "a grammar"), os.fsdecode(source), tuple(vocabulary))


@lru_cache(_CACHED)
def _from_file(content: bytes, path: Place, vocabulary: tuple[str, ...]) -> Grammar:
    return _compile(plain_text(content, path), vocabulary, str(path))


@lru_cache(_CACHED)
def _from_text(text: str, vocabulary: tuple[str, ...]) -> Grammar:
    if len(text.encode(errors="replace")) > limits.GRAMMAR_BYTES:
        raise LimitError(f"the text is larger than {limits.GRAMMAR_BYTES:,} bytes, the limit for a grammar")
    return _compile(text, vocabulary, "the grammar")


def _compile(text: str, vocabulary: tuple[str, ...], name: str) -> Grammar:
    lexicon, budget = Lexicon(vocabulary), Budget()
    try:
        expansion = Expansion(parse(text), lexicon)
        of_tokens = reduced(without_empty_arcs(expansion.network(), budget), budget)
        graph = as_word_graph(reduced(lexicon.join(of_tokens, expansion.written, budget), budget))
        if not len(graph.words):
            raise GrammarError("no word can be said: the public rules are empty or void, or never end")
    except InputError as error:
        raise type(error)(f"in {name}, {error}") from None
    return Grammar(graph, vocabulary, tuple(map(tuple, expansion.steps)))
