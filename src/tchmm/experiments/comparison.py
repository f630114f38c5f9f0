"""`tchmm.compare`: the conventional trellis beside the constrained one, in accuracy, load and time."""

import os
import time
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass, fields, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from tchmm import checks
from tchmm.arrays import Floats, Ints
from tchmm.audio.cepstra import Cepstra
from tchmm.audio.endpoints import find_endpoints
from tchmm.audio.noise import generated_noises
from tchmm.audio.reading import Clip, is_stored
from tchmm.corpus.reading import read_corpus, read_parts, synthetic_corpus_path
from tchmm.errors import CorpusError, InputError
from tchmm.experiments.conditions import Condition, Grid, as_list, read_noises, read_snrs
from tchmm.experiments.dataset import Dataset
from tchmm.experiments.intervals import paired_gain, share
from tchmm.experiments.sweep import run_tasks, sweep
from tchmm.hmm.glitches import usual_range
from tchmm.hmm.labels import encode_labels, refuse_measurements
from tchmm.hmm.sequences import as_sequences, columns_of, training_set
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import stretch
from tchmm.parallel import Progress, no_progress
from tchmm.sentence_texts import plainly_sentences
from tchmm.speech.engine import Engine
from tchmm.speech.paper import PaperEngine
from tchmm.speech.recognizer import Recognizer
from tchmm.speech.takes import model_rate, normalised_words
from tchmm.speech.training import PAPER_RECIPE, PRESETS, train, train_for_comparison

PAPER_ALPHAS = (0.0, -0.05, -0.15, -0.17)
ROBUST_ALPHAS = (0.25, 0.0, -0.1, -0.2)
HEAVY_NOISE_DB = 10  # and below
RIGHT, ADDITIONS, GAUSSIANS, SECONDS, CONVENTIONAL, NOMINAL, OPEN = range(7)  # what is measured of each clip


class Pruning(NamedTuple):
    alpha: float | None
    beam: float | None


Judge = Callable[[float | None, float | None], tuple[Floats, Ints, Ints]]
"""α and a beam to each clip's word scores, log-additions and Gaussians."""


def _measure(loads: list[Ints], judge: Judge, prunings: Sequence[Pruning]) -> Floats:
    """(prunings, measures, clips), with the word heard in place of RIGHT; -1 where a beam lost them all."""
    n_clips, rows = len(loads[0]), []
    for pruning in prunings:
        started = time.perf_counter()
        with np.errstate(invalid="ignore"):  # with no word left, the probabilities are NaN
            scores, additions, gaussians = judge(*pruning)
        seconds = np.full(n_clips, (time.perf_counter() - started) / n_clips)
        heard = np.where(scores.max(axis=1) > -np.inf, scores.argmax(axis=1), -1)
        rows.append([heard, additions, gaussians, seconds, *loads])
    return np.array(rows, np.float64)


def _mark(measured: Floats, vocabulary: Sequence[Any], labels: Sequence[Any]) -> Floats:
    numbers = {word: number for number, word in enumerate(vocabulary)}
    if unseen := [label for label in labels if label not in numbers]:
        raise CorpusError(f"the test part has {unseen[0]!r}, of which the training part has no example")
    measured[:, :, RIGHT] = measured[:, :, RIGHT] == [numbers[label] for label in labels]
    return measured


@dataclass(frozen=True)
class _AudioTrial:
    grid: Grid
    prunings: list[Pruning]
    paper: tuple[Cepstra, Recipe] | None
    clean_endpoints: bool

    def fit(self, data: Dataset, n_jobs: int | None, progress: Progress) -> Recognizer:
        if self.paper:
            return train_for_comparison(data.items, data.labels, data.sample_rate, *self.paper, n_jobs, progress)
        return train(
            data.items, data.labels, data.groups, data.sample_rate, data.noise, data.unknown,
            seed=self.grid.seed, n_jobs=n_jobs, progress=progress,
        )  # fmt: skip

    def measure(self, engine: Engine, clips: list[Floats], indices: Sequence[int]) -> Floats:
        prepare: Callable[[list[Floats]], Any] = engine.prepare
        if self.clean_endpoints and isinstance(engine, PaperEngine):
            prepare = partial(engine.prepare, spans=[find_endpoints(clip, self.grid.rate) for clip in clips])

        def judge(prepared: Any, alpha: float | None, beam: float | None) -> tuple[Floats, Ints, Ints]:
            evidence = engine.judge(prepared, alpha, beam)
            lost = (evidence.end <= evidence.start)[:, None] & (beam is not None)
            return np.where(lost, -np.inf, evidence.probabilities), evidence.log_additions, evidence.gaussians

        return np.array(
            [
                _measure([*engine.loads(each), engine.open_load(each)], partial(judge, each), self.prunings)
                for each in map(prepare, self.grid.versions(clips, indices))
            ]
        )

    def run(self, splits: list[tuple[Dataset, Dataset]], n_jobs: int | None, progress: Progress) -> Floats:
        if len(splits) == 1:
            recognizers = [self.fit(splits[0][0], n_jobs, progress)]
        else:
            tasks = [partial(self.fit, training, 1, no_progress) for training, _ in splits]
            recognizers = run_tasks(tasks, n_jobs, progress, "training")
        marked = []
        for recognizer, (_, test) in zip(recognizers, splits, strict=True):
            if recognizer.sample_rate != self.grid.rate:
                raise CorpusError("the folds differ in sample rate; convert the recordings to one rate")
            measured = sweep(partial(self.measure, recognizer.engine), test, self.grid.rate, n_jobs, progress)
            marked.append(_mark(measured, recognizer.words, normalised_words(test.labels)))
        return np.concatenate(marked, axis=-1)


