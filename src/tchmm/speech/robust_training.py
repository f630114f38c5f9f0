"""The recipe of the default recognizer."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.audio.bands import Bands
from tchmm.audio.endpoints import runs
from tchmm.audio.spectra import HOP_SECONDS
from tchmm.hmm.holdout import held_out_part
from tchmm.hmm.slots import learn_slots
from tchmm.hmm.tuning import UNTESTED_ALPHA, Tuning, choose_alpha, fit_sharpness
from tchmm.hmm.words import WordModels, allowed_transitions, softmax
from tchmm.parallel import Progress, map_threads, one_blas_thread, pieces
from tchmm.speech.bootstrap import find_suspects
from tchmm.speech.material import BACKGROUND, Material
from tchmm.speech.network_training import NetworkTrainer, Snapshot
from tchmm.speech.robust import RobustEngine, log_shares
from tchmm.speech.takes import Take

N_BANDS = 24
N_FOLDS = 5  # one is held out
HELD_OUT_UNTIL = 0.65  # of the updates; the rest learn from every take
PRIOR_WEIGHT = 0.3  # how far posteriors are turned into likelihoods
SLOT_EXAMPLES = 60  # versions of each word
TUNING_CLIPS = 800  # in each condition
MOST_PINCHED = 0.04  # the share of clips whose fit the slots may cut by half a nat
STRICTER_WITH_UNKNOWN = 0.25  # nats of fit: whoever gives speech to ignore expects to meet some
SURELY_ANOTHER = 0.9  # the probability of another word at which a suspect take is mislabelled
SHORTEST_PAUSE = 0.24
FIT_RANGE = (-3.45, -2.4)  # the usual bounds of the least fit, against few or odd held-out takes


def count_updates(n_takes: int) -> int:
    """More takes repay more training, but not in proportion."""
    return int(np.clip(100 * n_takes**0.5, 200, 12_000))


def _timing(takes: Sequence[Take]) -> tuple[float, float]:
    """The pause that ends an utterance, which is longer than those inside words; and the longest that one may last."""
    gaps: dict[int, list[int]] = {}
    for take in takes:
        power = take.speech.sum(axis=0)
        loud = runs(power > power.max() / 1000)
        gaps.setdefault(take.word, []).append((loud[1:, 0] - loud[:-1, 1]).max(initial=0))
    pause = max(float(np.quantile(lengths, 0.75, method="higher")) for lengths in gaps.values()) * HOP_SECONDS * 1.25
    longest = max(take.speech.shape[1] for take in takes) * HOP_SECONDS * 1.25
    return max(round(pause, 2), SHORTEST_PAUSE), round(longest + 0.3, 2)


class _Builder:
    """Makes an engine of a network, at any point of its training."""

    def __init__(self, material: Material, takes: Sequence[Take], seed: int, n_jobs: int | None) -> None:
        self.material, self.takes, self.seed, self.n_jobs = material, takes, seed, n_jobs
        self.pause, self.longest = _timing(takes)

    def assemble(self, snapshot: Snapshot, used: Ints) -> RobustEngine:
        """Word models, with slots and durations learned against the network's own first pass, in noise too."""
        material = self.material
        spans = zip(material.first_classes, material.n_states, strict=True)
        classes = np.concatenate([[BACKGROUND, *range(first, first + n), BACKGROUND] for first, n in spans])
        sizes, width = material.n_states + 2, snapshot.head.shape[1] - 1
        offsets = (-PRIOR_WEIGHT * np.log(material.priors[classes])).astype(np.float32)
        # Durations are scored on the best path, so every transition that exists weighs the same.
        transitions = np.concatenate([np.where(allowed_transitions(n, False), 0.0, -np.inf) for n in sizes])
        models = WordModels(
            np.cumsum([0, *sizes]), transitions, np.zeros((len(classes), 2)), np.zeros(width), np.ones(width),
            snapshot.head[classes, :-1], snapshot.head[classes, -1] + offsets,
        )  # fmt: skip
        engine = RobustEngine(
            material.bands.rate,
            snapshot.network,
            models,
            offsets,
            np.zeros(0),
            self.pause,
            self.longest,
            UNTESTED_ALPHA,
        )

        def timing_of(word: int) -> tuple[Floats, Floats]:
            rng = np.random.default_rng([self.seed, word])
            own = np.resize(rng.permutation(used[material.words[used] == word]), SLOT_EXAMPLES)
            clips = material.clips(own, rng.uniform(0, 30, SLOT_EXAMPLES), rng)
            spent = models.trace(engine.windows(clips).sequences, None, word).durations
            shares = log_shares(spent[:, 1:-1], spent[:, 1:-1].sum(axis=1, keepdims=True))
            durations = np.stack([shares.mean(axis=0), 1 / (shares.var(axis=0) + 0.04)], axis=1)
            return learn_slots(spent, "robust"), np.pad(durations, ((1, 1), (0, 0)))

        slots, durations = map(
            np.concatenate, zip(*map_threads(timing_of, range(len(sizes)), self.n_jobs), strict=True)
        )
        return replace(engine, models=replace(models, slots=slots), durations=durations)

    def tune(self, engine: RobustEngine, held: Ints, by_group: bool) -> tuple[Tuning, float]:
        """α, sharpness and least fit, from the held-out takes as they are and in noise."""
        rng = np.random.default_rng(self.seed)
        held = rng.permutation(held)[: 2 * TUNING_CLIPS]
        varied = np.resize(held, min(max(len(held), 36 * len(self.material.n_states)), TUNING_CLIPS))
        clips = [self.takes[i].features for i in held]
        for snr in (10.0, 20.0, 0.0):
            clips += self.material.clips(varied, np.full(len(varied), snr), rng)
        truth = self.material.words[np.concatenate([held, varied, varied, varied])]
        windows = map_threads(lambda piece: engine.windows(list(piece)), list(pieces(clips, 128)), self.n_jobs)

        @cache
        def matches(alpha: float | None) -> list[Floats]:
            def match(piece: int) -> tuple[Floats, ...]:
                found = engine.match(windows[piece], alpha)
                return found.scores, found.fit

            return [
                np.concatenate(part) for part in zip(*map_threads(match, range(len(windows)), self.n_jobs), strict=True)
            ]

        # With one word, or no errors to lose, every α looks alike; the fit still shows when slots pinch.
        alpha = choose_alpha(
            lambda a: matches(a)[0],
            truth,
            1.0,
            len(held),
            lambda a: (matches(None)[1] - matches(a)[1] > 0.5).mean() < MOST_PINCHED,
        )
        scores, fit = matches(alpha)
        clean = slice(len(held))
        least_fit = min(np.quantile(fit[clean], 0.03), np.quantile(fit[len(held) : len(held) + len(varied)], 0.05))
        # Phrases that share words share their posteriors too, and then all of them fit worse.
        lowest = min(FIT_RANGE[0], float(np.median(fit[clean])) - 1.7)
        highest = FIT_RANGE[1] + 0.5 * (len(held) >= 10 and len(self.material.n_states) < 3)  # with hardly a rival
        sharpness = 1.1 * fit_sharpness(scores, truth, 1.0)  # the finished network is right more often than this one
        tuning = Tuning(alpha, sharpness, truth[clean], scores[clean].argmax(axis=1), by_group)
        return tuning, float(np.clip(least_fit, lowest, highest))

    def mislabelled(self, engine: RobustEngine, tuning: Tuning, suspects: Ints) -> dict[int, int]:
        """The suspects that the network, which has not heard them, is sure are another word; and that word."""
        if not len(suspects):
            return {}
        scores = engine.match(engine.windows([self.takes[i].features for i in suspects]), None).scores
        return {
            index: int(chances.argmax())
            for index, chances in zip(suspects.tolist(), softmax(tuning.sharpness * scores), strict=True)
            if chances.argmax() != self.takes[index].word and chances.max() > SURELY_ANOTHER
        }


