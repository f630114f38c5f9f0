"""Rules written out as one graph, with empty arcs that carry the weights and the tags."""

from collections import defaultdict
from enum import Enum
from itertools import pairwise
from typing import NamedTuple

from tchmm import limits
from tchmm.errors import GrammarError, LimitError
from tchmm.hmm.circles import find_circles
from tchmm.hmm.jsgf import Choice, Part, Reference, Repeat, Rules, Series, Tagged, Weighted, Words
from tchmm.hmm.lexicon import Lexicon
from tchmm.hmm.word_graph import Network

START, END = 0, 1


class Mark(Enum):
    """In `<a> = x <a> {t}` the recursion is a jump back, which never passes the tag. So the tag is owed."""

    ENTER = 1  # a circle of rules
    OWE = 2  # the arc's tags, until that circle is left
    LEAVE = 3


class Step(NamedTuple):
    target: int
    token: str | None = None
    weight: float = 0.0
    tags: tuple[str, ...] = ()
    mark: Mark | None = None


class _Task(NamedTuple):
    """A part that has yet to be laid between two nodes. It adds no arc into its source, and none out of its target."""

    part: Part
    source: int
    target: int
    circle: dict[str, int]  # that it lies in: each rule's own node, which is its start if they recur at their ends
    weight: float = 0.0  # for its first arc
    tags_after: tuple[str, ...] = ()  # around it in its rule, from the inside out


class Expansion:
    """`steps` has the arcs from each node, in the order written. `written` says where each token stands."""

    def __init__(self, rules: Rules, lexicon: Lexicon) -> None:
        self._rules, self._lexicon, self._circles = rules, lexicon, find_circles(rules)
        self.steps: list[list[Step]] = [[], []]
        self.written: dict[str, list[Words]] = defaultdict(list)
        public = tuple(Reference(rule.name, rule.line) for rule in rules.by_name.values() if rule.is_public)
        if not public:
            raise GrammarError("there is no public rule, so nothing can be said; write one as: public <c> = yes | no;")
        waiting, n_parts = [_Task(Choice(public), START, END, {})], 0
        while waiting:
            tasks = self._lay(waiting.pop())
            waiting += reversed(tasks)
            if (n_parts := n_parts + len(tasks)) > limits.GRAMMAR_PARTS:
                raise LimitError(
                    f"with each rule written out wherever it is used, there are more than the limit of "
                    f"{limits.GRAMMAR_PARTS:,} parts; repeat with * or +, or use a smaller grammar"
                )

    def network(self) -> Network[str | None]:
        network: Network[str | None] = Network.of_size(len(self.steps))
        network.ends[END] = 0.0
        for source, steps in enumerate(self.steps):
            for step in steps:
                network.add(source, step.token, step.target, step.weight)
        return network

    def _node(self, *steps: Step) -> int:
        self.steps.append(list(steps))
        return len(self.steps) - 1

    def _lay(self, task: _Task) -> list[_Task]:
        """Add a part's own arcs, and return the parts inside it."""
        part, source, target, circle, weight, tags_after = task
        match part:
            case Words(text, line):
                tokens = self._lexicon.split(text)
                if len(tokens) != 1:
                    return [task._replace(part=Series(tuple(Words(word, line) for _, word in tokens)))]
                self.steps[source].append(Step(target, tokens[0][0], weight))
                self.written[tokens[0][0]].append(part)
                return []
            case Series(()):
                self.steps[source].append(Step(target, weight=weight))
                return []
            case Series(parts):
                spans = pairwise([source, *(self._node() for _ in parts[1:]), target])
                return [
                    _Task(inner, *span, circle, weight if span[0] == source else 0.0, tags_after)
                    for inner, span in zip(parts, spans, strict=True)
                ]
            case Choice(parts):
                return [_Task(inner, source, target, circle, weight, tags_after) for inner in parts]
            case Repeat(inner):
                first = self._node()
                self.steps[source].append(Step(first, weight=weight))
                return [_Task(inner, first, self._node(Step(first), Step(target)), circle)]
            case Weighted(inner, log_weight):
                return [task._replace(part=inner, weight=weight + log_weight)]
            case Tagged(inner, tag):
                return [_Task(inner, source, self._node(Step(target, tags=(tag,))), circle, weight, (tag, *tags_after))]
            case Reference():
                return self._lay_rule(self._rules.named(part).name, task)

    def _lay_rule(self, name: str, task: _Task) -> list[_Task]:
        _, source, target, circle, weight, tags_after = task
        if name not in self._circles:
            return [_Task(self._rules.by_name[name].body, source, target, {}, weight)]
        names, at_ends = self._circles[name]
        if name in circle:
            if at_ends:
                self.steps[source].append(Step(circle[name], None, weight, tags_after, Mark.OWE))
            else:
                self.steps[circle[name]].append(Step(target, weight=weight))
            return []
        # Rules that recur at their ends share one end; those that recur at their starts share one start.
        circle, shared = {member: self._node() for member in names}, self._node()
        spans = {member: (own, shared) if at_ends else (shared, own) for member, own in circle.items()}
        self.steps[source].append(Step(spans[name][0], weight=weight, mark=Mark.ENTER))
        self.steps[spans[name][1]].append(Step(target, mark=Mark.LEAVE))
        return [_Task(self._rules.by_name[member].body, *span, circle) for member, span in spans.items()]
