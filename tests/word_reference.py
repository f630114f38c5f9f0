"""The search for words written plainly, and by enumerating paths. The second checks the first, which checks the kernel.

Each token carries its whole path, so there are no back-pointers and no ring of steps.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from reference import NEVER

from tchmm.hmm.networks import BACKGROUND, FILLER, OTHER_SPEECH

# The kernel's own choices: these constants, and `measures`.
NEAR, RIVAL_REACH, MOST_ODDS, FAINT_ODDS, STRETCH = 10, 3, 8, 3, 10


def speech_in(scores, least_odds=0):
    most = run = 0
    for step in scores.tolist():
        run = max(run + min(max(max(step[OTHER_SPEECH:-1]) - step[BACKGROUND] - least_odds, -MOST_ODDS), MOST_ODDS), 0)
        most = max(most, run)
    return most


def measures(during, columns, durations, before, after, opens):
    """By the names of their fields. The scores `before` reach back to the sentence's last word, if there is one."""
    own = during[np.arange(len(during)), np.repeat(columns, durations)]
    shares = np.repeat(1 / np.array(durations), durations) / len(durations)
    total = (own - during[:, [BACKGROUND, OTHER_SPEECH]].max(axis=1)).sum()
    stretch = min(STRETCH, len(own))
    return {
        "WEAKEST": np.convolve(own - during[:, OTHER_SPEECH], np.ones(stretch), "valid").min() / stretch,
        "OVER_SPEECH": shares @ (own - during[:, OTHER_SPEECH]),
        "OVER_BACKGROUND": shares @ (own - during[:, BACKGROUND]),
        "SHORTFALL": shares @ (own - during[:, :-1].max(axis=1)),
        "CLARITY": shares @ during[:, -1],
        "ROOT_TOTAL": np.sign(total) * abs(total) ** 0.5,
        "HURRIED": durations.count(1) / len(durations),
        "BEFORE": speech_in(before[-NEAR:] if opens else before, FAINT_ODDS),
        "AFTER": speech_in(after[:NEAR], FAINT_ODDS),
        "ELSEWHERE": max(speech_in(before, FAINT_ODDS), speech_in(after, FAINT_ODDS)),
    }


class Chain(NamedTuple):
    source: int
    target: int
    word: int
    weight: float
    columns: list
    slots: list


class Tables(NamedTuple):
    """The arguments of the kernel's `Network`."""

    n_words: int
    arcs: np.ndarray
    weights: np.ndarray
    columns: np.ndarray
    slots: np.ndarray | None
    ends: np.ndarray
    patience: np.ndarray

    def chains(self):
        cuts = self.arcs[:-1, 3].cumsum()
        slots = np.tile([1, np.inf], (len(self.columns), 1)) if self.slots is None else self.slots
        parts = self.arcs.tolist(), self.weights.tolist(), np.split(self.columns, cuts), np.split(slots, cuts)
        return [Chain(*arc[:3], weight, a.tolist(), b.tolist()) for arc, weight, a, b in zip(*parts, strict=True)]


class Said(NamedTuple):
    chain: Chain
    first: int
    stop: int
    durations: tuple


class Token(NamedTuple):
    score: float = NEVER
    said: tuple = ()
    durations: tuple = ()  # so far, in the states of the chain that it is in


def last_stop(said):
    return said[-1].stop if said else 0


def ratios(scores):
    scores = scores.astype(float)
    return scores - scores[:, [BACKGROUND, OTHER_SPEECH]].max(axis=1, keepdims=True)


def every_path(tables, scores):
    """The score and the words of each, without slots."""
    chains, gains = tables.chains(), ratios(scores)

    def go_on(node, first, score, said):
        if first == len(scores):
            yield score + tables.ends[node], said
        for chain in (chain for chain in chains if chain.source == node):
            n = len(chain.columns)
            latest = min(first + n, len(scores)) if chain.word == FILLER else len(scores)
            for stops in combinations(range(first + 1, latest + 1), n):
                stop, durations = stops[-1], tuple(np.diff([first, *stops]).tolist())
                gain = chain.weight + gains[np.arange(first, stop), np.repeat(chain.columns, durations)].sum()
                more = said if chain.word == FILLER else (*said, Said(chain, first, stop, durations))
                if stop - last_stop(more) <= tables.patience[chain.target]:
                    yield from go_on(chain.target, stop, score + gain, more)

    return go_on(0, 0, 0.0, ())


