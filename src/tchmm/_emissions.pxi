# Emission scores inside a band, in float32: Gaussian mixtures, or weights over a shared codebook.
#
# A diagonal Gaussian's log density is linear in (x, x^2), so both kinds start from `apply_linear`. Lanes hold
# either one frame of LANES sequences, or LANES frames of one sequence; a state's band is one run of vectors in both.

from libc.string cimport memcpy

from tchmm._linear cimport Inputs, Linear, apply_linear
from tchmm._vector cimport (
    LANES, vec, vec_bits, vec_exp, vec_from_bits, vec_load, vec_log, vec_max, vec_min, vec_splat, vec_store,
    vec_sum, whole_vectors,
)

cdef enum:
    PIECE = 24  # vectors scored at a time, so that a long band's intermediate sums stay in the cache
    USUAL_SHORTLIST = 8


cdef struct Features:
    # Input i of a lane at frame t is values[t * frame_step + i * input_step + lane].
    float* values
    Py_ssize_t n_lanes  # LANES or 1
    Py_ssize_t frame_step
    Py_ssize_t input_step
    Py_ssize_t vector_step
    Py_ssize_t n_vectors  # one more than the frames fill, as a run may start at any frame


cdef struct Shortlist:
    # The best codewords at position p = t * n_lanes + lane: entry k is at p + k * step.
    int32_t* codewords
    float* densities  # relative to the peak
    float* peaks
    Py_ssize_t size
    Py_ssize_t step


cdef void lay_out(Features* features, Py_ssize_t n_lanes, Py_ssize_t n_frames, Py_ssize_t n_inputs) noexcept nogil:
    features.n_lanes = n_lanes
    features.n_vectors = whole_vectors(n_frames * n_lanes) + 1
    if n_lanes == 1:
        features.n_vectors |= 1  # keeps the inputs of a frame in different cache sets
        features.frame_step, features.input_step, features.vector_step = 1, features.n_vectors * LANES, LANES
    else:
        features.frame_step, features.input_step, features.vector_step = n_inputs * LANES, LANES, n_inputs * LANES


cdef void fill_lane(Features* features, Py_ssize_t lane, const floating* frames, Py_ssize_t n_frames,
                    Py_ssize_t n_dimensions, const double* centre, const double* scale) noexcept nogil:
    """Standardise a sequence into its lane, in float64 so that a large offset costs no precision."""
    cdef Py_ssize_t t, i, step = features.input_step
    cdef Py_ssize_t n_padded = features.n_vectors * LANES // features.n_lanes
    cdef float* out
    for t in range(n_padded):
        out = features.values + t * features.frame_step + lane
        if t < n_frames:
            for i in range(n_dimensions):
                out[i * step] = <float>((frames[t * n_dimensions + i] - centre[i]) * scale[i])
        else:
            for i in range(n_dimensions):
                out[i * step] = 0


cdef bint bound_and_square(Features* features, Py_ssize_t n_dimensions, bint squares) noexcept nogil:
    """Clip wild values so that no score overflows, and append the squares. False if any value is not finite."""
    cdef Py_ssize_t v, i, step = features.input_step
    cdef float* values
    cdef vec x, poison, all_poison = vec_splat(0.0)
    for v in range(features.n_vectors):
        values = features.values + v * features.vector_step
        poison = vec_splat(0.0)
        for i in range(n_dimensions):
            x = vec_load(values + i * step)
            poison += x - x
            x = vec_min(vec_max(x, vec_splat(-1e6)), vec_splat(1e6))
            vec_store(values + i * step, x)
            if squares:
                vec_store(values + (n_dimensions + i) * step, x * x)
        all_poison += poison
    return vec_sum(all_poison) == 0


cdef void score_rows(const Linear* rows, const Features* features, const float* values, Py_ssize_t n_vectors,
                     float* out, Py_ssize_t row_step) noexcept nogil:
    cdef Inputs inputs = Inputs(values, features.vector_step, 0, features.input_step)
    apply_linear(rows, &inputs, n_vectors, out, row_step)


cdef inline void log_sum_exp(const float* terms, Py_ssize_t n_terms, Py_ssize_t n_vectors, float* out) noexcept nogil:
    cdef Py_ssize_t v, m
    cdef vec peak, total
    cdef vec[PIECE] totals
    for v in range(n_vectors):
        peak = vec_load(terms + v * LANES)
        for m in range(1, n_terms):
            peak = vec_max(peak, vec_load(terms + (m * PIECE + v) * LANES))
        total = vec_exp(vec_load(terms + v * LANES) - peak)
        for m in range(1, n_terms):
            total += vec_exp(vec_load(terms + (m * PIECE + v) * LANES) - peak)
        totals[v] = total
        vec_store(out + v * LANES, peak)
    for v in range(n_vectors):  # a loop of its own shortens the chain of latencies
        vec_store(out + v * LANES, vec_load(out + v * LANES) + vec_log(totals[v]))


