"""Word and sentence errors of transcripts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from rapidfuzz.distance import Levenshtein

from tchmm.errors import InputError
from tchmm.experiments.intervals import rate, share


def word_errors(pairs: Iterable[tuple[Sequence[str], Sequence[str]]], n_confusions: int | None = 10) -> dict[str, Any]:
    """From the words said and the words heard in each sentence. Words are compared as they are spelled.

    `word_errors` and `sentence_errors` are percentages, with 95% intervals in `..._low` and `..._high`.
    `confusions` has the commonest mistakes; `heard` is None in a deletion, and `said` in an insertion.
    """
    mistakes: Counter[tuple[str | None, str | None]] = Counter()
    errors, lengths = [], []
    for said, heard in pairs:
        if isinstance(said, str) or isinstance(heard, str):
            raise InputError("a sentence must be a list of words, not a string")
        edits = list(_edits(said, heard))
        mistakes.update(edits)
        errors.append(len(edits))
        lengths.append(len(said))
    return {
        "sentences": len(lengths),
        "words": sum(lengths),
        "substitutions": sum(count for pair, count in mistakes.items() if None not in pair),
        "deletions": sum(count for (_, heard), count in mistakes.items() if heard is None),
        "insertions": sum(count for (said, _), count in mistakes.items() if said is None),
        **_clustered_rate("word_errors", errors, lengths),
        **share("sentence_errors", np.array(errors) > 0),
        "confusions": [
            {"said": said, "heard": heard, "count": count}
            for (said, heard), count in mistakes.most_common(n_confusions)
        ],
    }


def _edits(said: Sequence[str], heard: Sequence[str]) -> Iterator[tuple[str | None, str | None]]:
    numbers = {word: number for number, word in enumerate([*said, *heard])}  # rapidfuzz would compare hashes
    for edit in Levenshtein.editops([numbers[word] for word in said], [numbers[word] for word in heard]):
        yield (
            None if edit.tag == "insert" else said[edit.src_pos],
            None if edit.tag == "delete" else heard[edit.dest_pos],
        )


def _clustered_rate(name: str, errors: list[int], lengths: list[int]) -> dict[str, float | None]:
    """Errors in 100 words. Insertions can take that past 100, so the interval is a Poisson count's.

    Errors come in bursts, whose size is the ratio estimator's variance over sentences against the Poisson variance.
    One more error, in a burst as long as a sentence, enters that size: few errors cannot show that bursts are small.
    """
    n_errors, n_words = sum(errors), sum(lengths)
    if not n_words:
        return share(name, np.empty(0))
    residuals = np.array(errors) - n_errors / n_words * np.array(lengths)
    scatter = float(residuals @ residuals) * len(errors) / max(len(errors) - 1, 1)
    sentence = n_words / len(lengths)
    burst = max((scatter + sentence) / (n_errors + 1), 1.0)
    return {**rate(name, n_errors / burst, n_words / burst / 100), name: 100 * n_errors / n_words}
