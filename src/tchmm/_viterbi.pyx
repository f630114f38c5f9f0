"""The Viterbi trellis, constrained or conventional, for up to DLANES sequences at once.

    delta(t, j) = b(t, j) + max(delta(t-1, j) + a(j, j),  max over i of delta(t-1, i) + a(i, j) if t is in j's slot)

Sums are float64, and are moved back towards zero when they grow large, so that the comparisons of a long
sequence stay exact to about 1e-10 of its largest score. Lanes never mix: padding, even NaN, harms no result.
"""
cimport numpy as cnp
from cpython.pyport cimport PY_SSIZE_T_MAX
from cython cimport floating
from libc.math cimport INFINITY, ceil, fabs, floor
from libc.stdint cimport int32_t, int64_t

from tchmm._scratch cimport Scratch, new_scratch, note_work, release, take, take_zeros
from tchmm._vector cimport (
    DLANES, dvec, dvec_gather, dvec_gather_floats, dvec_if_greater, dvec_load, dvec_max, dvec_splat, dvec_store_ints,
)

cnp.import_array()

include "_band.pxi"

cdef enum:
    DENSE_TILE = 4 * DLANES


cdef struct Scores:
    # b(t, j) of a lane is values[lane * lane_step + t * frame_step + j * state_step], readable in all DLANES lanes.
    const void* values
    bint is_double
    Py_ssize_t lane_step
    Py_ssize_t frame_step
    Py_ssize_t state_step


cdef struct Trellis:
    dvec* previous
    dvec* current
    const double* matrix  # NULL unless a lone sequence goes through it by `enter_densely`
    double* entries  # from there: each state's best entry, and then each one's source
    int32_t* pointers  # NULL to score without a path
    Py_ssize_t n_pointers
    double[DLANES] best_scores
    Py_ssize_t[DLANES] best_ends


cdef int take_trellis(Trellis* trellis, Py_ssize_t n_states, Scratch* scratch) except -1 nogil:
    trellis.previous = <dvec*>take(scratch, 2 * n_states * sizeof(dvec))
    trellis.current = trellis.previous + n_states
    trellis.entries = <double*>take(scratch, 2 * n_states * sizeof(double))
    trellis.matrix, trellis.pointers, trellis.n_pointers = NULL, NULL, 0
    return 0


cdef int reserve_pointers(Trellis* trellis, Py_ssize_t n_pointers, Scratch* scratch) except -1 nogil:
    if trellis.pointers == NULL or n_pointers > trellis.n_pointers:
        trellis.n_pointers = max(n_pointers, 2 * trellis.n_pointers)
        trellis.pointers = <int32_t*>take(scratch, trellis.n_pointers * sizeof(int32_t))
    return 0


cdef inline dvec load_scores(const floating* values, Py_ssize_t lane_step) noexcept nogil:
    if floating is double:
        return dvec_gather(values, lane_step)
    else:
        return dvec_gather_floats(values, lane_step)


cdef void enter_densely(Trellis* trellis, const State* states, Py_ssize_t n_states, Py_ssize_t bottom,
                        Py_ssize_t top) noexcept nogil:
    """A lone sequence leaves the lanes free, so where transitions are many they hold DENSE_TILE destinations."""
    cdef dvec[4] best, sources
    cdef dvec delta, candidate, source
    cdef Py_ssize_t i, j, lowest, highest
    cdef int v
    while bottom < top:
        bottom = min(bottom, n_states - DENSE_TILE)
        lowest, highest = n_states, 0
        for j in range(bottom, bottom + DENSE_TILE):
            lowest = min(lowest, states[j].arcs[0].source)
            highest = max(highest, states[j].arcs[states[j].n_arcs - 1].source)
        source = dvec_splat(lowest)
        for v in range(4):
            best[v], sources[v] = dvec_splat(-INFINITY), source
        for i in range(lowest, highest + 1):
            delta = dvec_splat((<double*>(trellis.previous + i))[0])
            for v in range(4):
                candidate = delta + dvec_load(trellis.matrix + i * n_states + bottom + v * DLANES)
                sources[v] = dvec_if_greater(candidate, best[v], source, sources[v])
                best[v] = dvec_max(candidate, best[v])
            source += dvec_splat(1.0)
        for v in range(4):
            (<dvec*>(trellis.entries + bottom))[v] = best[v]
            (<dvec*>(trellis.entries + n_states + bottom))[v] = sources[v]
        bottom += DENSE_TILE