def train_robust(
    bands: Bands,
    takes: Sequence[Take],
    speakers: Ints | None,
    unknown: Sequence[Take],
    noise: Sequence[Floats],
    seed: int,
    n_jobs: int | None,
    progress: Progress,
) -> tuple[RobustEngine, Tuning | None, dict[int, int]]:
    """One run of training serves twice: part-way, with a fold still unseen, it sets α and the calibration.

    Takes that may be mislabelled are unseen until then too. Those that are stay out, and come back with the word heard.
    """
    with one_blas_thread():
        material = Material(bands, takes, unknown, noise, seed, n_jobs)
        builder, everything = _Builder(material, takes, seed, n_jobs), np.arange(len(material.words))
        n_updates, weights = count_updates(len(takes) + len(unknown)), material.weights.copy()
        trainer = NetworkTrainer(material, n_updates, seed)

        def train(until: int, used: Ints) -> RobustEngine:
            trainer.run(until, used, weights[used], n_jobs, lambda: progress("training", trainer.n_done, n_updates))
            return builder.assemble(trainer.snapshot(), used)

        suspects = find_suspects(takes, n_jobs)
        trusted = np.setdiff1d(np.arange(len(takes)), suspects)
        part, by_group = held_out_part(
            material.words[trusted], None if speakers is None else speakers[trusted], N_FOLDS, seed
        )
        if not len(held := trusted[part]):
            return train(n_updates, everything), None, {}
        unseen = np.concatenate([held, suspects])
        engine = train(int(HELD_OUT_UNTIL * n_updates), np.setdiff1d(everything, unseen))
        tuning, least_fit = builder.tune(engine, held, by_group)
        least_fit += STRICTER_WITH_UNKNOWN * bool(unknown)
        mislabelled = builder.mislabelled(engine, tuning, suspects)
        weights[unseen] *= 2  # to catch up
        engine = train(n_updates, np.setdiff1d(everything, list(mislabelled)))
    return replace(engine, alpha=tuning.alpha, sharpness=tuning.sharpness, least_fit=least_fit), tuning, mislabelled