cdef void score_mixture(const Linear* gaussians, const Features* features, Slot live, float* terms,
                        float* out) noexcept nogil:
    """One state's log density over its live frames, to out[t * n_lanes + lane]."""
    cdef Py_ssize_t left = whole_vectors((live.last - live.first + 1) * features.n_lanes), n
    cdef const float* values = features.values + live.first * features.frame_step
    out += live.first * features.n_lanes
    if gaussians.n_rows == 1:
        score_rows(gaussians, features, values, left, out, 0)
        return
    while left > 0:
        n = min(left, PIECE)
        score_rows(gaussians, features, values, n, terms, PIECE * LANES)
        if gaussians.n_rows == 4:
            log_sum_exp(terms, 4, n, out)
        else:
            log_sum_exp(terms, gaussians.n_rows, n, out)
        values += n * features.vector_step
        out += n * LANES
        left -= n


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


cdef void shortlist_codewords(const Linear* codebook, const Features* features, Py_ssize_t n_frames, float* terms,
                              vec* best, Shortlist* shortlist) noexcept nogil:
    """One pass over the codebook for all words: keep each frame's best few, exponentiated once."""
    cdef Py_ssize_t n_vectors = whole_vectors(n_frames * features.n_lanes), vector, v, k, lane, at
    cdef int32_t index_mask = 0, codeword
    cdef vec[USUAL_SHORTLIST] in_registers
    cdef vec peak
    while index_mask < codebook.n_rows - 1:
        index_mask = 2 * index_mask + 1
    for vector in range(n_vectors):
        v = vector % 3
        if v == 0:
            score_rows(codebook, features, features.values + vector * features.vector_step, min(3, n_vectors - vector),
                       terms, 3 * LANES)
        if shortlist.size <= USUAL_SHORTLIST:
            rank_codewords(terms + v * LANES, codebook.n_rows, index_mask, in_registers, USUAL_SHORTLIST)
            for k in range(USUAL_SHORTLIST):
                best[k] = in_registers[k]
        else:
            rank_codewords(terms + v * LANES, codebook.n_rows, index_mask, best, shortlist.size)
        peak = vec_splat(-INFINITY)
        for k in range(shortlist.size):
            at = k * shortlist.step + vector * LANES
            vec_store(shortlist.densities + at, best[k])
            memcpy(shortlist.codewords + at, shortlist.densities + at, sizeof(vec))
            for lane in range(LANES):
                codeword = min(shortlist.codewords[at + lane] & index_mask, <int32_t>codebook.n_rows - 1)
                shortlist.codewords[at + lane] = codeword
                shortlist.densities[at + lane] = terms[(codeword * 3 + v) * LANES + lane]
        for k in range(shortlist.size):
            peak = vec_max(peak, vec_load(shortlist.densities + k * shortlist.step + vector * LANES))
        vec_store(shortlist.peaks + vector * LANES, peak)
        for k in range(shortlist.size):
            at = k * shortlist.step + vector * LANES
            vec_store(shortlist.densities + at, vec_exp(vec_load(shortlist.densities + at) - peak))


cdef void mix_codewords(const Shortlist* shortlist, const float* weights, Py_ssize_t codeword_step, const Band* band,
                        Py_ssize_t n_lanes, Py_ssize_t first_lane, const Scores* out) noexcept nogil:
    """log of (weights . densities) for a word's live states, which lie side by side in the lanes."""
    cdef Py_ssize_t t, lane, j, k, at, bottom = 0, top = 0
    cdef float* row
    cdef vec total
    for t in range(band.n_frames):
        advance_states(band, t, &bottom, &top)
        for lane in range(band.n_lanes):
            at = t * n_lanes + first_lane + lane
            row = <float*>out.values + lane * out.lane_step + t * out.frame_step
            j = bottom
            while j < top:
                total = vec_splat(1e-30)
                for k in range(shortlist.size):
                    total += vec_splat(shortlist.densities[at + k * shortlist.step]) * vec_load(
                        weights + shortlist.codewords[at + k * shortlist.step] * codeword_step + j)
                vec_store(row + j, vec_log(total) + vec_splat(shortlist.peaks[at]))
                j += LANES
