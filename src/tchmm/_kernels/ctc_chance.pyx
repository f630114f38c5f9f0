"""What the frames would cost a text that has nothing to do with them.

Draw that text token by token, with the frequencies q of the real one. Over all texts and all their paths, the mean of
exp(-beta * cost) is Z, the total of a recursion with one value for each column:

    a(t, k) = exp(-beta * cost(t, k)) * (a(t-1, k) + q(k) * (the other columns' a(t-1))),   with q(blank) = 1.

By Markov's inequality, the chance that any path of such a text costs less than (-log Z - x) / beta is below exp(-x).
That holds for every beta. The frames' chance costs are the steps of -log Z / beta.
"""
from libc.math cimport log

from tchmm._kernels.ctc_frames cimport odds_at
from tchmm._kernels.scratch cimport note_work, take, take_zeros
from tchmm._kernels.vector cimport LANES, vec, vec_load, vec_log, vec_splat, vec_store, vec_sum, whole_vectors

cdef enum:
    PRIOR_TOKENS = 16  # spread over all columns: a short text says little about what else is spoken
    SAMPLES = 16  # stretches on which beta is chosen
    SAMPLE_FRAMES = 64


cdef int count_tokens(Chance* chance, const Frames* frames, const Text* text, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t token, column
    cdef double same = 0
    cdef double* counts = <double*>take_zeros(scratch, 2 * frames.n_columns)
    chance.shares, chance.costs, chance.sharpness = take_zeros(scratch, frames.width), NULL, 0
    for token in range(text.n_tokens):
        counts[text.tokens[token]] += 1
    for column in range(frames.n_columns):
        same += counts[column] * counts[column]
        chance.shares[column] = (counts[column] + PRIOR_TOKENS / (frames.n_columns - 1.0)) / (
            text.n_tokens + PRIOR_TOKENS)
    chance.shares[frames.blank], chance.surprise = 1, log(<double>text.n_tokens * text.n_tokens / same)
    return 0


cdef void price(const Frames* shared, const float* shares, double sharpness, Py_ssize_t first, Py_ssize_t n_frames,
                float* row, float* costs) noexcept nogil:
    """`row` is room for a(t), and `costs` has whole vectors."""
    cdef Frames frames = shared[0]
    cdef Py_ssize_t t, part, column
    cdef vec total, share, value, scale = vec_splat(0.0)
    for t in range(n_frames):
        total = vec_splat(0.0)
        for part in range(frames.n_parts):
            column = part * LANES
            share = vec_load(shares + column)
            value = odds_at(&frames, first + t, part, sharpness) * (
                share + (vec_splat(1.0) - share) * vec_load(row + column) * scale)
            vec_store(row + column, value)
            total += value
        costs[t] = vec_sum(total)
        scale = vec_splat(<float>1.0 / costs[t])
    for t in range(n_frames, whole_vectors(n_frames) * LANES):
        costs[t] = 1
    for part in range(whole_vectors(n_frames)):
        t = part * LANES
        vec_store(costs + t, vec_log(vec_load(costs + t)) * vec_splat(-1 / sharpness))


cdef double sampled_cost(const Frames* frames, const float* shares, double sharpness, float* row) noexcept nogil:
    """Of stretches that start where something is heard."""
    cdef float[SAMPLE_FRAMES] costs
    cdef Py_ssize_t n_samples = min(frames.n_frames // SAMPLE_FRAMES + 1, SAMPLES), sample, first, t, n_frames
    cdef double total = 0
    for sample in range(n_samples):
        first = frames.heard_at[frames.n_heard * sample // n_samples] if frames.n_heard else 0
        n_frames = min(frames.n_frames - first, SAMPLE_FRAMES)
        price(frames, shares, sharpness, first, n_frames, row, costs)
        for t in range(n_frames):
            total += costs[t]
    return total


cdef int choose_sharpness(Chance* chance, const Frames* frames, Scratch* scratch) except -1 nogil:
    """Climb to the beta that makes chance dearest, and one step more: costs hardly fall there, and odds rise."""
    cdef float* row = take_zeros(scratch, frames.width)
    cdef double step = 1.3, best, cost
    cdef int _direction
    chance.sharpness = 0.35
    best = sampled_cost(frames, chance.shares, chance.sharpness, row)
    for _direction in range(2):
        while 1e-3 < chance.sharpness * step < 1e3 and frames.n_heard:
            cost = sampled_cost(frames, chance.shares, chance.sharpness * step, row)
            if cost <= best:
                break
            best, chance.sharpness = cost, chance.sharpness * step
        step = 1 / step
    chance.sharpness *= step
    return 0


cdef int price_frames(Chance* chance, const Frames* frames, Scratch* scratch) except -1 nogil:
    chance.costs = <float*>take(scratch, whole_vectors(frames.n_frames) * LANES * sizeof(float))
    price(frames, chance.shares, chance.sharpness, 0, frames.n_frames, take_zeros(scratch, frames.width), chance.costs)
    return note_work(scratch, frames.n_frames * frames.width)
