"""Sums over the paths of a complete graph, as plain products with one scale a frame.

Every state there is one bounded step from the frame's best, so a cell too small for a double can never matter again.
In any other graph it can, and the sums carry an exponent for each cell. Each product counts as a log-addition.
"""
from libc.math cimport INFINITY, M_LN2, exp, fabs, log
from libc.stdint cimport int32_t

from tchmm._kernels.cells cimport (
    above, cells, choose, larger, largest, load, minus, plus, rounded, splat, store, times, total_of,
)
from tchmm._kernels.powers cimport Power, exponential, pack, unpacked
from tchmm._kernels.scratch cimport note_work, take, take_zeros
from tchmm._kernels.vector cimport LANES
from tchmm._viterbi cimport TALLYING, note_tally

cdef double WIDEST_WEIGHT = 60  # nats from zero
cdef double FAINTEST = -400  # as a power of 2: what is further below its frame's best emission counts as nothing


cdef struct Pass:
    Py_ssize_t n_states
    Py_ssize_t n_blocks
    Py_ssize_t n_frames
    const Graph* graph
    Scorer* scorer
    int32_t* blocks
    double* real  # 0 for a state, -inf for a lane that pads
    double* emissions


cdef bint suits_scaling(const Arcs* arcs) noexcept nogil:
    cdef Py_ssize_t k, n_arcs = arcs.starts[arcs.n_states]
    if n_arcs < arcs.n_states * arcs.n_states:
        return False
    for k in range(n_arcs):
        if fabs(arcs.weights[k]) > WIDEST_WEIGHT:
            return False
    return True


cdef inline double emit(Pass* run, Py_ssize_t t) except? -1 nogil:
    """A frame's emissions, with the start or end weights, relative to the best; and the logarithm of that."""
    cdef Py_ssize_t index, at
    cdef cells peak = splat(-INFINITY), b
    cdef Power density
    run.scorer.score(run.scorer, t, run.blocks, run.n_blocks, run.emissions)
    for index in range(run.n_blocks):
        at = index * LANES
        b = plus(load(run.emissions + at), load((run.graph.start if t == 0 else run.real) + at))
        if t == run.n_frames - 1:
            b = plus(b, load(run.graph.end + at))
        store(run.emissions + at, b)
        peak = larger(b, peak)
    cdef double best = largest(peak)
    for index in range(run.n_blocks):
        density = exponential(minus(load(run.emissions + index * LANES), splat(best)))
        b = times(density.factor, unpacked(density.exponent))
        store(run.emissions + index * LANES, choose(above(density.exponent, splat(FAINTEST)), b, splat(0.0)))
    return best


cdef inline double carry(const Pass* run, const double* matrix, const double* before, double* out) noexcept nogil:
    """out = before @ matrix, times a power of 2 that brings it near 1. Returns that power's exponent."""
    cdef Py_ssize_t index, i, n = run.n_states
    cdef cells even, odd, scale = splat(1.0), exponent = splat(0.0)
    for index in range(run.n_blocks):
        even, odd = splat(0.0), times(splat(before[n - 1] if n & 1 else 0), load(matrix + (n - 1) * LANES))
        for i in range(n // 2):  # two sums halve the chain of latencies
            even = plus(even, times(splat(before[2 * i]), load(matrix + 2 * i * LANES)))
            odd = plus(odd, times(splat(before[2 * i + 1]), load(matrix + (2 * i + 1) * LANES)))
        store(out + index * LANES, plus(even, odd))
        matrix += n * LANES
        if TALLYING:
            note_tally(n * min(n - index * LANES, LANES))
    if not 1e-30 < out[0] < 1e30:  # any one state will do: all are within e^(2 WIDEST_WEIGHT) of each other
        exponent = minus(exponent, rounded(pack(Power(splat(out[0]), exponent))))
        scale = unpacked(exponent)
        for index in range(run.n_blocks):
            store(out + index * LANES, times(load(out + index * LANES), scale))
    return (<double*>&exponent)[0]


cdef inline void multiply(const Pass* run, const double* a, const double* b, double* out) noexcept nogil:
    cdef Py_ssize_t index
    for index in range(run.n_blocks):
        store(out + index * LANES, times(load(a + index * LANES), load(b + index * LANES)))


cdef inline double add_lanes(const Pass* run, const double* row) noexcept nogil:
    cdef cells total = splat(0.0)
    cdef Py_ssize_t index
    for index in range(run.n_blocks):
        total = plus(total, load(row + index * LANES))
    return total_of(total)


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
    cdef double* rows = <double*>take(scratch, 4 * width * sizeof(double))
    cdef double* carried = rows + 2 * width
    cdef double* emitted = rows + 3 * width
    cdef double* matrix = lay_out(arcs, graph.n_blocks, False, scratch)
    cdef double* own
    cdef Pass run = Pass(n, graph.n_blocks, n_frames, graph, scorer, <int32_t*>take(scratch, 4 * graph.n_blocks), rows,
                         rows + width)
    cdef double score = 0, exponent = 0, best, share
    for j in range(width):
        run.real[j], run.blocks[j // LANES], carried[j] = 0 if j < n else -INFINITY, j // LANES, 1
    n_products[0] = (n_frames - 1) * n * n * (1 if posteriors == NULL else 2)
    for t in range(n_frames):
        best = emit(&run, t)
        if not best > -INFINITY:
            return best
        if t:
            exponent += carry(&run, matrix, emitted, carried)
        multiply(&run, carried, run.emissions, emitted)
        if posteriors != NULL:
            multiply(&run, carried, run.emissions, posteriors + t * width)
        score += best
        note_work(scratch, 32 + 2 * n * graph.n_blocks)
    score += log(add_lanes(&run, emitted)) - exponent * M_LN2
    if posteriors == NULL:
        return score
    matrix = lay_out(arcs, graph.n_blocks, True, scratch)
    for j in range(width):
        carried[j] = 1
    for t in range(n_frames - 1, -1, -1):
        own = posteriors + t * width
        emit(&run, t)
        if t < n_frames - 1:
            carry(&run, matrix, emitted, carried)
        multiply(&run, carried, run.emissions, emitted)
        multiply(&run, carried, own, own)
        share = 1 / add_lanes(&run, own)
        for j in range(run.n_blocks):
            store(own + j * LANES, times(load(own + j * LANES), splat(share)))
        note_work(scratch, 32 + 2 * n * graph.n_blocks)
    return score
