"""What `tchmm.evaluate` measures and reports of sentences."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tchmm.arrays import AnyArray, Bools, Floats
from tchmm.errors import InputError
from tchmm.experiments.background import Settings
from tchmm.experiments.conditions import Grid
from tchmm.experiments.intervals import share
from tchmm.experiments.word_errors import word_errors
from tchmm.sentence_words import Words, spelled_one_way, words_of
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import sentence_of
from tchmm.speech.robust import RobustEngine
from tchmm.speech.takes import read_texts

if TYPE_CHECKING:
    from tchmm.hmm.grammar import Grammar


class _Outcome(NamedTuple):
    heard: dict[float, Words]  # at each threshold
    log_additions: int


class SentenceTrial:
    """A model's phrase counts as its words. The clips of `texts` come first, and then those of speech to ignore."""

    def __init__(
        self,
        recognizer: Recognizer,
        texts: Sequence[str | Sequence[str]],
        speakers: Sequence[Any] | None,
        grammar: Grammar | None,
        other_thresholds: Sequence[float],
    ) -> None:
        if not isinstance(recognizer.engine, RobustEngine):
            raise InputError('the "paper" preset knows isolated words only, so it cannot be evaluated on sentences')
        self._engine, self._entries, self._speakers = recognizer.engine, recognizer.words, speakers
        self._grammar, self._other_thresholds = grammar, other_thresholds
        self._words_of = {entry: words_of(entry) for entry in recognizer.words}
        self._known = [word for words in self._words_of.values() for word in words]
        said = [tuple(word for entry in text for word in words_of(entry)) for text in read_texts(texts)]
        self._said = spelled_one_way(said, self._known)

    def measure(self, grid: Grid, settings: Settings, clips: list[Floats], indices: Sequence[int]) -> AnyArray:
        """(conditions, settings, clips)."""
        outcomes = np.empty((len(grid.conditions), len(settings), len(clips)), object)
        for c, prepared in enumerate(map(self._engine.prepare, grid.versions(clips, indices))):
            for a, (alpha, threshold) in enumerate(settings):
                for i, (heard, count) in enumerate(self._engine.transcribe(prepared, self._grammar, alpha)):
                    outcomes[c, a, i] = outcome = _Outcome({}, count)
                    for least in {threshold, *self._other_thresholds}:
                        kept = sentence_of(heard, self._entries, self._grammar, len(clips[i]) / grid.rate, least, count)
                        outcome.heard[least] = tuple(word for r in kept for word in self._words_of[str(r.word)])
        return outcomes

    def missed(self, measured: AnyArray, threshold: float) -> Bools:
        return np.array([said != own.heard[threshold] for said, own in zip(self._said, measured, strict=False)], bool)

    def record(self, measured: AnyArray, threshold: float) -> dict[str, Any]:
        heard = [outcome.heard[threshold] for outcome in measured]
        pairs, others = list(zip(self._said, heard, strict=False)), heard[len(self._said) :]
        errors, counts = word_errors(pairs, None), Counter(word for said in self._said for word in said)
        lost = Counter[str]()
        for confusion in errors["confusions"]:
            lost[confusion["said"]] += confusion["count"]
        by_speaker = defaultdict(list)
        for speaker, pair in zip(self._speakers or (), pairs, strict=False):
            by_speaker[speaker].append(pair)
        return {
            "clips": len(pairs),
            **_figures(errors),
            "unknown_words": sum(counts[word] for word in counts.keys() - self._known),
            "unknown_clips": len(others),
            "unknown_rejected": share("rejected", np.array([not words for words in others]))["rejected"],
            "log_additions": float(np.mean([outcome.log_additions for outcome in measured])),
            "by_word": [
                {"word": word, "count": count, **share("accuracy", np.arange(count) >= lost[word])}
                for word, count in sorted(counts.items())
            ],
            "by_speaker": [{"speaker": name, **_figures(word_errors(own))} for name, own in by_speaker.items()],
            "confusions": errors["confusions"],
        }


def _figures(errors: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in errors.items() if name != "confusions"}
