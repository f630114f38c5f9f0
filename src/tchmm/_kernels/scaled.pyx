"""Sums over the paths of a complete graph, as plain products with one scale a frame.

Every state there is one bounded step from the frame's best, so a cell too small for a double can never matter again.
In any other graph it can, and the sums carry an exponent for each cell. Each product counts as a log-addition.
"""
from libc.math cimport INFINITY, M_LN2, exp, fabs, log
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from tchmm._kernels.cells cimport (
    above, cells, choose, larger, largest, load, minus, plus, rounded, splat, store, times, total_of,
)
from tchmm._kernels.powers cimport Power, exponential, pack, unpacked
from tchmm._kernels.scratch cimport note_work, take, take_zeros
from tchmm._kernels.vector cimport LANES, whole_vectors
from tchmm._viterbi cimport TALLYING, note_tally

cdef double WIDEST_WEIGHT = 60  # nats from zero
cdef double FAINTEST = -400  # as a power of 2: what is further below its frame's best emission counts as nothing

cdef enum:
    PIECE = 16  # frames


cdef struct Pass:
    Py_ssize_t n_states
    Py_ssize_t n_blocks
    Py_ssize_t n_frames
    const Graph* graph
    Scorer* scorer
    int32_t* blocks
    double* real  # 0 for a state, -inf for a lane that pads
    double* scores  # of a piece, in whole blocks
    double* emissions  # the same as probabilities, n_states apart
    Scratch* scratch


cdef bint suits_scaling(const Arcs* arcs) noexcept nogil:
    cdef Py_ssize_t k, n_arcs = arcs.starts[arcs.n_states]
    if n_arcs < arcs.n_states * arcs.n_states:
        return False
    for k in range(n_arcs):
        if fabs(arcs.weights[k]) > WIDEST_WEIGHT:
            return False
    return True


cdef double emit(Pass* run, Py_ssize_t first) except? -1 nogil:
    """A piece's emissions, with the start and end weights, relative to each frame's best; and the sum of those bests.

    A loop for each stage lets the frames overlap, where one for all would wait for each frame in turn.
    """
    cdef Py_ssize_t width = run.n_blocks * LANES, n = min(run.n_frames - first, PIECE), index, i, at
    cdef double[PIECE] bests
    cdef double total = 0
    cdef cells peak, b
    cdef Power density
    for i in range(n):
        run.scorer.score(run.scorer, first + i, run.blocks, run.n_blocks, run.scores + i * width)
    for i in range(n):
        peak = splat(-INFINITY)
        for index in range(run.n_blocks):
            at = index * LANES
            b = plus(load(run.scores + i * width + at), load((run.real if first + i else run.graph.start) + at))
            if first + i == run.n_frames - 1:
                b = plus(b, load(run.graph.end + at))
            store(run.scores + i * width + at, b)
            peak = larger(b, peak)
        bests[i] = largest(peak)
        total += bests[i]
    for i in range(n):  # the frames close up, so that no exponential is spent on padding
        for index in range(run.n_blocks):
            b = minus(load(run.scores + i * width + index * LANES), splat(bests[i]))
            store(run.emissions + i * run.n_states + index * LANES, b)
    for index in range(whole_vectors(n * run.n_states) + 1):
        density = exponential(load(run.emissions + index * LANES))
        b = times(density.factor, unpacked(density.exponent))
        store(run.emissions + index * LANES, choose(above(density.exponent, splat(FAINTEST)), b, splat(0.0)))
    note_work(run.scratch, n * (32 + 2 * run.n_states * run.n_blocks))
    return total


