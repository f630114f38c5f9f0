"""Words that were found in a recording, against its labels."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from typing import Any

import numpy as np

from tchmm.corpus.labels import Label
from tchmm.experiments.records import Record
from tchmm.speech.result import Result
from tchmm.spelling import spelling_key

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
    return spelling_key(result.word or "") == spelling_key(label.word)


def known_labels(labels: Iterable[Label], words: Collection[str]) -> list[Label]:
    """Those of a model's `words`, in any case. It should find nothing at the others."""
    keys = set(map(spelling_key, words))
    return [label for label in labels if spelling_key(label.word) in keys]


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


def totals(records: Iterable[Record]) -> dict[str, int]:
    counts = Counter(record["outcome"] for record in records)
    return {"labels": counts.total() - counts[FALSE], **{outcome: counts[outcome] for outcome in OUTCOMES}}