cdef inline void step(Trellis* trellis, const State* states, const Band* band, const floating* scores,
                      Py_ssize_t lane_step, Py_ssize_t state_step, Py_ssize_t t, Py_ssize_t bottom, Py_ssize_t top,
                      bint constrained, bint traced) noexcept nogil:
    """One frame of the recursion. The two flags are constants at each call, which gives each case its own loop."""
    cdef const dvec* previous = trellis.previous
    cdef dvec* current = trellis.current
    cdef const BandRow* rows = band.rows
    cdef int32_t* pointers = trellis.pointers
    cdef const State* state
    cdef const Arc* arcs
    cdef dvec entered, held, candidate, source, now = dvec_splat(t), never = dvec_splat(-INFINITY)
    cdef dvec here = dvec_splat(bottom - 1)
    cdef Py_ssize_t j, k, frame_offset = t * band.n_lanes
    for j in range(bottom, top):
        here += dvec_splat(1.0)
        if constrained and (t < rows[j].live.first or t > rows[j].live.last):
            current[j] = never
            continue
        state = states + j
        arcs = state.arcs
        entered = previous[arcs[0].source] + dvec_splat(arcs[0].weight)
        source = dvec_splat(arcs[0].source_number)
        if state.n_arcs > 1:
            if trellis.matrix != NULL:
                entered, source = dvec_splat(trellis.entries[j]), dvec_splat(trellis.entries[band.n_states + j])
            else:
                for k in range(1, state.n_arcs):
                    candidate = previous[arcs[k].source] + dvec_splat(arcs[k].weight)
                    source = dvec_if_greater(candidate, entered, dvec_splat(arcs[k].source_number), source)
                    entered = dvec_max(candidate, entered)
        if constrained:
            entered = dvec_if_greater(
                dvec_max(rows[j].first_entry - now, now - rows[j].last_entry), dvec_splat(0.0), never, entered)
        held = previous[j] + dvec_splat(state.stay)
        current[j] = dvec_max(entered, held) + load_scores(scores + j * state_step, lane_step)
        if traced:
            dvec_store_ints(pointers + rows[j].trace + frame_offset, dvec_if_greater(entered, held, source, here))


cdef void recentre(dvec* deltas, Py_ssize_t bottom, Py_ssize_t top, dvec* offset) noexcept nogil:
    """Move the lanes whose best sum has passed a million back to zero, and keep the difference in `offset`."""
    cdef dvec peak = dvec_splat(-INFINITY), zero = dvec_splat(0.0), size
    cdef Py_ssize_t j
    for j in range(bottom, top):
        peak = dvec_max(deltas[j], peak)
    size = dvec_max(peak, -peak)
    peak = dvec_if_greater(size, dvec_splat(1e6), dvec_if_greater(dvec_splat(INFINITY), size, peak, zero), zero)
    for j in range(bottom, top):
        deltas[j] -= peak
    offset[0] += peak


cdef Py_ssize_t finish_lanes(Trellis* trellis, const State* states, const Band* band, Py_ssize_t t,
                             const dvec* offset) noexcept nogil:
    """Record the results of the lanes whose last frame is t. Returns the next frame at which a lane ends."""
    cdef Py_ssize_t lane, j, next_end = band.n_frames
    cdef double score, best
    for lane in range(band.n_lanes):
        if band.lengths[lane] - 1 > t:
            next_end = min(next_end, band.lengths[lane] - 1)
        elif band.lengths[lane] - 1 == t:
            best, trellis.best_ends[lane] = -INFINITY, 0
            for j in range(band.n_states):
                if states[j].end != -INFINITY:
                    score = (<double*>(trellis.current + j))[lane] + states[j].end
                    if score > best:
                        best, trellis.best_ends[lane] = score, j
            trellis.best_scores[lane] = best + (<const double*>offset)[lane]
    return next_end