cdef inline double carry(const Pass* run, const double* matrix, const double* before, const double* b,
                         double* carried, double* out) noexcept nogil:
    """carried = before @ matrix, and out = carried * b * 2^k, where k keeps it near 1. Returns k."""
    cdef Py_ssize_t index, i, n = run.n_states
    cdef cells even, odd, exponent
    for index in range(run.n_blocks):
        even, odd = splat(0.0), times(splat(before[n - 1] if n & 1 else 0), load(matrix + (n - 1) * LANES))
        for i in range(n // 2):  # two sums halve the chain of latencies
            even = plus(even, times(splat(before[2 * i]), load(matrix + 2 * i * LANES)))
            odd = plus(odd, times(splat(before[2 * i + 1]), load(matrix + (2 * i + 1) * LANES)))
        store(out + index * LANES, times(plus(even, odd), load(b + index * LANES)))
        store(carried + index * LANES, plus(even, odd))
        matrix += n * LANES
        if TALLYING:
            note_tally(n * min(n - index * LANES, LANES))
    if 1e-30 < carried[0] < 1e30:  # any one state will do: all are within e^(2 WIDEST_WEIGHT) of each other
        return 0
    exponent = minus(splat(0.0), rounded(pack(Power(splat(carried[0]), splat(0.0)))))
    for index in range(run.n_blocks):
        store(out + index * LANES, times(load(out + index * LANES), unpacked(exponent)))
    return largest(exponent)


cdef inline double add_lanes(const Pass* run, const double* row) noexcept nogil:
    cdef cells total = splat(0.0)
    cdef Py_ssize_t index
    for index in range(run.n_blocks):
        total = plus(total, load(row + index * LANES))
    return total_of(total)


cdef inline void normalise(const Pass* run, double* row) noexcept nogil:
    cdef cells share = splat(1 / add_lanes(run, row))
    cdef Py_ssize_t index
    for index in range(run.n_blocks):
        store(row + index * LANES, times(load(row + index * LANES), share))


cdef double* lay_out(const Arcs* arcs, Py_ssize_t n_blocks, bint reverse, Scratch* scratch) except NULL nogil:
    """(blocks, sources, LANES) probabilities."""
    cdef Py_ssize_t n = arcs.n_states, i, j
    cdef double* matrix = <double*>take_zeros(scratch, 2 * n_blocks * n * LANES)
    for j in range(n):
        for i in range(n):
            matrix[(j // LANES * n + i) * LANES + j % LANES] = exp(arcs.weights[i * n + j if reverse else j * n + i])
        note_work(scratch, 16 * n)
    return matrix


cdef double sum_by_scaling(const Arcs* arcs, const Graph* graph, Scorer* scorer, Py_ssize_t n_frames,
                           double* posteriors, int64_t* n_products, Scratch* scratch) except? -1 nogil:
    """The log-likelihood; and (frames, whole blocks of states) `posteriors`, unless that is NULL."""
    cdef Py_ssize_t n = arcs.n_states, width = graph.n_blocks * LANES, t, j
    cdef double* rows = <double*>take_zeros(scratch, 2 * (5 + 2 * PIECE) * width)
    cdef double* carried = rows + width
    cdef double* latest = rows + 2 * width
    cdef double* spare = rows + 3 * width
    cdef double* matrix = lay_out(arcs, graph.n_blocks, False, scratch)
    cdef double* own
    cdef Pass run = Pass(n, graph.n_blocks, n_frames, graph, scorer, <int32_t*>take(scratch, 4 * graph.n_blocks), rows,
                         rows + 4 * width, rows + (4 + PIECE) * width, scratch)
    cdef double score = 0, exponent = 0
    for j in range(width):
        run.real[j], run.blocks[j // LANES] = 0 if j < n else -INFINITY, j // LANES
    n_products[0] = (n_frames - 1) * n * n * (1 if posteriors == NULL else 2)
    for t in range(n_frames):
        if t % PIECE == 0:
            score += emit(&run, t)
            if not score > -INFINITY:
                return score
        own = spare if posteriors == NULL else posteriors + t * width
        if t:
            exponent += carry(&run, matrix, latest, run.emissions + t % PIECE * n, carried, own)
        else:
            memcpy(memset(own, 0, width * sizeof(double)), run.emissions, n * sizeof(double))
        latest, spare = own, latest
    score += log(add_lanes(&run, latest)) - exponent * M_LN2
    if posteriors == NULL:
        return score
    matrix, latest, spare = lay_out(arcs, graph.n_blocks, True, scratch), rows + 2 * width, rows + 3 * width
    memcpy(latest, run.emissions + (n_frames - 1) % PIECE * n, n * sizeof(double))
    for t in range(n_frames - 2, -1, -1):
        if t % PIECE == PIECE - 1:
            emit(&run, t - (PIECE - 1))
        carry(&run, matrix, latest, run.emissions + t % PIECE * n, carried, spare)
        latest, spare, own = spare, latest, posteriors + t * width
        for j in range(run.n_blocks):
            store(own + j * LANES, times(load(own + j * LANES), load(carried + j * LANES)))
        normalise(&run, own + width)  # a frame behind, so that its division waits for nothing
    normalise(&run, posteriors)
    return score
