"""What `tchmm.evaluate` measures and reports of isolated words."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from tchmm.arrays import AnyArray, Bools, Floats
from tchmm.experiments.background import Settings
from tchmm.experiments.conditions import Grid
from tchmm.experiments.intervals import calibration_error, share
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import UNSURE, results_of
from tchmm.speech.takes import normalised_words
from tchmm.spelling import check_words, clean

N_MEASURES = 6


def _by_group(name: str, groups: AnyArray, right: AnyArray) -> list[dict[str, Any]]:
    members: dict[Any, list[bool]] = {}
    for group, outcome in zip(groups.tolist(), right.tolist(), strict=True):
        members.setdefault(group, []).append(outcome)
    return [
        {name: group, "clips": len(outcomes), **share("accuracy", np.array(outcomes))}
        for group, outcomes in members.items()
    ]


class WordTrial:
    """The clips of `words` come first, and then `n_unknown` of speech to ignore."""

    def __init__(
        self, recognizer: Recognizer, words: Sequence[str], speakers: Sequence[Any] | None, n_unknown: int
    ) -> None:
        labels, numbers = normalised_words(words), {clean(word): n for n, word in enumerate(recognizer.words)}
        check_words([*numbers, *labels])
        self._recognizer = recognizer
        self._truth = np.array([numbers.get(label, -1) for label in labels] + [-1] * n_unknown, int)
        self._speakers = None if speakers is None else np.fromiter([*speakers, *[None] * n_unknown], object)

    def measure(self, grid: Grid, settings: Settings, clips: list[Floats], indices: Sequence[int]) -> AnyArray:
        """(conditions, settings, N_MEASURES, clips).

        The word heard, whether accepted, confidence, load, conventional load, and whether accepted at threshold 0.
        """
        engine, seconds = self._recognizer.engine, [len(clip) / grid.rate for clip in clips]

        def measure(prepared: Any, alpha: float | None, threshold: float) -> list[Any]:
            evidence = engine.judge(prepared, alpha)
            reasons = [result.reason for result in results_of(evidence, self._recognizer.words, seconds, threshold)]
            return [
                evidence.probabilities.argmax(axis=1),
                [reason is None for reason in reasons],
                evidence.confidence,
                evidence.log_additions,
                engine.loads(prepared).conventional,
                [reason in (None, UNSURE) for reason in reasons],
            ]

        conditions = map(engine.prepare, grid.versions(clips, indices))
        return np.array([[measure(prepared, *setting) for setting in settings] for prepared in conditions], np.float64)

    def missed(self, measured: AnyArray, threshold: float) -> Bools:
        known = self._truth >= 0
        heard, _, confidence, _, _, acceptable = measured[:, known]
        missed: Bools = (heard != self._truth[known]) | (acceptable == 0) | (confidence < threshold)
        return missed

    def record(self, measured: AnyArray, threshold: float) -> dict[str, Any]:
        words, truth, speakers = self._recognizer.words, self._truth, self._speakers
        known = truth >= 0
        heard, accepted, confidence = measured[:3, known]
        names, right = np.array(words, object), heard == truth[known]
        confusions = Counter(zip(names[truth[known]][~right], names[heard.astype(int)][~right], strict=True))
        return {
            "clips": int(known.sum()),
            **share("accuracy", right),
            "accepted": share("accepted", accepted)["accepted"],
            "accepted_accuracy": share("right", right[accepted > 0])["right"],
            "unknown_clips": int((~known).sum()),
            "unknown_rejected": share("rejected", 1 - measured[1, ~known])["rejected"],
            "calibration_error": calibration_error(confidence, right) if known.any() else None,
            "log_additions": float(measured[3].mean()) if len(truth) else None,
            "load_ratio": float(measured[3].sum() / measured[4].sum()) if len(truth) else None,
            "by_word": _by_group("word", names[truth[known]], right),
            "by_speaker": [] if speakers is None else _by_group("speaker", speakers[known], right),
            "confusions": [{"said": a, "heard": b, "clips": n} for (a, b), n in confusions.most_common()],
        }
