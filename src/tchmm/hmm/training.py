"""Maximum-likelihood training of word models: segmental k-means, then Baum-Welch, then slots."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tchmm import checks, limits
from tchmm.arrays import Floats, Ints
from tchmm.errors import InputError, LimitError
from tchmm.hmm.emissions import Emissions, Mixtures, SemiContinuous, Statistics
from tchmm.hmm.gaussians import expand, from_moments, lbg, sum_by_label
from tchmm.hmm.slots import SLOT_RULES, learn_slots
from tchmm.hmm.words import WordModels, expectations, stretch, transitions_from_counts, transitions_from_durations
from tchmm.parallel import Progress, map_threads, no_progress, one_blas_thread

EMISSIONS = ("gaussian", "semi-continuous")
SEGMENTAL_ROUNDS = 3
FRAMES_A_GAUSSIAN = 8  # the fewest that a size may leave; "auto" asks for more
BLOCK_FRAMES = 4096  # frames scored at a time, which bounds memory


@dataclass(frozen=True)
class Recipe:
    """How to train word models; `TCHMMClassifier` documents each setting."""

    n_states: int | str = "auto"
    emission: str = "gaussian"
    n_components: int | str = "auto"
    n_best: int = 8
    skips: bool = False
    n_iter: int = 10
    variance_floor: float = 0.3
    slots: str = "robust"
    seed: int = 0

    def __post_init__(self) -> None:
        for name in ("n_states", "n_components"):
            if not checks.is_auto(getattr(self, name)):
                checks.whole_number(getattr(self, name), f'{name}, unless "auto",')
        checks.one_of(self.emission, "emission", EMISSIONS)
        checks.one_of(self.slots, "slots", SLOT_RULES)
        checks.whole_number(self.n_best, "n_best")
        checks.whole_number(self.n_iter, "n_iter", 0)
        checks.whole_number(self.seed, "the seed", 0)
        checks.real_number(self.variance_floor, "variance_floor", 0, 100)
        for name, limit in (("n_states", limits.WORD_STATES), ("n_components", limits.CODEWORDS)):
            if not checks.is_auto(getattr(self, name)) and getattr(self, name) > limit:
                raise LimitError(f"{name} is {getattr(self, name):,}; the limit is {limit:,}")

    def count_states(self, examples: Sequence[Sequence[Floats]]) -> Ints:
        medians = np.array([np.median([len(sequence) for sequence in word]) for word in examples])
        wanted = min(round(1.5 * np.median(medians) ** 0.5), 20) if self.n_states == "auto" else int(self.n_states)
        counts: Ints = np.minimum(wanted, medians).astype(np.intp)
        return counts

    def count_gaussians(self, n_frames: int, n_dimensions: int, usual: int) -> int:
        if self.n_components == "auto":
            return max(min(usual, n_frames // (30 + 2 * n_dimensions)), 1)
        return max(min(int(self.n_components), n_frames // FRAMES_A_GAUSSIAN), 1)


class Trained(NamedTuple):
    models: WordModels
    log_likelihoods: list[float]  # a frame, before each round of Baum-Welch


class _Word:
    """One word's examples: standardised, expanded and laid end to end, with their current alignment."""

    def __init__(self, sequences: Sequence[Floats], n_states: int, centre: Floats, scale: Floats) -> None:
        self.sequences = [stretch(sequence, n_states) for sequence in sequences]
        self.lengths = np.array([len(sequence) for sequence in self.sequences], np.intp)
        if int(self.lengths.max()) * n_states > limits.ARRAY_VALUES:
            raise LimitError(f"a sequence makes a trellis of more than {limits.ARRAY_VALUES:,} cells")
        self.frames = expand(((np.concatenate(self.sequences) - centre) * scale).astype(np.float32))
        self.durations: Ints = np.diff(self.lengths[:, None] * np.arange(n_states + 1) // n_states)
        self.n_states = n_states
        starts = np.concatenate([[0], self.lengths.cumsum()])
        cuts = [*np.unique(starts[:-1] // BLOCK_FRAMES, return_index=True)[1], len(self.lengths)]
        self.blocks = [(slice(a, b), slice(starts[a], starts[b])) for a, b in pairwise(cuts)]

    def states(self) -> Ints:
        return np.repeat(np.tile(np.arange(self.n_states), len(self.lengths)), self.durations.ravel())

    def state_moments(self) -> Floats:
        return sum_by_label(self.frames, self.states(), self.n_states)

    def expectations(self, emissions: Emissions, index: int, transitions: Floats | None) -> Statistics:
        """Log-likelihood, transition counts and emission statistics; by the alignment if `transitions` is None."""
        totals = []
        for sequences, frames in self.blocks:
            scores, gather = emissions.score(index, self.frames[frames])
            if transitions is None:
                occupancy: Floats = (self.states()[frames] == np.arange(self.n_states)[:, None]).astype(np.float32)
                counts: Floats = np.zeros(0)
                likelihood = 0.0
            else:
                occupancy, counts, likelihood = expectations(scores, self.lengths[sequences], transitions)
            totals.append([np.array(likelihood), counts, *gather(occupancy)])
        return [np.sum(parts, axis=0, dtype=np.float64) for parts in zip(*totals, strict=True)]


def _standardisation(sequences: Sequence[Floats]) -> tuple[Floats, Floats]:
    """Centre and scale of each dimension. A constant one gets scale 0, and so is ignored."""
    frames = np.concatenate(sequences, dtype=np.float64)
    if not np.abs(frames).max() < 1e30:
        raise InputError("a training sequence holds NaN, infinity or a value far too large")
    centre = frames.mean(axis=0)
    frames -= centre
    spread = np.sqrt(np.einsum("ij,ij->j", frames, frames) / len(frames))
    varies = (spread > 1e-100) & (np.ptp(frames, axis=0) > 1e-14 * np.abs(centre))
    return centre, np.divide(1, spread, out=np.zeros_like(spread), where=varies)


class _Trainer:
    def __init__(self, examples: Sequence[Sequence[Floats]], n_states: Ints, recipe: Recipe, n_jobs: int | None):
        self.n_states, self.recipe, self.n_jobs = n_states, recipe, n_jobs
        self.centre, self.scale = _standardisation([sequence for word in examples for sequence in word])
        self.indices = range(len(examples))
        self.words = map_threads(
            lambda w: _Word(examples[w], self.n_states[w], self.centre, self.scale), self.indices, n_jobs
        )
        self.log_jacobian = np.log(self.scale[self.scale > 0]).sum()

    def models(self, transitions: list[Floats], rows: Floats, others: dict[str, Any]) -> WordModels:
        offsets = np.concatenate([[0], self.n_states.cumsum()])
        slots = np.zeros((offsets[-1], 2))
        bias = (rows[:, -1] + self.log_jacobian).astype(np.float32)  # densities are those of the users' own units
        weights = np.ascontiguousarray(rows[:, :-1])
        return WordModels(offsets, np.concatenate(transitions), slots, self.centre, self.scale, weights, bias, **others)

    def align(self, models: WordModels) -> None:
        found = map_threads(lambda w: models.trace(self.words[w].sequences, None, w), self.indices, self.n_jobs)
        for word, traces in zip(self.words, found, strict=True):
            word.durations = traces.durations

    def segment(self) -> Floats:
        """Segmental k-means with one Gaussian a state. Returns the variance floor for all that follows."""
        for _ in range(SEGMENTAL_ROUNDS):
            moments = np.concatenate([word.state_moments() for word in self.words])
            within_states = np.average(from_moments(moments, np.zeros(1)).variances, axis=0, weights=moments[:, -1])
            # The second term keeps float32 exact enough, and guards against what few frames cannot show.
            floor: Floats = np.maximum(self.recipe.variance_floor * within_states, 1e-3 + 1 / moments[:, -1].sum())
            transitions = [transitions_from_durations(word.durations, False) for word in self.words]
            self.align(self.models(transitions, from_moments(moments, floor).linear(), {}))
        return floor

    def start_emissions(self, floor: Floats) -> Emissions:
        recipe, n_dimensions = self.recipe, len(self.centre)
        if recipe.emission == "semi-continuous":
            frames = np.concatenate([word.frames for word in self.words])
            size = recipe.count_gaussians(len(frames), n_dimensions, 256)
            shared = SemiContinuous(frames, self.n_states, size, recipe.n_best, floor, recipe.seed)
            aligned = map_threads(lambda w: self.words[w].expectations(shared, w, None), self.indices, self.n_jobs)
            shared.update([statistics[2:] for statistics in aligned])
            return shared

        def cluster(index: int) -> Floats:
            word, rng = self.words[index], np.random.default_rng([recipe.seed, index])
            size, states = recipe.count_gaussians(len(word.frames) // word.n_states, n_dimensions, 4), word.states()
            return np.stack([lbg(word.frames[states == j], size, rng, 3) for j in range(word.n_states)], axis=1)

        return Mixtures(map_threads(cluster, self.indices, self.n_jobs), floor)

    def reestimate(self, emissions: Emissions, transitions: list[Floats]) -> float:
        """One round of Baum-Welch, in place. Returns the log-likelihood a frame before it."""
        expected = map_threads(
            lambda w: self.words[w].expectations(emissions, w, transitions[w]), self.indices, self.n_jobs
        )
        emissions.update([statistics[2:] for statistics in expected])
        transitions[:] = [transitions_from_counts(statistics[1], self.recipe.skips) for statistics in expected]
        total = sum(statistics[0] for statistics in expected)
        return float(total / sum(len(word.frames) for word in self.words) + self.log_jacobian)


def train_words(
    sequences: Sequence[Floats],
    words: Ints,
    recipe: Recipe,
    n_jobs: int | None = 1,
    progress: Progress = no_progress,
    n_states: Ints | None = None,
) -> Trained:
    """Train on (T, D) arrays labelled 0 to V-1. The result does not depend on `n_jobs`.

    `n_states` gives each word its own size, in place of the recipe's.
    """
    examples: list[list[Floats]] = [[] for _ in range(words.max() + 1)]
    for sequence, word in zip(sequences, words, strict=True):
        examples[word].append(sequence)
    with one_blas_thread():
        trainer = _Trainer(examples, recipe.count_states(examples) if n_states is None else n_states, recipe, n_jobs)
        emissions = trainer.start_emissions(trainer.segment())
        transitions = [transitions_from_durations(word.durations, recipe.skips) for word in trainer.words]
        likelihoods = []
        for done in range(recipe.n_iter):
            likelihoods.append(trainer.reestimate(emissions, transitions))
            progress("training", done + 1, recipe.n_iter)
    models = trainer.models(transitions, *emissions.tables())
    trainer.align(models)
    slots = np.concatenate([learn_slots(word.durations, recipe.slots) for word in trainer.words])
    return Trained(replace(models, slots=slots), likelihoods)
