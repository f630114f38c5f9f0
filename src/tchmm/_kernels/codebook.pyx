"""The scorer for semi-continuous states, in float32: weights over the best few Gaussians of a shared codebook."""
from libc.math cimport INFINITY
from libc.string cimport memcpy

from tchmm._kernels.cells cimport store, widen
from tchmm._kernels.features cimport score_rows
from tchmm._kernels.scratch cimport note_work, take
from tchmm._kernels.vector cimport (
    LANES, vec_bits, vec_exp, vec_from_bits, vec_load, vec_log, vec_max, vec_min, vec_splat, vec_store, whole_vectors,
)

cdef enum:
    USUAL_SHORTLIST = 8


cdef inline void rank_codewords(const float* terms, Py_ssize_t n_codewords, int32_t index_mask, vec* best,
                                Py_ssize_t size) noexcept nogil:
    """Insert each score into a sorted list without branching. Its lowest bits carry the codeword's index."""
    cdef Py_ssize_t c, k
    cdef vec carried, lower
    for k in range(size):
        best[k] = vec_splat(-INFINITY)
    for c in range(n_codewords):
        carried = vec_from_bits((vec_bits(vec_load(terms + c * 3 * LANES)) & ~index_mask) | <int32_t>c)
        for k in range(size):
            lower = vec_min(best[k], carried)
            best[k] = vec_max(best[k], carried)
            carried = lower


cdef int shortlist_codewords(Codebook* codebook, const Features* features, Scratch* scratch) except -1 nogil:
    """One pass over the codebook for all words: keep each frame's best few, exponentiated once."""
    cdef Py_ssize_t n_vectors = whole_vectors(features.n_frames * features.n_lanes), vector, v, k, lane, at
    cdef int32_t index_mask = 0, codeword
    cdef vec[USUAL_SHORTLIST] in_registers
    cdef vec peak
    cdef Py_ssize_t n_codewords = codebook.gaussians.n_rows
    cdef Shortlist* shortlist = &codebook.shortlist
    cdef float* terms = codebook.terms
    cdef vec* best = codebook.ranked
    codebook.n_lanes = features.n_lanes
    while index_mask < n_codewords - 1:
        index_mask = 2 * index_mask + 1
    for vector in range(n_vectors):
        v = vector % 3
        if v == 0:
            score_rows(&codebook.gaussians, features, features.values + vector * features.vector_step,
                       min(3, n_vectors - vector), terms, 3 * LANES)
            note_work(scratch, n_codewords * codebook.gaussians.n_inputs)
        if shortlist.size <= USUAL_SHORTLIST:
            rank_codewords(terms + v * LANES, n_codewords, index_mask, in_registers, USUAL_SHORTLIST)
            for k in range(USUAL_SHORTLIST):
                best[k] = in_registers[k]
        else:
            rank_codewords(terms + v * LANES, n_codewords, index_mask, best, shortlist.size)
        peak = vec_splat(-INFINITY)
        for k in range(shortlist.size):
            at = k * shortlist.step + vector * LANES
            vec_store(shortlist.densities + at, best[k])
            memcpy(shortlist.codewords + at, shortlist.densities + at, sizeof(vec))
            for lane in range(LANES):
                codeword = min(shortlist.codewords[at + lane] & index_mask, <int32_t>n_codewords - 1)
                shortlist.codewords[at + lane] = codeword
                shortlist.densities[at + lane] = terms[(codeword * 3 + v) * LANES + lane]
        for k in range(shortlist.size):
            peak = vec_max(peak, vec_load(shortlist.densities + k * shortlist.step + vector * LANES))
        vec_store(shortlist.peaks + vector * LANES, peak)
        for k in range(shortlist.size):
            at = k * shortlist.step + vector * LANES
            vec_store(shortlist.densities + at, vec_exp(vec_load(shortlist.densities + at) - peak))
    return 0


cdef inline void mix(const Codebook* codebook, Py_ssize_t size, Py_ssize_t at, const int32_t* blocks, Py_ssize_t n,
                     double* out) noexcept nogil:
    """log of (weights . densities), for states side by side in the lanes."""
    cdef Shortlist shortlist = codebook.shortlist
    cdef Py_ssize_t i, k
    cdef const float* weights
    cdef vec total
    for i in range(n):
        total, weights = vec_splat(1e-30), codebook.weights + blocks[i] * LANES
        for k in range(size):
            total += vec_splat(shortlist.densities[at + k * shortlist.step]) * vec_load(
                weights + shortlist.codewords[at + k * shortlist.step] * codebook.n_columns)
        store(out + blocks[i] * LANES, widen(vec_log(total) + vec_splat(shortlist.peaks[at])))


cdef int score_frame(Scorer* scorer, Py_ssize_t t, const int32_t* blocks, Py_ssize_t n, double* out) except -1 nogil:
    cdef const Codebook* codebook = <Codebook*>scorer
    if codebook.shortlist.size == USUAL_SHORTLIST:
        mix(codebook, USUAL_SHORTLIST, t * codebook.n_lanes + codebook.lane, blocks, n, out)
    else:
        mix(codebook, codebook.shortlist.size, t * codebook.n_lanes + codebook.lane, blocks, n, out)
    return 0


cdef int take_codebook(Codebook* codebook, const Linear* gaussians, const float* weights, Py_ssize_t n_columns,
                       Py_ssize_t n_best, Py_ssize_t n_vectors, Scratch* scratch) except -1 nogil:
    codebook.scorer.score, codebook.gaussians = score_frame, gaussians[0]
    codebook.weights, codebook.n_columns = weights, n_columns
    codebook.terms = <float*>take(scratch, 3 * gaussians.n_rows * sizeof(vec))
    codebook.ranked = <vec*>take(scratch, max(n_best, USUAL_SHORTLIST) * sizeof(vec))
    codebook.shortlist = Shortlist(
        <int32_t*>take(scratch, n_best * n_vectors * sizeof(vec)),
        <float*>take(scratch, n_best * n_vectors * sizeof(vec)),
        <float*>take(scratch, n_vectors * sizeof(vec)), n_best, n_vectors * LANES)
    return 0