cdef inline int sweep_frames(Trellis* trellis, const State* states, const Band* band, const floating* values,
                             Py_ssize_t lane_step, const Scores* scores, bint constrained, bint traced,
                             Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t t, j, bottom = 0, top = 0, next_end, work = 0
    cdef dvec offset = dvec_splat(0.0)
    for j in range(band.n_states):
        work += states[j].n_arcs + 1
        trellis.previous[j] = trellis.current[j] = dvec_splat(-INFINITY)
        if states[j].start != -INFINITY and band.rows[j].live.first == 0:
            trellis.current[j] = dvec_splat(states[j].start) + load_scores(values + j * scores.state_step, lane_step)
    next_end = finish_lanes(trellis, states, band, 0, &offset)
    for t in range(1, band.n_frames):
        trellis.previous, trellis.current = trellis.current, trellis.previous
        advance_states(band, t, &bottom, &top)
        if trellis.matrix != NULL:
            enter_densely(trellis, states, band.n_states, bottom, top)
        step(trellis, states, band, values + t * scores.frame_step, lane_step, scores.state_step, t, bottom, top,
             constrained, traced)
        if t & 15 == 0:
            recentre(trellis.current, bottom, top, &offset)
            note_work(scratch, 16 * work)
        if t == next_end:
            next_end = finish_lanes(trellis, states, band, t, &offset)
    return note_work(scratch, (band.n_frames & 15) * work)


cdef inline int sweep_by_case(Trellis* trellis, const State* states, const Band* band, const floating* values,
                              Py_ssize_t lane_step, const Scores* scores, Scratch* scratch) except -1 nogil:
    if band.constrained and trellis.pointers != NULL:
        return sweep_frames(trellis, states, band, values, lane_step, scores, True, True, scratch)
    if band.constrained:
        return sweep_frames(trellis, states, band, values, lane_step, scores, True, False, scratch)
    if trellis.pointers != NULL:
        return sweep_frames(trellis, states, band, values, lane_step, scores, False, True, scratch)
    return sweep_frames(trellis, states, band, values, lane_step, scores, False, False, scratch)


cdef int sweep(Trellis* trellis, const State* states, const Band* band, const Scores* scores, bint traced,
               Scratch* scratch) except -1 nogil:
    """Run the trellis over a band, and leave each lane's best score and last state in `trellis`."""
    cdef const double* doubles = <const double*>scores.values
    cdef const float* floats = <const float*>scores.values
    if traced:
        reserve_pointers(trellis, band.n_pointers, scratch)
    if scores.is_double and scores.lane_step == 0:
        return sweep_by_case(trellis, states, band, doubles, 0, scores, scratch)
    if scores.is_double:
        return sweep_by_case(trellis, states, band, doubles, scores.lane_step, scores, scratch)
    if scores.lane_step == 1:
        return sweep_by_case(trellis, states, band, floats, 1, scores, scratch)
    return sweep_by_case(trellis, states, band, floats, scores.lane_step, scores, scratch)


cdef inline Py_ssize_t entry_frame(const Trellis* trellis, const Band* band, Py_ssize_t lane, Py_ssize_t t,
                                   Py_ssize_t* state) noexcept nogil:
    """When the best path that is in `state` at frame t entered it. `state` becomes the one it came from."""
    cdef Py_ssize_t j = state[0], at = band.rows[j].trace + t * band.n_lanes + lane
    while t > 0 and trellis.pointers[at] == j:
        t -= 1
        at -= band.n_lanes
    if t > 0:
        state[0] = trellis.pointers[at]
    return t


include "_arrays.pxi"
include "_emissions.pxi"
include "_words.pxi"