def _sequence_trial(
    split: tuple[Dataset, Dataset], recipe: Recipe, snrs: list[float], prunings: list[Pruning]
) -> Floats:
    """Feature sequences, clean and with white noise in proportion to each dimension's spread."""
    training, test = split
    columns = columns_of(training.items)
    sequences = as_sequences(training.items, columns=columns)
    tested = as_sequences(test.items, n_dimensions=sequences[0].shape[1], columns=columns)
    classes, labels = encode_labels(training.labels, len(sequences), "labels")
    mend = usual_range(sequences, labels).mend
    sequences, tested = list(map(mend, sequences)), list(map(mend, tested))
    models = train_words(sequences, labels, recipe).models
    rng, spread = np.random.default_rng(recipe.seed), np.concatenate(sequences).std(axis=0)
    noises = [spread * rng.standard_normal(sequence.shape) for sequence in tested]

    def measure(gain: float) -> Floats:
        noisy = [stretch(clean + gain * noise, models.most_states) for clean, noise in zip(tested, noises, strict=True)]

        def judge(alpha: float | None, beam: float | None) -> tuple[Floats, Ints, Ints]:
            scores, additions, gaussians = models.decode(noisy, alpha, beam=beam)
            return scores, additions.sum(axis=1), gaussians

        lengths = np.array([len(sequence) for sequence in noisy])
        loads = [models.conventional_load(lengths), models.nominal_load(lengths), models.open_load(noisy)]
        return _measure(loads, judge, prunings)

    return _mark(
        np.array([measure(gain) for gain in [0, *(10 ** (-snr / 20) for snr in snrs)]]), classes.tolist(), test.labels
    )


def _records(measured: Floats, conditions: list[Condition], prunings: list[Pruning]) -> list[dict[str, Any]]:
    heavy = [condition.snr is not None and condition.snr <= HEAVY_NOISE_DB for condition in conditions]
    gains = measured[:, :, RIGHT] - measured[:, :1, RIGHT]
    means = measured.mean(axis=-1).tolist()
    return [
        {
            **pruning._asdict(),
            **condition._asdict(),
            "clips": measured.shape[-1],
            **share("accuracy", measured[c, a, RIGHT]),
            **paired_gain("gain", gains[[c], a]),
            **paired_gain("heavy_noise_gain", gains[heavy, a]),
            "log_additions": (mean := means[c][a])[ADDITIONS],
            "conventional_log_additions": mean[CONVENTIONAL],
            "nominal_log_additions": mean[NOMINAL],
            "load_ratio": mean[ADDITIONS] / (mean[CONVENTIONAL] or 1),
            "nominal_load_ratio": mean[ADDITIONS] / mean[NOMINAL],
            "open_load_ratio": mean[OPEN] / (mean[CONVENTIONAL] or 1),
            "gaussians": mean[GAUSSIANS],
            "decode_seconds": mean[SECONDS],
        }
        for a, pruning in enumerate(prunings)
        for c, condition in enumerate(conditions)
    ]


def _refuse_sentences(texts: Sequence[Any]) -> None:
    if any(isinstance(text, list) for text in texts) or plainly_sentences([t for t in texts if isinstance(t, str)]):
        raise CorpusError(
            "compare tests isolated words and phrases, and these texts are sentences. To test sentences with and "
            "without slots, run `tchmm train --sentences`, and then `tchmm evaluate --alpha auto none`."
        )


def _split(
    data: Any, labels: Any, groups: Any, test: Any, sample_rate: float | None, folds: int | None, seed: int
) -> list[tuple[Dataset, Dataset]]:
    if test is not None and folds is not None:
        raise InputError("give test or folds, not both: folds are tested in place of a test part")
    if data is None or isinstance(data, str | os.PathLike):
        if any(value is not None for value in (labels, groups, test)):
            raise InputError("labels, groups and test go with a list of clips; a corpus has its own")
        path = synthetic_corpus_path() if data is None else data
        if folds is not None:
            training, tested = read_corpus(path, "train", sentences=False), None
        else:
            training, tested = read_parts(path)
        _refuse_sentences(training.words + (tested.words if tested else []))
        whole = Dataset.of_corpus(training)
        if folds is not None:
            return whole.folds(folds, seed)
        return [(whole, Dataset.of_corpus(tested)) if tested else whole.split(seed)]
    if isinstance(labels, list) and (sample_rate is not None or (isinstance(data, list) and any(map(is_stored, data)))):
        _refuse_sentences(labels)
    whole = Dataset.of_lists(data, labels, groups, sample_rate)
    if not whole.is_audio:
        training_set(data if hasattr(data, "ndim") else whole.items)
        refuse_measurements(*encode_labels(whole.labels, len(whole.items), "labels"))
    if test is None:
        return [whole.split(seed)] if folds is None else whole.folds(folds, seed)
    if not (isinstance(test, tuple | list) and len(test) == 2):
        raise InputError("test must be a pair: (clips or sequences, labels)")
    return [(whole, Dataset.of_lists(test[0], test[1], None, sample_rate))]


