"""Random trellises for the kernels' tests, and the check of a count against the tallying build."""

import numpy as np
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from reference import NEVER, left_to_right
from scipy import sparse

from tchmm.kernels import viterbi

BEAMS = st.sampled_from([None, None, 0.0, 0.7321, 2.1357, 6.789, np.inf])  # no sum of WEIGHTS lands on their edge
SHAPES = ("chain", "ctc", "band", "shuffled", "scattered", "hub", "dense", "complete", "no loops")
WEIGHTS = st.sampled_from([0.0, -1.0, -1.0, -2.0, -0.5, -3.25, NEVER])  # few values, so that ties are common


@st.composite
def trellises(draw, most_frames, most_states):
    n_frames, n_states = draw(st.integers(1, most_frames)), draw(st.integers(1, most_states))

    def weights(*shape, elements=WEIGHTS):
        return draw(arrays(float, shape, elements=elements, fill=st.nothing()))

    emissions = weights(n_frames, n_states, elements=WEIGHTS | st.floats(-9, -0.1))
    transitions, shape = weights(n_states, n_states), draw(st.sampled_from(["chain", "skips", "forward", "any"]))
    if shape in ("chain", "skips"):
        transitions = left_to_right(n_states, shape == "skips")
    elif shape == "forward":
        transitions[np.tril_indices(n_states, -1)] = NEVER
    slots = draw(st.none() | arrays(int, (n_states, 2), elements=st.integers(0, n_frames + 1), fill=st.nothing()))
    if slots is not None and draw(st.integers(0, 3)):
        slots = np.sort(np.sort(slots, axis=1), axis=0)
    start = weights(n_states) if shape == "any" or draw(st.booleans()) else None
    return emissions, transitions, slots, start, weights(n_states) if draw(st.booleans()) else None


def wide_trellis(shape, n_states, seed, with_slots):
    """One that fills several blocks of lanes, with each way of bundling its transitions. Ties are common."""
    rng, n_frames = np.random.default_rng(seed), 7 if shape in ("dense", "complete", "no loops") else 37
    gap = np.arange(n_states) - np.arange(n_states)[:, None]
    chance = rng.random(gap.shape)
    exists = {
        "chain": (gap == 0) | (gap == 1),
        "ctc": (gap == 0) | (gap == 1) | ((gap == 2) & (np.arange(n_states) % 2 == 1) & (chance < 0.8)),
        "band": (np.abs(gap) <= 3) & (chance < 0.8),
        "scattered": chance < 3 / n_states,
        "hub": (gap == 1) | (np.arange(n_states) == 5) | (np.arange(n_states)[:, None] == 5),
        "dense": chance < 0.9,
        "complete": chance < 1,
        "no loops": gap != 0,
    }.get(shape, (gap >= 0) & (gap <= 2))
    transitions = np.where(exists, -rng.integers(0, 6, gap.shape) / 2, NEVER)
    start, end = (np.where(rng.random(n_states) < 0.4, -rng.integers(0, 3, n_states), NEVER) for _ in range(2))
    start[0] = end[-1] = 0
    due = np.arange(n_states) * n_frames // n_states
    slots = np.maximum(due[:, None] + rng.integers(0, 9, (n_states, 2)) * [-1, 1], 0)
    order = rng.permutation(n_states) if shape == "shuffled" else np.arange(n_states)
    emissions = -rng.integers(0, 12, (n_frames, n_states)) / 4
    return emissions, transitions[np.ix_(order, order)], slots[order] if with_slots else None, start[order], end[order]


def as_sparse(transitions):
    sources, targets = np.nonzero(transitions > NEVER)
    return sparse.coo_array((transitions[sources, targets], (sources, targets)), transitions.shape)


def tied(emissions):
    """The same scores, as (scores, columns) in another order and with a column to spare."""
    columns = np.random.default_rng(0).permutation(emissions.shape[-1] + 1)[1:]
    scores = np.full((*emissions.shape[:-1], len(columns) + 1), -7, emissions.dtype)
    scores[..., columns] = emissions
    return scores, columns


def tallied(function, *arguments, **options):
    """The function's result. A build that tallies inside the recursion must agree with the count that it reports."""
    viterbi.take_tally()
    found = function(*arguments, **options)
    assert viterbi.take_tally() in (None, np.sum(found.log_additions))
    return found
