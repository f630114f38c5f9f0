"""`tchmm.evaluate`: one recognizer's accuracy, rejection and load over noises and SNRs, and its false words."""

import os
from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.arrays import AnyArray, Floats
from tchmm.audio.reading import Clip, as_clips
from tchmm.corpus.reading import read_corpus
from tchmm.errors import InputError
from tchmm.experiments.background import FalseWords, count_false_words, list_recordings
from tchmm.experiments.conditions import Grid, as_list, read_noises, read_snrs
from tchmm.experiments.dataset import Dataset
from tchmm.experiments.intervals import calibration_error, share
from tchmm.experiments.sweep import sweep
from tchmm.parallel import Progress, no_progress
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import UNSURE, results_of
from tchmm.speech.takes import normalised_words
from tchmm.spelling import check_words, clean

N_MEASURES = 6


def _measure(
    recognizer: Recognizer,
    grid: Grid,
    settings: list[tuple[float | None, float]],
    clips: list[Floats],
    indices: Sequence[int],
) -> Floats:
    """(conditions, settings, N_MEASURES, clips).

    The word heard, whether accepted, confidence, load, conventional load, and whether accepted at threshold 0.
    """
    engine, seconds = recognizer.engine, [len(clip) / grid.rate for clip in clips]

    def measure(prepared: Any, alpha: float | None, threshold: float) -> list[Any]:
        evidence = engine.judge(prepared, alpha)
        reasons = [result.reason for result in results_of(evidence, recognizer.words, seconds, threshold)]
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


def _by_group(name: str, groups: AnyArray, right: AnyArray) -> list[dict[str, Any]]:
    members: dict[Any, list[bool]] = {}
    for group, outcome in zip(groups.tolist(), right.tolist(), strict=True):
        members.setdefault(group, []).append(outcome)
    return [
        {name: group, "clips": len(outcomes), **share("accuracy", np.array(outcomes))}
        for group, outcomes in members.items()
    ]


def _record(words: tuple[str, ...], truth: AnyArray, speakers: AnyArray | None, measured: Floats) -> dict[str, Any]:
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


def _trade(false_words: FalseWords, truth: AnyArray, measured: Floats) -> dict[str, Any]:
    """Misses beside false words: at the threshold in use, and by threshold."""
    heard, _, confidence, _, _, acceptable = measured[:, truth >= 0]
    right = (heard == truth[truth >= 0]) & (acceptable > 0)

    def at(threshold: float) -> dict[str, Any]:
        missed = ~right | (confidence < threshold)
        return {"threshold": threshold, **share("missed", missed), **false_words.at(threshold)}

    return {
        **at(false_words.threshold),
        "background_hours": false_words.seconds / 3600,
        "by_threshold": [at(threshold) for threshold in false_words.thresholds],
        "worst_false_words": [dict(word) for word in false_words.worst],
    }


def evaluate(
    recognizer: Recognizer,
    clips: str | os.PathLike[str] | Sequence[Clip] | None = None,
    words: Sequence[str] | None = None,
    speakers: Sequence[Hashable] | None = None,
    *,
    sample_rate: float | None = None,
    unknown: Sequence[Clip] = (),
    background: "Clip | Sequence[Clip] | None" = None,
    noise: Mapping[str, Clip] | Sequence[Clip] = (),
    snr: float | Sequence[float] | None = None,
    alpha: float | str | Sequence[float | str | None] | None = "auto",
    threshold: float | str = "auto",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
) -> list[dict[str, Any]]:
    """One record for each α and condition: clean, then each noise at each SNR (20, 10 and 0 dB by default).

    clips: a corpus, of which `test/` is taken if it exists; or a list of clips with their `words`.
    Clips in `unknown`, and clips of words that the recognizer lacks, measure its rejection.
    background: files, folders or arrays of any length that say none of its words, to count false words an hour in.
    With it, `clips` may be left out. `docs/commands.md` lists the fields.
    """
    recordings = [] if background is None else list_recordings(background, sample_rate)
    if clips is None:
        if not recordings or words is not None:
            raise InputError(
                "there are no clips to evaluate; give a corpus, clips with their words, or only background"
            )
        test = Dataset([], [], sample_rate=sample_rate)
    elif isinstance(clips, str | os.PathLike):
        test = Dataset.of_corpus(read_corpus(clips, "test"))
    else:
        test = Dataset.of_lists(clips, words, speakers, sample_rate)
    labels, others = normalised_words(test.labels), [*test.unknown, *as_clips(unknown, "unknown", lone=True)]
    numbers = {clean(word): number for number, word in enumerate(recognizer.words)}
    check_words([*numbers, *labels])
    truth = np.array([numbers.get(label, -1) for label in labels] + [-1] * len(others), int)
    groups = None if test.groups is None else np.fromiter([*test.groups, *[None] * len(others)], object)
    test = replace(test, items=[*test.items, *others], labels=truth.tolist(), groups=None)

    rate = recognizer.sample_rate
    grid = Grid(read_noises(noise, sample_rate, rate), read_snrs(snr), rate, checks.whole_number(seed, "seed", 0))
    if snr is not None and not grid.noises:
        raise InputError("an SNR needs a noise to mix in")
    if grid.noises and not test.items:
        raise InputError(
            "noise is mixed into test clips, and there are none; give a corpus too, or leave the noise out"
        )
    settings = [recognizer.settings(value, threshold) for value in as_list(alpha, "alpha")]
    if test.items:
        measured = sweep(partial(_measure, recognizer, grid, settings), test, rate, n_jobs, progress)
    else:
        measured = np.zeros((1, len(settings), N_MEASURES, 0))
    false_words = count_false_words(recognizer, recordings, settings, n_jobs, progress) if recordings else None
    return [
        {
            "alpha": value,
            **condition._asdict(),
            **_record(recognizer.words, truth, groups, measured[c, a]),
            "synthetic": test.synthetic,
            **(_trade(false_words[a], truth, measured[c, a]) if false_words else {}),
        }
        for a, (value, _) in enumerate(settings)
        for c, condition in enumerate(grid.conditions)
    ]
