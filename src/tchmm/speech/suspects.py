"""The takes that may carry the wrong word, by small Gaussian word models."""

from collections.abc import Sequence

import numpy as np

from tchmm.arrays import Bools, Floats, Ints
from tchmm.hmm.holdout import held_out_folds
from tchmm.hmm.training import Recipe, train_words
from tchmm.parallel import map_threads

MOST_EXAMPLES = 60  # of a word, to train on: one Gaussian a state needs no more
N_FOLDS = 3
RECIPE = Recipe(n_components=1, n_iter=1, variance_floor=0.9)


def _held_out_scores(speech: Sequence[Floats], words: Ints, n_states: Ints, n_jobs: int | None) -> Floats:
    """(takes, words); zeros for a take that no fold holds out."""
    scores = np.zeros((len(speech), len(n_states)))

    def score_fold(fold: Bools) -> None:
        by_word = [np.flatnonzero((words == word) & ~fold) for word in range(len(n_states))]
        chosen = np.concatenate([members[:: len(members) // MOST_EXAMPLES + 1] for members in by_word])
        models = train_words([speech[i] for i in chosen.tolist()], words[chosen], RECIPE, 1, n_states=n_states).models
        scores[fold] = models.frame_scores([speech[i] for i in np.flatnonzero(fold).tolist()], None)

    map_threads(score_fold, held_out_folds(words, None, N_FOLDS, 0)[0], n_jobs)
    return scores


def find_suspects(speech: Sequence[Floats], words: Ints, n_states: Ints, n_jobs: int | None) -> Ints:
    """The takes that models trained without them clearly give to another word. `speech`: the features of each."""
    if len(n_states) < 2:
        return words[:0]
    scores = _held_out_scores(speech, words, n_states, n_jobs)
    rows, tested = np.arange(len(words)), scores.any(axis=1)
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
