"""`tchmm.evaluate`: one recognizer's accuracy, rejection and load over noises and SNRs."""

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
from tchmm.experiments.conditions import Grid, as_list, read_noises, read_snrs
from tchmm.experiments.dataset import Dataset
from tchmm.experiments.intervals import calibration_error, share
from tchmm.experiments.sweep import sweep
from tchmm.parallel import Progress, no_progress
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.result import results_of
from tchmm.speech.takes import normalised_words
from tchmm.spelling import check_words, clean


def _measure(
    recognizer: Recognizer,
    grid: Grid,
    settings: list[tuple[float | None, float]],
    clips: list[Floats],
    indices: Sequence[int],
) -> Floats:
    """(conditions, settings, 5, clips): the word heard, whether accepted, confidence, load and conventional load."""
    engine, seconds = recognizer.engine, [len(clip) / grid.rate for clip in clips]

    def measure(prepared: Any, alpha: float | None, threshold: float) -> list[Any]:
        evidence = engine.judge(prepared, alpha)
        accepted = [result.word is not None for result in results_of(evidence, recognizer.words, seconds, threshold)]
        lengths = np.array([len(sequence) for sequence in prepared.sequences])
        conventional = engine.models.conventional_load(lengths) + prepared.first_pass_additions
        return [
            evidence.probabilities.argmax(axis=1),
            accepted,
            evidence.confidence,
            evidence.log_additions,
            conventional,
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
        "log_additions": float(measured[3].mean()),
        "load_ratio": float(measured[3].sum() / measured[4].sum()),
        "by_word": _by_group("word", names[truth[known]], right),
        "by_speaker": [] if speakers is None else _by_group("speaker", speakers[known], right),
        "confusions": [{"said": a, "heard": b, "clips": n} for (a, b), n in confusions.most_common()],
    }


def evaluate(
    recognizer: Recognizer,
    clips: str | os.PathLike[str] | Sequence[Clip],
    words: Sequence[str] | None = None,
    speakers: Sequence[Hashable] | None = None,
    *,
    sample_rate: float | None = None,
    unknown: Sequence[Clip] = (),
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
    `docs/commands.md` lists the fields.
    """
    if isinstance(clips, str | os.PathLike):
        test = Dataset.of_corpus(read_corpus(clips, "test"))
    else:
        test = Dataset.of_lists(clips, words, speakers, sample_rate)
    labels, others = normalised_words(test.labels), [*test.unknown, *as_clips(unknown, "unknown", lone=True)]
    numbers = {clean(word): number for number, word in enumerate(recognizer.words)}
    check_words([*numbers, *labels])
    truth = np.array([numbers.get(label, -1) for label in labels] + [-1] * len(others))
    groups = None if test.groups is None else np.fromiter([*test.groups, *[None] * len(others)], object)
    test = replace(test, items=[*test.items, *others], labels=truth.tolist(), groups=None)

    rate = recognizer.sample_rate
    grid = Grid(read_noises(noise, sample_rate, rate), read_snrs(snr), rate, checks.whole_number(seed, "seed", 0))
    if snr is not None and not grid.noises:
        raise InputError("an SNR needs a noise to mix in")
    settings = [recognizer.settings(value, threshold) for value in as_list(alpha, "alpha")]
    measured = sweep(partial(_measure, recognizer, grid, settings), test, rate, n_jobs, progress)
    return [
        {
            "alpha": value,
            **condition._asdict(),
            **_record(recognizer.words, truth, groups, measured[c, a]),
            "synthetic": test.synthetic,
        }
        for a, (value, _) in enumerate(settings)
        for c, condition in enumerate(grid.conditions)
    ]