def _pick(options: dict[str, Any], kind: Any) -> dict[str, Any]:
    return {field.name: options.pop(field.name) for field in fields(kind) if field.name in options}


def compare(
    data: Any = None,
    labels: Sequence[Hashable] | None = None,
    groups: Sequence[Hashable] | None = None,
    *,
    test: tuple[Any, Sequence[Hashable]] | None = None,
    folds: int | None = None,
    sample_rate: float | None = None,
    noise: Mapping[str, Clip] | Sequence[Clip] | None = None,
    snr: float | Sequence[float] | None = None,
    alpha: float | Sequence[float | None] | None = None,
    beam: float | Sequence[float] | None = None,
    preset: str = "paper",
    endpoints: str = "clean",
    seed: int = 0,
    n_jobs: int | None = None,
    progress: Progress = no_progress,
    **options: Any,
) -> list[dict[str, Any]]:
    """Train once, then test without slots and at each α. One record for each α, beam and condition.

    data: a corpus (None: the synthetic one in the package), or a list of clips or of (T, D) feature sequences,
        with `labels` and optional `groups`. Arrays are audio if `sample_rate` is given.
    test: (clips or sequences, labels). Without it, a corpus's `test/` or a quarter of the groups is tested.
    folds: test every one of this many folds of the training groups instead.
    noise, snr: for audio, generated noises at 20, 10 and 0 dB by default. Feature sequences get white noise at
        each `snr`, if any is given.
    beam: also test each of these beams, alone and with each α. A beam spans all the words.
    endpoints: whether the paper's system takes them from the "clean" clip or finds them in the "noisy" one.
    options: for the paper's system and for sequences, the training settings of `TCHMMClassifier`, and for audio
        `features` ("mfcc", "lpcc"), `n_cepstra`, `n_deltas`, `normalise` ("mean", "level", "none") and `floor_db`.

    `docs/commands.md` lists the fields.
    """
    robust = checks.one_of(preset, "preset", PRESETS) == "robust"
    checks.one_of(endpoints, "endpoints", ("clean", "noisy"))
    usual_alphas = ROBUST_ALPHAS if robust else PAPER_ALPHAS
    alphas = [
        checks.slot_width(a) for a in as_list([None, *as_list(usual_alphas if alpha is None else alpha, "alpha")], "")
    ]
    beams = [checks.real_number(width, "beam", 0) for width in as_list(beam, "beam") if width is not None]
    prunings = [Pruning(slots, width) for width in [None, *beams] for slots in alphas]
    splits = _split(data, labels, groups, test, sample_rate, folds, checks.whole_number(seed, "seed", 0))
    first = splits[0][0]
    settings = {} if robust else _pick(options, Recipe)
    front_end = Cepstra(**({} if robust or not first.is_audio else _pick(options, Cepstra)))
    if options or (not first.is_audio and (robust or noise is not None)):
        name = next(iter(options), 'preset="robust"' if robust else "noise")
        raise InputError(
            f"{name} does not apply to {f'the {preset} preset' if first.is_audio else 'feature sequences'}"
        )

    if first.is_audio:
        rate = model_rate(first.items, sample_rate)
        grid = Grid(
            generated_noises(rate) if noise is None else read_noises(noise, sample_rate, rate),
            read_snrs(snr),
            rate,
            seed,
        )
        if settings.get("emission") == "gaussian":
            settings.setdefault("n_components", 4)
        paper = None if robust else (front_end, replace(PAPER_RECIPE, seed=seed, **settings))
        measured = _AudioTrial(grid, prunings, paper, endpoints == "clean").run(splits, n_jobs, progress)
        conditions, found_in = grid.conditions, "noisy" if robust else endpoints
    else:
        snrs, recipe = [] if snr is None else read_snrs(snr), Recipe(**{"slots": "range", "seed": seed, **settings})
        tasks = [partial(_sequence_trial, split, recipe, snrs, prunings) for split in splits]
        measured = np.concatenate(run_tasks(tasks, n_jobs, progress, "testing"), axis=-1)
        conditions, found_in = [Condition(None, None), *(Condition("white", value) for value in snrs)], None
    about = {"preset": preset if first.is_audio else None, "endpoints": found_in, "synthetic": first.synthetic}
    return [{**record, **about} for record in _records(measured, conditions, prunings)]