class Search:
    def __init__(self, tables, scores, beam=None):
        self.tables, self.chains, self.beam = tables, tables.chains(), beam
        self.scores, self.gains = scores.astype(float), ratios(scores).tolist()
        self.cells = [[None] * len(chain.columns) for chain in self.chains]
        self.nodes, self.best, self.exits, self.n_steps, self.additions = {0: Token(0.0)}, NEVER, [], 0, 0

    def arrive(self, chain, cells, state):
        """The best way into a state; a tie holds it."""
        ways, held, earlier = [], cells[state], cells[state - 1] if state else self.nodes.get(chain.source)
        if held and chain.word != FILLER and sum(held.durations) < chain.slots[state][1]:
            ways.append(Token(held.score, held.said, (*held.durations[:-1], held.durations[-1] + 1)))
        fewest, most = chain.slots[state - 1] if state else (0, 0)
        if earlier and fewest <= sum(earlier.durations) <= most:
            ways.append(Token(earlier.score + (0 if state else chain.weight), earlier.said, (*earlier.durations, 1)))
        conventional = self.tables.slots is None and self.beam is None
        self.additions += 1 + (chain.word != FILLER) if conventional else len(ways)
        best = max(ways, key=lambda way: way.score, default=Token())
        gain = self.gains[self.n_steps][chain.columns[state]]
        return Token(best.score + gain, best.said, best.durations) if best.score > NEVER else None

    def leave(self, chain, token):
        n_spent, said = sum(token.durations), token.said
        if n_spent < chain.slots[-1][0]:
            return
        if chain.word != FILLER:
            self.exits[-1][chain.word] = max(self.exits[-1][chain.word], token.score)
            said = (*said, Said(chain, self.n_steps - n_spent, self.n_steps, token.durations))
        patient = self.n_steps - last_stop(said) <= self.tables.patience[chain.target]
        if patient and token.score > self.nodes.get(chain.target, Token()).score:
            self.nodes[chain.target] = Token(token.score, said)

    def step(self):
        self.cells = [
            [self.arrive(chain, cells, state) for state in range(len(cells))]
            for chain, cells in zip(self.chains, self.cells, strict=True)
        ]
        self.best = max((token.score for cells in self.cells for token in cells if token), default=NEVER)
        if self.beam is not None:
            least = max(self.best - self.beam, -1e308)
            self.cells = [[cell if cell and cell.score >= least else None for cell in own] for own in self.cells]
        self.nodes, self.n_steps = {} if self.best > NEVER else {0: Token(0.0)}, self.n_steps + 1
        self.exits.append([NEVER] * self.tables.n_words)
        for chain, cells in zip(self.chains, self.cells, strict=True):
            if cells[-1]:
                self.leave(chain, cells[-1])

    def ending(self):
        ends = [Token(token.score + self.tables.ends[node], token.said) for node, token in sorted(self.nodes.items())]
        return max([Token(), *ends], key=lambda token: token.score)

    def rows(self, said, clip, reach, known=0, oldest=0):
        """Of the sentences that end after the step `known`, and start no sooner than `oldest`."""
        opening = [i for i, word in enumerate(said) if word.chain.source == 0]
        sentences = [said[a:b] for a, b in zip(opening, [*opening[1:], len(said)], strict=False)]
        return [
            self.row(sentence, place, clip, reach, oldest)
            for sentence in sentences
            if last_stop(sentence) > known and sentence[0].first >= oldest
            for place in range(len(sentence))
        ]

    def row(self, sentence, place, clip, reach, oldest):
        """Fields by name, the rivals' scores, and the durations."""
        (chain, first, stop, durations), scores = sentence[place], self.scores[: self.n_steps]
        before = scores[max(last_stop(sentence[:place]), oldest) : first]
        closes = place == len(sentence) - 1
        after = scores[stop:] if closes else scores[:0]
        fields = {"CLIP": clip, "WORD": chain.word, "FIRST": first, "STOP": stop, "OPENS": place == 0}
        fields |= measures(scores[first:stop], chain.columns, durations, before, after, place == 0)
        rivals = np.max(self.exits[max(stop - 1 - reach, oldest) : stop + reach * closes], axis=0)
        return fields, rivals, np.pad(durations, (0, self.tables.arcs[:, 3].max() - len(durations)))


def searched(tables, scores, beam=None):
    search = Search(tables, scores, beam)
    for _ in scores:
        search.step()
    return search


def decode(tables, scores, beam, alone):
    """One clip's rows, and its log-additions and speech."""
    search = searched(tables, scores, beam)
    rows = search.rows(search.ending().said, 0, len(scores) if alone else RIVAL_REACH)
    return rows, [search.additions, speech_in(scores)]


def stream(tables, scores, beam, n_kept):
    """The rows of a whole stream."""
    search, rows, known = Search(tables, scores, beam), [], 0

    def give_up(said):
        nonlocal known
        if last_stop(said) > known:
            rows.extend(search.rows(said, search.additions, RIVAL_REACH, known, max(search.n_steps - n_kept + 1, 0)))
            known = last_stop(said)

    for _ in scores:
        search.step()
        if (resting := search.nodes.get(0, Token())).score >= search.best:
            give_up(resting.said)
    give_up(search.ending().said)
    return rows
