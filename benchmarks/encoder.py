"""What the encoder is worth to a few takes: `PYTHONPATH=. python benchmarks/encoder.py`, with TCHMM_DATA set.

A small head learns each word's states from the frozen features, against imagined speech and background. It sees
no test material: a third of the training speakers are tested, in the tuning noises.
"""

import warnings
from itertools import cycle
from timeit import repeat

import numpy as np
from recordings import RATE, Recordings, data_folder, describe_machine, shuffled
from sklearn.neural_network import MLPClassifier

import tchmm
from pretraining import microphones
from tchmm.audio.noise import add_noise, generated_noises, noise_piece, speech_power
from tchmm.speech.encoder import FRAMES_A_STEP, pretrained

ENCODER = pretrained()
STEPS_A_STATE, PRIOR_WEIGHT, N_VERSIONS = 1.7, 0.7, 3000
BACKGROUND, OTHER_SPEECH, FIRST_STATE = range(3)


def noisy(clip, noise, snr, rng):
    return add_noise(clip, speech_power(clip, RATE), noise_piece(noise, len(clip), rng), snr)


class Probe:
    def __init__(self, takes, rng):
        self.words, own = np.unique(takes.words, return_inverse=True)
        features = ENCODER.of_samples(takes.clips)
        spans = np.array([ENCODER.spoken_span(steps, least_odds=-3) for steps in features])
        sizes = np.maximum(np.round(np.bincount(own, np.diff(spans)[:, 0]) / np.bincount(own) / STEPS_A_STATE), 4)
        self.firsts = FIRST_STATE + np.append(0, sizes.cumsum()).astype(int)
        labels = [np.full(len(steps), BACKGROUND) for steps in features]
        for states, (first, stop), word in zip(labels, spans, own, strict=True):
            states[first:stop] = np.linspace(*self.firsts[word : word + 2], stop - first, endpoint=False)
        inputs, classes = map(np.concatenate, zip(*self._versions(takes.clips, labels, rng), strict=True))
        self.log_priors = np.log((np.bincount(classes, minlength=self.firsts[-1]) + 1) / len(classes))
        others = {OTHER_SPEECH: ENCODER.imagine("speech", len(inputs) // 2, rng)}
        others[BACKGROUND] = ENCODER.imagine("background", len(inputs) // 10, rng)
        self.head = MLPClassifier((256,), alpha=0.03, batch_size=512, learning_rate_init=0.003, random_state=0)
        inputs = np.concatenate([inputs, *others.values()])
        classes = np.concatenate([classes, *(np.full(len(steps), label) for label, steps in others.items())])
        for _ in range(4):
            self.head.partial_fit(inputs, classes, classes=np.arange(self.firsts[-1]))

    @staticmethod
    def _versions(clips, labels, rng):
        voices, noises = [microphones.other_voice(rng) for _ in range(100)], list(generated_noises(RATE).values())
        for _, clip, states, (hop, analyser) in zip(range(N_VERSIONS), cycle(clips), cycle(labels), cycle(voices[1:])):
            mixed = noisy(clip, noises[rng.integers(len(noises))], rng.uniform(0, 40), rng)
            (steps,) = ENCODER.of_powers([microphones.colour(analyser.powers(mixed).T, rng).T])
            sources = ((np.arange(len(steps)) + 0.5) * hop / (RATE / 100)).astype(int)
            yield steps, states[np.minimum(sources, len(states) - 1)]

    def hear(self, clips):
        """Each clip's best word, and the mean log posterior along that word's path."""
        features = ENCODER.of_samples(clips)
        lengths = np.array([len(steps) for steps in features])
        posteriors = np.full((len(clips), lengths.max() + 2, self.firsts[-1]), -99, np.float32)
        posteriors[:, :, BACKGROUND] = 0
        inside = np.arange(lengths.max()) < lengths[:, None]
        posteriors[:, 1:-1][inside] = np.log(self.head.predict_proba(np.concatenate(features)) + 1e-30)
        scores, fits = posteriors - np.float32(PRIOR_WEIGHT) * self.log_priors.astype(np.float32), []
        for first, stop in zip(self.firsts, self.firsts[1:], strict=False):
            columns = np.array([BACKGROUND, *range(first, stop), BACKGROUND])
            chain = np.where(np.eye(len(columns)) + np.eye(len(columns), k=1), 0, -np.inf)
            found = tchmm.viterbi_batch(scores, chain, columns=columns, lengths=lengths + 2)
            along = np.take_along_axis(posteriors, columns[found.path][:, :, None], 2).sum(axis=(1, 2))
            fits.append((found.score, along / np.maximum((columns[found.path] > 0).sum(axis=1), 1)))
        totals, fit = np.array(fits).swapaxes(0, 1)
        return self.words[totals.argmax(axis=0)], np.take_along_axis(fit, totals.argmax(axis=0)[None], 0)[0]


def few_takes(part, n_takes, one_speaker, rng):
    part = shuffled(part, rng)
    part = part.where(lambda i, speaker=part.speakers[0]: not one_speaker or part.speakers[i] == speaker)
    return part.where(lambda i: part.words[:i].count(part.words[i]) < n_takes)


def main(recordings):
    print(describe_machine(), "\n\n| takes | clean | 0 dB | other words accepted |\n|---|--:|--:|--:|")
    others = recordings.parts("arabic26")[1].clips
    for name, corpus, n_takes, n_draws in [
        ("english10, five a word", "english10", 5, 3),
        ("arabic14, three of one speaker", "arabic14", 3, 3),
        ("english10, all", "english10", 10**6, 1),
        ("arabic14, all", "arabic14", 10**6, 1),
    ]:
        (known, tested), rows = recordings.parts(corpus), []
        for rng in map(np.random.default_rng, range(n_draws)):
            probe = Probe(few_takes(known, n_takes, n_takes == 3, rng), rng)
            drowned = [noisy(c, n, 0, rng) for c, n in zip(tested.clips, cycle(recordings.noises.values()))]
            (heard, fit), truth = probe.hear(tested.clips), np.array(tested.words)
            accepted = probe.hear(others)[1] > np.quantile(fit[heard == truth], 0.03)
            rows.append([np.mean(heard == truth), np.mean(probe.hear(drowned)[0] == truth), accepted.mean()])
        print(f"| {name} | {' | '.join(f'{100 * figure:.1f}' for figure in np.mean(rows, axis=0))} |", flush=True)
    clips = recordings.parts("arabic14")[1].clips[:64]
    seconds = min(repeat(lambda: ENCODER.of_samples(clips), number=1, repeat=30)) / (sum(map(len, clips)) / RATE)
    print(f"\nSamples to features: {seconds * 1e6:.0f} µs a second, at {100 / FRAMES_A_STEP:.1f} steps a second.")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(Recordings(data_folder(), tuning=True))
