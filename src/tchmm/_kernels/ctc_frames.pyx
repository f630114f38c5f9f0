"""One look at all of a CTC model's scores: their faults, each frame's best, and the greedy decoding."""
from libc.math cimport exp, fabs

from tchmm._kernels.scratch cimport note_work, take
from tchmm._kernels.vector cimport vec_max, vec_store, vec_sum, whole_vectors

from tchmm import checks
from tchmm.errors import InputError, NoPathError

cdef double LARGEST_SCORE = checks.LARGEST_SCORE


cdef bint are_probabilities(const Frames* frames) noexcept nogil:
    """Whether every frame looks like a softmax's output, to the precision of 16 bits."""
    cdef Py_ssize_t t, column
    cdef double total
    cdef bint fractional = False
    for t in range(frames.n_frames):
        total = 0
        for column in range(frames.n_columns):
            if score_at(frames, t, column) < 0:
                return False
            total += score_at(frames, t, column)
        if fabs(total - 1) > 5e-3:
            return False
        fractional |= frames.peaks[t] < 1
    return fractional


cdef int refuse_scores(const Frames* frames) except -1 with gil:
    cdef Py_ssize_t t, column
    for t in range(frames.n_frames):
        for column in range(frames.n_columns):
            if not score_at(frames, t, column) <= LARGEST_SCORE:
                raise InputError(f"log_probs holds NaN, +inf or a value above {LARGEST_SCORE:g} at frame {t}; use -inf "
                                 "for what is impossible")
        if frames.peaks[t] == -INFINITY:
            raise NoPathError(f"no complete path: log_probs is -inf for every token at frame {t}")
    raise InputError("log_probs changed while it was read")


cdef inline double peak_of(const Frames* frames, Py_ssize_t t) noexcept nogil:
    cdef Py_ssize_t i
    cdef vec peaks = vec_splat(-INFINITY)
    cdef double peak = -INFINITY
    if frames.value_bytes == 8:
        for i in range(frames.n_columns):
            peak = max(peak, score_at(frames, t, i))
        return peak
    for i in range(frames.n_parts):
        peaks = vec_max(scores_less(frames, t, i, 0), peaks)
    return vec_largest(peaks)


cdef inline bint find_peaks(const Frames* shared, Py_ssize_t value_bytes) noexcept nogil:
    """And their columns, if there is room for those. False if any frame has a fault."""
    cdef Frames frames = shared[0]  # a copy stays in registers
    cdef Py_ssize_t t, part
    cdef vec below, best, zero = vec_splat(0.0), faults = zero
    cdef double peak
    frames.value_bytes = value_bytes
    for t in range(frames.n_frames):
        peak, best = peak_of(&frames, t), zero
        for part in range(frames.n_parts):
            below = scores_less(&frames, t, part, peak)  # NaN also if the peak is infinite
            faults = vec_if_greater(vec_splat(1.0), below, faults, vec_splat(1.0))
            best = vec_max(vec_if_greater(zero, below, zero, vec_load(frames.numbers + part * LANES)), best)
        frames.peaks[t] = peak
        if frames.best != NULL:
            frames.best[t] = <int32_t>vec_largest(best)
        if value_bytes == 8 and peak > LARGEST_SCORE:
            return False
    return vec_largest(faults) == 0


cdef int decode_greedily(Frames* frames, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t t, n_heard = 0
    cdef int32_t best, blank = frames.blank, previous = blank
    cdef double ceiling = 0
    frames.heard = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t))
    frames.heard_at = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t))
    for t in range(frames.n_frames):
        best = frames.best[t]
        frames.heard[n_heard], frames.heard_at[n_heard] = best, t
        n_heard += (best != previous) & (best != blank)  # a branch would be mispredicted
        ceiling += frames.peaks[t]
        previous = best
    frames.n_heard, frames.ceiling = n_heard, ceiling
    return note_work(scratch, frames.n_frames * frames.n_parts)


cdef int survey(Frames* frames, bint decodes, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t column
    frames.n_parts = whole_vectors(frames.n_columns)
    frames.width = frames.n_parts * LANES
    frames.numbers = <float*>take(scratch, frames.width * sizeof(float))
    frames.peaks = <double*>take(scratch, frames.n_frames * sizeof(double))
    frames.best = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t)) if decodes else NULL
    for column in range(frames.width):
        frames.numbers[column] = column
    if not (find_peaks(frames, 2) if frames.value_bytes == 2 else  # a loop for each
            find_peaks(frames, 4) if frames.value_bytes == 4 else find_peaks(frames, 8)):
        refuse_scores(frames)
    if are_probabilities(frames):
        with gil:
            raise InputError("log_probs holds plain probabilities; pass their logarithms, numpy.log(...)")
    return decode_greedily(frames, scratch) if decodes else 0


cdef void copy_rows(const Frames* shared, Py_ssize_t first, Py_ssize_t stop, char* rows,
                    Py_ssize_t step) noexcept nogil:
    """Those frames, `step` values apart, with float16 as float32."""
    cdef Frames frames = shared[0]
    cdef Py_ssize_t t, part
    for t in range(first, stop):
        if frames.value_bytes == 8:
            memcpy(rows + 8 * (t - first) * step, frames.values + 8 * t * frames.n_columns, 8 * frames.n_columns)
        else:
            for part in range(frames.n_parts):
                vec_store(<float*>rows + (t - first) * step + part * LANES, scores_less(&frames, t, part, 0))


cdef double probability(const Frames* frames, Py_ssize_t t, Py_ssize_t column) noexcept nogil:
    """After a softmax over the frame."""
    cdef vec total = vec_splat(0.0)
    cdef Py_ssize_t part
    cdef double cost = cost_at(frames, t, column)
    for part in range(frames.n_parts):
        total += odds_at(frames, t, part, 1.0)
    return (exp(-cost) if cost else 1) / vec_sum(total)
