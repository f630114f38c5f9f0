"""The scorer for states with Gaussian mixtures of their own, in float32. Only live cells are scored.

A state is scored for many frames at once, as only that keeps the multipliers busy. Slots say beforehand which frames
it needs. A beam does not, so a state that the beam reaches is scored for the rest of a short window.
"""
from tchmm._kernels.cells cimport flags_of, largest, load, lowest_bit, minus, splat
from tchmm._kernels.features cimport score_rows
from tchmm._kernels.scores cimport point_at
from tchmm._kernels.scratch cimport check_memory, note_work, take, take_zeros
from tchmm._kernels.vector cimport (
    LANES, vec, vec_exp, vec_load, vec_log, vec_max, vec_store, whole_vectors,
)
from tchmm._viterbi cimport reached_lanes

cdef enum:
    PIECE = 24  # vectors scored at a time, so that a long band's intermediate sums stay in the cache
    BEAM_WINDOW = 16  # frames; the same on every instruction set, and so is the count of Gaussians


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


cdef int score_state(Mixtures* mixtures, Py_ssize_t state, Py_ssize_t first, Py_ssize_t stop,
                     float* row) except -1 nogil:
    """One mixture's log density at those frames, into its row of the window."""
    cdef const Features* features = mixtures.features
    cdef Linear gaussians = mixtures.gaussians
    cdef Py_ssize_t left = whole_vectors((stop - first) * features.n_lanes), n
    cdef const float* values = features.values + first * features.frame_step
    cdef float* out = row + (first - mixtures.table.first_frame) * features.n_lanes
    gaussians.weights += state * gaussians.n_rows * gaussians.n_inputs
    gaussians.bias += state * gaussians.n_rows
    note_work(mixtures.search.scratch, left * gaussians.n_rows * gaussians.n_inputs // 4)
    if gaussians.n_rows == 1:
        score_rows(&gaussians, features, values, left, out, 0)
        return 0
    while left > 0:
        n = min(left, PIECE)
        score_rows(&gaussians, features, values, n, mixtures.terms, PIECE * LANES)
        if gaussians.n_rows == 4:
            log_sum_exp(mixtures.terms, 4, n, out)
        else:
            log_sum_exp(mixtures.terms, gaussians.n_rows, n, out)
        values += n * features.vector_step
        out += n * LANES
        left -= n
    return 0


cdef Py_ssize_t score_live(Mixtures* mixtures, Py_ssize_t row, Py_ssize_t t) except -1 nogil:
    """Score a row's live frames from t to the window's end, and count them. A row is a state, or LANES of them."""
    cdef Py_ssize_t at = row * mixtures.features.n_lanes
    cdef double first = t, stop = min(mixtures.table.first_frame + mixtures.window, mixtures.features.n_frames)
    if mixtures.search.prunes:
        stop = min(stop, t - t % BEAM_WINDOW + BEAM_WINDOW)
    cdef const double* firsts = mixtures.search.band.live_first + at
    cdef const double* lasts = mixtures.search.band.live_last + at
    if mixtures.search.band.has_slots and mixtures.features.n_lanes == 1:
        first, stop = max(first, firsts[0]), min(stop, lasts[0] + 1)
    elif mixtures.search.band.has_slots:
        first, stop = max(first, -largest(minus(splat(0.0), load(firsts)))), min(stop, largest(load(lasts)) + 1)
    if first >= stop or mixtures.states[at] < 0:
        return 0
    score_state(mixtures, mixtures.states[at], <Py_ssize_t>first, <Py_ssize_t>stop,
                mixtures.rows + row * mixtures.row_length)
    return <Py_ssize_t>(stop - first)


cdef int begin_window(Mixtures* mixtures, Py_ssize_t t) except -1 nogil:
    cdef Py_ssize_t i
    point_at(&mixtures.table, mixtures.rows, False, mixtures.features.n_lanes, t)
    if not mixtures.search.prunes:
        for i in range(mixtures.search.graph.n_states // mixtures.features.n_lanes):
            score_live(mixtures, i, t)
    return 0


cdef int score_frame(Scorer* scorer, Py_ssize_t t, const int32_t* blocks, Py_ssize_t n, double* out) except -1 nogil:
    cdef Mixtures* mixtures = <Mixtures*>scorer
    cdef Py_ssize_t i
    cdef unsigned needed
    if t == mixtures.table.first_frame + mixtures.window:
        begin_window(mixtures, t)
    for i in range(mixtures.search.graph.n_blocks if mixtures.search.prunes and t % BEAM_WINDOW == 0 else 0):
        mixtures.unscored[i] = (1u << LANES) - 1
    for i in range(n if mixtures.search.prunes else 0):
        needed = mixtures.unscored[blocks[i]] & flags_of(reached_lanes(mixtures.search, blocks[i]))
        mixtures.unscored[blocks[i]] &= ~needed
        while needed:
            mixtures.n_scored += score_live(mixtures, blocks[i] * LANES + lowest_bit(needed), t)
            needed &= needed - 1
    return mixtures.table.scorer.score(&mixtures.table.scorer, t, blocks, n, out)


cdef inline Py_ssize_t lone_window(const Search* search, Py_ssize_t n_frames) noexcept nogil:
    return min(n_frames, BEAM_WINDOW * (1 if search.prunes else PIECE))


cdef inline Py_ssize_t row_length(Py_ssize_t n_values) noexcept nogil:
    """Room for a vector past the end, in an odd number of cache lines so that rows fall in different sets."""
    return ((n_values + LANES + 15) // 16 | 1) * 16


cdef int take_mixtures(Mixtures* mixtures, const Linear* gaussians, const Search* search, Py_ssize_t n_blocks,
                       Py_ssize_t longest, Py_ssize_t longest_group, Scratch* scratch) except -1 nogil:
    """Room for lone sequences on `n_blocks`, and for groups with `longest_group` frames of blocks in all."""
    cdef Py_ssize_t n_values = max(n_blocks * LANES * row_length(lone_window(search, longest)), longest_group * LANES)
    check_memory(n_values * sizeof(float), "the emission scores", "cut the sequence")
    mixtures.scorer.score, mixtures.gaussians, mixtures.search = score_frame, gaussians[0], search
    mixtures.rows = take_zeros(scratch, n_values)
    mixtures.terms = <float*>take(scratch, gaussians.n_rows * PIECE * sizeof(vec))
    mixtures.table.places = mixtures.places = <int32_t*>take(scratch, n_blocks * LANES * sizeof(int32_t))
    mixtures.unscored = <unsigned*>take(scratch, n_blocks * sizeof(unsigned))
    return 0


cdef Scorer* open_mixtures(Mixtures* mixtures, const Features* features, const int32_t* states) except NULL nogil:
    """The scorer for a search that has just started."""
    cdef Py_ssize_t j, n_blocks = mixtures.search.graph.n_blocks
    mixtures.features, mixtures.states, mixtures.n_scored = features, states, 0
    if features.n_lanes == 1:
        mixtures.window, mixtures.table.n_whole = lone_window(mixtures.search, features.n_frames), 0
        mixtures.row_length = row_length(mixtures.window)
        for j in range(n_blocks * LANES):
            mixtures.places[j] = j * mixtures.row_length
    else:
        mixtures.window, mixtures.table.n_whole = features.n_frames, n_blocks
        mixtures.table.block_step = mixtures.row_length = (features.n_frames | 1) * LANES
    begin_window(mixtures, 0)
    if mixtures.window >= features.n_frames and not mixtures.search.prunes:
        return &mixtures.table.scorer
    return &mixtures.scorer
