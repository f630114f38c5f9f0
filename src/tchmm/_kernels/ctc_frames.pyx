"""One look at all of a CTC model's scores: their faults, each frame's best, and the greedy decoding."""
from libc.math cimport exp, fabs

from tchmm._kernels.scratch cimport note_work, take
from tchmm._kernels.vector cimport vec_max, vec_store, vec_sum, whole_vectors

from tchmm.errors import InputError, NoPathError

cdef double LARGEST_SCORE = 1e100  # no sum of such scores overflows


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


cdef int refuse_frame(const Frames* frames, Py_ssize_t t) except -1 with gil:
    cdef Py_ssize_t column
    for column in range(frames.n_columns):
        if score_at(frames, t, column) != -INFINITY:
            raise InputError(f"log_probs holds NaN, +inf or a value above {LARGEST_SCORE:g} at frame {t}; use -inf for "
                             "what is impossible")
    raise NoPathError(f"no complete path: log_probs is -inf for every token at frame {t}")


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


cdef inline int find_peaks(const Frames* shared, Py_ssize_t value_bytes, Scratch* scratch) except -1 nogil:
    cdef Frames frames = shared[0]  # a copy stays in registers
    cdef Py_ssize_t t, part
    cdef vec below, number, best, fault = vec_splat(2.0 * frames.width)
    cdef double peak
    frames.value_bytes = value_bytes
    for t in range(frames.n_frames):
        peak, best = peak_of(&frames, t), vec_splat(0.0)
        for part in range(frames.n_parts):
            below = scores_less(&frames, t, part, peak)  # NaN also if the peak is infinite
            number = vec_if_greater(vec_splat(1.0), below, vec_load(frames.numbers + part * LANES), fault)
            best = vec_max(vec_if_greater(vec_splat(0.0), below, vec_splat(0.0), number), best)
        frames.peaks[t], frames.best[t] = peak, <int32_t>vec_largest(best)
        if frames.best[t] >= frames.n_columns or peak > LARGEST_SCORE:
            refuse_frame(shared, t)
    return note_work(scratch, frames.n_frames * frames.n_parts)


cdef int survey(Frames* frames, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t t, column, n_heard = 0
    cdef int32_t best, blank = frames.blank, previous = blank
    cdef double ceiling = 0
    frames.n_parts = whole_vectors(frames.n_columns)
    frames.width = frames.n_parts * LANES
    frames.numbers = <float*>take(scratch, frames.width * sizeof(float))
    frames.peaks = <double*>take(scratch, frames.n_frames * sizeof(double))
    frames.best = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t))
    frames.heard = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t))
    frames.heard_at = <int32_t*>take(scratch, frames.n_frames * sizeof(int32_t))
    for column in range(frames.width):
        frames.numbers[column] = column
    if frames.value_bytes == 2:  # a loop for each
        find_peaks(frames, 2, scratch)
    elif frames.value_bytes == 4:
        find_peaks(frames, 4, scratch)
    else:
        find_peaks(frames, 8, scratch)
    for t in range(frames.n_frames):
        best = frames.best[t]
        frames.heard[n_heard], frames.heard_at[n_heard] = best, t
        n_heard += (best != previous) & (best != blank)  # a branch would be mispredicted
        ceiling += frames.peaks[t]
        previous = best
    frames.n_heard, frames.ceiling = n_heard, ceiling
    if are_probabilities(frames):
        with gil:
            raise InputError("log_probs holds plain probabilities; pass their logarithms, numpy.log(...)")
    return 0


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
    for part in range(frames.n_parts):
        total += odds_at(frames, t, part, 1.0)
    return (1 if column == frames.best[t] else exp(-cost_at(frames, t, column))) / vec_sum(total)
