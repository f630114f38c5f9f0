"""How the words of a grammar make up a model's entries, which may be phrases.

A *token* is the spelling key of one word, or of a whole quoted phrase that is an entry.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence

from tchmm.errors import GrammarError, refuse
from tchmm.hmm.jsgf import Words, near_spellings
from tchmm.hmm.word_graph import Budget, Network
from tchmm.spelling import clean, spelling_key

Tokens = tuple[str, ...]
_MOST_HINTS = 30  # each looks through the whole vocabulary


def tokens_of(text: str) -> Tokens:
    return tuple(map(spelling_key, clean(text).split()))


class Lexicon:
    def __init__(self, vocabulary: Sequence[str]) -> None:
        self._vocabulary = vocabulary
        self._entries: dict[Tokens, list[int]] = defaultdict(list)
        for number, tokens in enumerate(map(tokens_of, vocabulary)):
            for reading in {tokens, (" ".join(tokens),)}:
                self._entries[reading].append(number)
        self._beginnings = {tokens[:n] for tokens in self._entries for n in range(1, len(tokens))}

    def split(self, text: str) -> list[tuple[str, str]]:
        """Each token of a word or a quoted phrase, and how it was written."""
        tokens = tokens_of(text)
        whole = " ".join(tokens)
        return [(whole, text)] if (whole,) in self._entries else list(zip(tokens, clean(text).split(), strict=True))

    def join(self, network: Network[str], written: Mapping[str, Sequence[Words]], budget: Budget) -> Network[int]:
        """From arcs of tokens to arcs of entries. Every sentence must be made of entries."""
        self._refuse_unknown({token for arcs in network.arcs for token, _ in arcs}, written)
        self._refuse_fragments(network, written, budget)
        joined: Network[int] = Network([{} for _ in network.arcs], network.ends)
        for source in range(len(network.arcs)):
            waiting: list[tuple[int, Tokens, float]] = [(source, (), 0.0)]
            while waiting:
                node, begun, so_far = waiting.pop()
                for (token, target), weight in budget.counted(network.arcs[node]):
                    tokens = (*begun, token)
                    for entry in self._entries.get(tokens, ()):
                        joined.add(source, entry, target, so_far + weight)
                    if tokens in self._beginnings:
                        waiting.append((target, tokens, so_far + weight))
        return joined

    def _refuse_unknown(self, used: set[str], written: Mapping[str, Sequence[Words]]) -> None:
        unknown = used.difference(*self._entries)
        places = [places for token, places in written.items() if token in unknown]
        places.sort(key=lambda uses: min(use.line for use in uses))
        refuse(
            "the model lacks these words",
            [
                f"{uses[0].text!r} in {_lines(uses)}"
                + (near_spellings(uses[0].text, self._vocabulary) if number < _MOST_HINTS else "")
                for number, uses in enumerate(places)
            ],
            "Correct them, or train the model on them.",
            GrammarError,
        )

    def _refuse_fragments(self, network: Network[str], written: Mapping[str, Sequence[Words]], budget: Budget) -> None:
        """Follow every sentence with the phrases that it may be in the middle of; () stands between entries."""
        start: tuple[int, frozenset[Tokens]] = (0, frozenset([()]))
        seen, waiting, fragments = {start}, [start], set()
        while waiting:
            node, begun = waiting.pop()
            if () not in begun and network.can_end(node):
                fragments.add(max(begun, key=len))
            for (token, target), _ in budget.counted(network.arcs[node]):
                longer = {(*tokens, token) for tokens in begun}
                going_on = (longer & self._beginnings) | {() for tokens in longer if tokens in self._entries}
                if not going_on:
                    fragments.add((token,) if () in begun else max(begun, key=len))
                elif (state := (target, frozenset(going_on))) not in seen:
                    seen.add(state)
                    waiting.append(state)
        phrases = {token: self._vocabulary[entries[0]] for tokens, entries in self._entries.items() for token in tokens}
        refuse(
            "the model has these words only inside phrases, and the grammar lets them be said without the rest",
            [
                f"{' '.join(tokens)!r} in {_lines(written[tokens[-1]])}, as in {phrases[tokens[-1]]!r}"
                for tokens in sorted(fragments)
            ],
            "Write the whole phrases, or train the model on the single words.",
            GrammarError,
        )


def _lines(uses: Iterable[Words]) -> str:
    lines = sorted({use.line for use in uses})
    return f"line{'s' * (len(lines) > 1)} {', '.join(map(str, lines))}"
