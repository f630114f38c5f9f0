"""`tchmm.evaluate`: one recognizer's accuracy, rejection and load over noises and SNRs, and its false words."""

import os
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.arrays import Bools
from tchmm.audio.reading import Clip, as_clips
from tchmm.corpus.reading import check_sentences_option, read_test_part
from tchmm.errors import InputError
from tchmm.experiments.background import THRESHOLDS, FalseWords, Search, count_false_words, list_recordings
from tchmm.experiments.conditions import Grid, as_list, read_noises, read_snrs
from tchmm.experiments.dataset import Dataset
from tchmm.experiments.intervals import share
from tchmm.experiments.sentence_evaluation import SentenceTrial
from tchmm.experiments.sweep import sweep
from tchmm.experiments.word_evaluation import N_MEASURES, WordTrial
from tchmm.parallel import Progress, no_progress
from tchmm.sentence_texts import sentences_of
from tchmm.speech.recognizer import GrammarSource, Recognizer
from tchmm.speech.takes import read_texts


def _trade(false_words: FalseWords, missed: Callable[[float], Bools]) -> dict[str, Any]:
    """Misses beside false words: at the threshold in use, and by threshold."""

    def at(threshold: float) -> dict[str, Any]:
        return {"threshold": threshold, **share("missed", missed(threshold)), **false_words.at(threshold)}

    return {
        **at(false_words.threshold),
        "background_hours": false_words.seconds / 3600,
        "by_threshold": [at(threshold) for threshold in false_words.thresholds],
        "worst_false_words": [dict(word) for word in false_words.worst],
    }


def _listed(
    clips: Any, words: Any, speakers: Any, sample_rate: float | None, known: Sequence[str], sentences: bool | None
) -> Dataset:
    """Each label is a string, or each is a list of words."""
    texts = read_texts(words)
    joined = [" ".join(text) for text in texts]
    test = Dataset.of_lists(clips, joined, speakers, sample_rate)
    if sentences is None:
        sentences = any(isinstance(text, list | tuple | np.ndarray) for text in words) or sentences_of(known, joined)
    return replace(test, labels=list(map(list, texts))) if sentences else test


def evaluate(
    recognizer: Recognizer,
    clips: str | os.PathLike[str] | Sequence[Clip] | None = None,
    words: Sequence[str | Sequence[str]] | None = None,
    speakers: Sequence[Hashable] | None = None,
    *,
    sample_rate: float | None = None,
    sentences: bool | None = None,
    grammar: GrammarSource | None = None,
    anywhere: bool = False,
    unknown: Sequence[Clip] = (),
    background: Clip | Sequence[Clip] | None = None,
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
    sentences: whether to transcribe the clips, and count word and sentence errors. By default it does with a
        `grammar`, where `words` holds lists of words, and where the texts plainly join the recognizer's words.
    background: files, folders or arrays of any length that say none of its words, to count false words an hour in.
    With it, `clips` may be left out. `grammar` and `anywhere` are then those of `Recognizer.stream`.

    `docs/commands.md` lists the fields.
    """
    if not isinstance(recognizer, Recognizer):
        raise InputError(f"recognizer must be a Recognizer, not {type(recognizer).__name__}; tchmm.load opens a file")
    check_sentences_option(sentences)
    if grammar is not None:
        if sentences is not None and not sentences:
            raise InputError("under a grammar, clips are tested as sentences; leave out --phrases (sentences=False)")
        grammar, sentences = recognizer.grammar(grammar), True
    if background is not None:
        recognizer.stream(recognizer.sample_rate, grammar=grammar, anywhere=anywhere)  # not every model can
    elif anywhere:
        raise InputError("anywhere says how the background is searched; give some, or leave it out")
    recordings = [] if background is None else list_recordings(background, sample_rate)
    if clips is None:
        if not recordings or words is not None:
            raise InputError(
                "there are no clips to evaluate; give a corpus, clips with their words, or only background"
            )
        test = Dataset([], [], sample_rate=sample_rate)
    elif isinstance(clips, str | os.PathLike):
        if words is not None or speakers is not None:
            raise InputError("words and speakers go with a list of clips; a corpus has its own")
        test = Dataset.of_corpus(read_test_part(clips, recognizer.words, sentences))
    else:
        texts = list(words) if isinstance(words, Iterator) else words
        test = _listed(clips, texts, speakers, sample_rate, recognizer.words, sentences)
    others = [*test.unknown, *as_clips(unknown, "unknown", lone=True)]
    trial = (
        SentenceTrial(recognizer, test.labels, test.groups, grammar, THRESHOLDS if recordings else ())
        if (test.labels and isinstance(test.labels[0], list)) or (sentences and others)
        else WordTrial(recognizer, test.labels, test.groups, len(others))
    )
    test = replace(test, items=[*test.items, *others], labels=[*test.labels, *[None] * len(others)], groups=None)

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
        measured = sweep(partial(trial.measure, grid, settings), test, rate, n_jobs, progress)
    else:
        measured = np.zeros((1, len(settings), N_MEASURES, 0))
    search = Search(recognizer, grammar, bool(anywhere))
    false_words = count_false_words(search, recordings, settings, n_jobs, progress) if recordings else None
    return [
        {
            "alpha": value,
            **condition._asdict(),
            **trial.record(measured[c, a], least),
            "synthetic": test.synthetic,
            **(_trade(false_words[a], partial(trial.missed, measured[c, a])) if false_words else {}),
        }
        for a, (value, least) in enumerate(settings)
        for c, condition in enumerate(grid.conditions)
    ]
