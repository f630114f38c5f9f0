"""Scores and texts for the alignment tests, and the whole trellis to hold them against."""

import numpy as np

import tchmm
from tchmm import kernels


def whole_trellis(scores, tokens, blank=0):
    """`tchmm.viterbi` on CTC's usual chain, without slots."""
    columns = np.full(2 * len(tokens) + 1, blank)
    columns[1::2] = tokens
    states = np.arange(len(columns))
    exists = np.column_stack([(states > 1) & (columns != np.roll(columns, 2)), states > 0, states >= 0])
    sources = (states[:, None] + [-2, -1, 0])[exists]
    arcs = kernels.arrays.SparseArcs(np.append(0, exists.sum(axis=1).cumsum()), sources, np.zeros(len(sources)))
    start = np.where(states < 2, 0, -np.inf)
    return tchmm.viterbi(scores, arcs, None, start, start[::-1], columns=columns)


def labels_of(found, tokens, blank=0):
    """The column that each frame reads."""
    labels = np.full(found.n_frames, blank)
    for token, start, end in zip(tokens, found.starts, found.ends, strict=True):
        labels[start:end] = token
    return labels


def collapsed(labels, blank=0):
    return labels[(labels != blank) & (np.diff(labels, prepend=-1) != 0)].tolist()


def assert_optimal(scores, tokens, blank=0, **options):
    """The frames found spell the text, score what is reported, and nothing scores better."""
    found, whole = tchmm.align(scores, tokens, blank, **options), whole_trellis(scores, tokens, blank)
    labels = labels_of(found, tokens, blank)
    assert collapsed(labels, blank) == list(tokens)
    own = scores[np.arange(len(scores)), labels].sum(dtype=float)
    np.testing.assert_allclose([found.score, own], whole.score, rtol=1e-10, atol=1e-8)
    assert found.full_additions == whole.log_additions
    return found


def spoken(tokens, rng, n_columns=29, blank=0, clarity=12.0, noise=1.0, pause=1.5):
    """Logits of a model that hears those tokens, and the frame at which each starts."""
    tokens = np.asarray(tokens)
    held, paused = 1 + rng.poisson(0.5, len(tokens)), rng.poisson(pause, len(tokens)) + (tokens == np.roll(tokens, 1))
    lengths = np.column_stack([paused, held]).ravel()
    labels = np.repeat(np.column_stack([np.full(len(tokens), blank), tokens]).ravel(), lengths)
    logits = rng.normal(0, noise, (len(labels), n_columns))
    logits[np.arange(len(labels)), labels] += clarity
    return logits.astype(np.float32), lengths.cumsum()[::2]


def edited(tokens, rng, alphabet):
    """With passages dropped, made up, doubled and swapped."""
    text = list(tokens)
    for _ in range(rng.choice([0, 1, 3, 6])):
        at, n = rng.integers(len(text)), rng.choice([1, 5, 30, 100])
        first, second = text[at : at + n], text[at + n : at + 2 * n]
        changes = [second, [*rng.choice(alphabet, n), *first, *second], first + first + second, second + first]
        text[at : at + 2 * n] = changes[rng.integers(4)]
    return np.array(text)


def random_case(seed):
    """Scores, a text that is more or less what they say, and the blank. Every other text has a refrain."""
    rng = np.random.default_rng(seed)
    n_columns = rng.choice([3, 5, 12, 29, 32, 70])
    blank = int(rng.integers(n_columns))
    alphabet = np.delete(np.arange(n_columns), blank)
    tokens = rng.choice(alphabet, rng.integers(900, 1300))
    if seed % 2:
        refrain, slips, n_between = (
            rng.choice(alphabet, rng.choice([3, 12, 40])),
            rng.choice([0, 0.1]),
            rng.choice([0, 9]),
        )
        sung = np.where(rng.random((20, len(refrain))) < slips, rng.choice(alphabet, (20, len(refrain))), refrain)
        tokens = np.concatenate(
            [tokens[:400], *np.hstack([sung, rng.choice(alphabet, (20, n_between))]), tokens[-400:]]
        )
    scores, _ = spoken(
        tokens, rng, n_columns, blank, rng.choice([3, 6, 10, 15]), rng.choice([0.3, 1, 2]), rng.choice([1, 3])
    )
    return scores.astype(rng.choice(["f2", "f4", "f8"])), edited(tokens, rng, alphabet), blank
