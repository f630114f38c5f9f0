"""Words that were found in a recording, against its labels."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tchmm.corpus.entries import reserved
from tchmm.corpus.labels import Label
from tchmm.experiments.records import Record
from tchmm.sentence_words import Words, text_key
from tchmm.speech.result import Result

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar

HIT, MISS, WRONG, FALSE = OUTCOMES = ("hit", "miss", "wrong", "false")
TOLERANCE = 0.25  # seconds that may part a word from its label


def _pairs(found: Sequence[Result], said: Sequence[Label]) -> dict[int, int]:
    """Each found word's label, if it has one: those that agree first, and then those that overlap most."""
    starts, ends = np.reshape([label.span for label in said], (-1, 2)).T
    options = []
    for i, result in enumerate(found):
        apart = np.maximum(starts, result.start) - np.minimum(ends, result.end)
        for j in np.flatnonzero(apart <= TOLERANCE).tolist():
            options.append((not _agree(result, said[j]), apart[j], i, j))
    pairs: dict[int, int] = {}
    taken = set()
    for *_, i, j in sorted(options):
        if i not in pairs and j not in taken:
            pairs[i] = j
            taken.add(j)
    return pairs


def _agree(result: Result, label: Label) -> bool:
    return text_key(result.word or "") == text_key(label.word)


def score_words(found: Sequence[Result], said: Sequence[Label]) -> list[Record]:
    """A record for each found word and each missed label, in order of time."""
    pairs, records = _pairs(found, said), list[dict[str, Any]]()
    for i, result in enumerate(found):
        label = said[pairs[i]] if i in pairs else None
        outcome = FALSE if label is None else HIT if _agree(result, label) else WRONG
        heard = {name: getattr(result, name) for name in ("start", "end", "word", "confidence")}
        records.append({**heard, "label": label.word if label else None, "outcome": outcome})
    for j in sorted(set(range(len(said))) - set(pairs.values())):
        (start, end), word, _ = said[j]
        records.append({"start": start, "end": end, "word": None, "confidence": None, "label": word, "outcome": MISS})
    return sorted(records, key=lambda record: record["start"])


def _is_sentence(grammar: Grammar, entries: Sequence[Words], text: Words) -> bool:
    """Whether some path says `text`. `entries` has the words of each of the model's words and phrases."""
    graph, nodes = grammar.graph, [{0}, *(set[int]() for _ in text)]  # reached after so many words
    for place in range(len(text)):
        for arc in np.flatnonzero(np.isin(graph.sources, list(nodes[place]))).tolist():
            if text[place : place + len(entry := entries[graph.words[arc]])] == entry:
                nodes[place + len(entry)].add(int(graph.targets[arc]))
    return any(graph.ends[node] > -np.inf for node in nodes[-1])


class Scorer:
    """Each recording's labels that a model could find, and the texts of the `others`, where it should find nothing.

    Under a grammar a label marks a sentence; but if every label is one word or phrase, they mark the sentences' words.
    """

    def __init__(self, labels: Mapping[str, Sequence[Label]], words: Sequence[str], grammar: Grammar | None) -> None:
        entries = list(map(text_key, words))
        texts = {label.word: text_key(label.word) for own in labels.values() for label in own}
        texts = {text: key for text, key in texts.items() if not reserved(text)}
        usable = {entries[number] for number in grammar.graph.words.tolist()} if grammar else set(entries)
        keys = set(texts.values())
        joins_words = any(len(key) > 1 and set(key) <= set().union(*usable) for key in keys.difference(entries))
        self._by_word = bool(keys & usable) and not joins_words
        if grammar and not self._by_word:
            usable = {key for key in keys if _is_sentence(grammar, entries, key)}
        self._said = {name: [one for one in own if texts.get(one.word) in usable] for name, own in labels.items()}
        self.others = sorted(text for text, key in texts.items() if key not in usable)

    def score(self, recording: str, found: Iterable[Result]) -> list[Record]:
        if self._by_word:
            found = (word for result in found for word in result.words or [result])
        return score_words(list(found), self._said[recording])


def totals(records: Iterable[Record]) -> dict[str, int]:
    counts = Counter(record["outcome"] for record in records)
    return {"labels": counts.total() - counts[FALSE], **{outcome: counts[outcome] for outcome in OUTCOMES}}
