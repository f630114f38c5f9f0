"""From takes to a state for every frame, by small Gaussian word models; and the takes that look wrong."""

from collections.abc import Sequence

import numpy as np

from tchmm.arrays import Floats, Ints
from tchmm.hmm.holdout import held_out_folds
from tchmm.hmm.training import Recipe, train_words
from tchmm.hmm.words import WordModels, path_of, stretch
from tchmm.parallel import map_threads, pieces
from tchmm.speech.takes import Take

FRAMES_A_STATE = 5
FEWEST_STATES, MOST_STATES = 5, 64
MOST_EXAMPLES = 60  # of a word, to train on: one Gaussian a state needs no more
N_FOLDS = 3


def _train(takes: Sequence[Take], n_states: Ints, n_jobs: int | None) -> WordModels:
    words = np.array([take.word for take in takes])
    by_word = [np.flatnonzero(words == word) for word in range(len(n_states))]
    chosen = np.concatenate([members[:: len(members) // MOST_EXAMPLES + 1] for members in by_word])
    recipe = Recipe(n_components=1, n_iter=2, variance_floor=0.7)
    return train_words([takes[i].cepstra for i in chosen], words[chosen], recipe, n_jobs, n_states=n_states).models


def median_frames(takes: Sequence[Take]) -> Floats:
    words, lengths = np.array([(take.word, take.speech.shape[1]) for take in takes]).T
    return np.array([np.median(lengths[words == word]) for word in range(words.max() + 1)])


def count_states(takes: Sequence[Take]) -> Ints:
    """States in proportion to each word's length."""
    counts: Ints = np.clip(np.round(median_frames(takes) / FRAMES_A_STATE), FEWEST_STATES, MOST_STATES).astype(np.intp)
    return counts


def align(takes: Sequence[Take], n_states: Ints, n_jobs: int | None) -> list[Ints]:
    """Each take's state at each frame of its span."""
    models = _train(takes, n_states, n_jobs)

    paths: list[Ints] = [np.zeros(0, np.intp)] * len(takes)
    words = np.array([take.word for take in takes])
    for word, size in enumerate(n_states):
        members = np.flatnonzero(words == word).tolist()
        traces = models.trace([stretch(takes[i].cepstra, size) for i in members], None, word)
        for index, durations in zip(members, traces.durations, strict=True):
            states, n_frames = path_of(durations), takes[index].speech.shape[1]
            paths[index] = states[np.arange(n_frames) * len(states) // n_frames]
    return paths


def find_suspects(takes: Sequence[Take], n_jobs: int | None) -> Ints:
    """The takes that models trained without them clearly give to another word."""
    words, n_states = np.array([take.word for take in takes]), count_states(takes)
    if len(n_states) < 2:
        return words[:0]
    scores = np.zeros((len(takes), len(n_states)))

    def score_fold(held: Ints) -> None:
        models = _train([takes[i] for i in np.setdiff1d(np.arange(len(takes)), held)], n_states, 1)
        for piece in pieces(held.tolist(), 1024):
            sequences = [stretch(takes[i].cepstra, models.most_states) for i in piece]
            scores[piece] = models.decode(sequences, None).scores / np.array([[len(s)] for s in sequences])

    map_threads(score_fold, [np.flatnonzero(fold) for fold in held_out_folds(words, None, N_FOLDS, 0)[0]], n_jobs)
    rows, tested = np.arange(len(takes)), scores.any(axis=1)
    if not tested.any():
        return words[:0]
    ranked = np.sort(scores, axis=1)
    lead, deficit = ranked[:, -1] - ranked[:, -2], ranked[:, -1] - scores[rows, words]
    usual_gap = np.median((ranked[:, -1] - ranked[:, :-1].mean(axis=1))[tested])
    # A hard take loses narrowly, or to several words at once. A mislabelled one is a plain example of one other word.
    plain = (deficit > 0.5 * usual_gap) & (lead > 0.4 * np.median(lead[tested]))
    # Where the models often err, only a wider loss is telling.
    plain &= deficit > 6 * (deficit > 0).mean() * usual_gap
    plain &= tested & (np.bincount(words)[words] > 2)
    # If most takes disagree with their label, the words just sound alike.
    return np.flatnonzero(plain & (2 * np.bincount(words, plain) < np.bincount(words))[words])
