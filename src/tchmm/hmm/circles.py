"""Which rules of a grammar refer to each other in a circle, and whether a finite graph can hold that."""

from collections import defaultdict
from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from tchmm import limits
from tchmm.errors import GrammarError, LimitError
from tchmm.hmm.jsgf import Choice, Reference, Repeat, Rule, Rules, Series, Tagged, Weighted


class Circle(NamedTuple):
    """Rules that all lead to each other: from their ends, or else from their starts."""

    names: tuple[str, ...]
    at_ends: bool


class _Use(NamedTuple):
    name: str
    line: int
    is_first: bool  # nothing in its rule can be said before it
    is_last: bool


def find_circles(rules: Rules) -> dict[str, Circle]:
    """The circle of each rule that is in one."""
    uses = {name: list(_uses(rule, rules)) for name, rule in rules.by_name.items()}
    circles = {}
    for names in _components({name: [use.name for use in used] for name, used in uses.items()}):
        members = set(names)
        inner = [use for name in names for use in uses[name] if use.name in members]
        at_ends = all(use.is_last for use in inner)
        if not at_ends and not all(use.is_first for use in inner):
            culprit = min(inner, key=lambda use: (use.is_last, use.is_first))
            raise GrammarError(
                f"line {culprit.line}: <{culprit.name}> leads back to itself in a way that needs a stack, and a graph "
                "of words has none. Keep the recursion at the very end of its rules, or at the very start; "
                "or repeat with * or +"
            )
        if inner:
            circles.update(dict.fromkeys(names, Circle(tuple(names), at_ends)))
    return circles


def _uses(rule: Rule, rules: Rules) -> Iterator[_Use]:
    waiting = [(rule.body, True, True, 0)]
    while waiting:
        part, is_first, is_last, depth = waiting.pop()
        if depth > limits.GRAMMAR_DEPTH:
            raise LimitError(f"line {rule.line}: <{rule.name}> nests deeper than the limit of {limits.GRAMMAR_DEPTH}")
        match part:
            case Reference():
                yield _Use(rules.named(part).name, part.line, is_first, is_last)
            case Series(parts):
                for i in reversed(range(len(parts))):
                    waiting.append((parts[i], is_first and i == 0, is_last and i == len(parts) - 1, depth + 1))
            case Choice(parts):
                waiting += [(inner, is_first, is_last, depth + 1) for inner in reversed(parts)]
            case Repeat(inner):
                waiting.append((inner, False, False, depth + 1))
            case Tagged(inner):
                waiting.append((inner, is_first, is_last, depth + 1))
            case Weighted(inner):
                waiting.append((inner, is_first, is_last, depth))


def _components(successors: dict[str, list[str]]) -> list[list[str]]:
    """The strongly connected ones; none at all without a cycle, which spares most grammars SciPy's import."""
    try:
        TopologicalSorter(successors).prepare()
    except CycleError:
        from scipy.sparse import csr_matrix
        from scipy.sparse.csgraph import connected_components

        numbers = {name: number for number, name in enumerate(successors)}
        pairs = [(numbers[name], numbers[other]) for name, others in successors.items() for other in others]
        links = csr_matrix(([1] * len(pairs), tuple(zip(*pairs, strict=True))), (len(numbers), len(numbers)))
        components = defaultdict(list)
        for name, component in zip(numbers, connected_components(links, connection="strong")[1], strict=True):
            components[component].append(name)
        return list(components.values())
    return []
