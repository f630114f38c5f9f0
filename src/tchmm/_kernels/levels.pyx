"""How often filtered series lie above given levels, in spans of the states of an alignment.

The lanes hold filters, so a frame costs no sum across lanes, and a state may end at any frame.
"""
from libc.stdint cimport int32_t

from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take
from tchmm._kernels.vector cimport (
    LANES, ivec, vec, vec_bits, vec_from_bits, vec_from_ints, vec_if_greater, vec_load, vec_splat, vec_store,
)

import numpy as np

cdef enum:  # constants, so that the weights, levels and counts stay in registers
    TAPS = 8
    FILTERS = 16
    LEVELS = 4


cdef struct Path:
    Py_ssize_t n_states
    const Py_ssize_t* spans  # (n_spans, 2): the first state, and the one after the last
    Py_ssize_t n_spans
    Py_ssize_t* entries  # (n_states + 1,): the frames before each state
    ivec* counts  # (n_states + 1, LEVELS): of those, the frames above each level


cdef void count_above(Path* path, const float* values, Py_ssize_t dilation, const float* filters,
                      const float* levels) noexcept nogil:
    """For one vector of filters. Frame t reads values[t + tap * dilation]."""
    cdef vec[TAPS] weights
    cdef vec[LEVELS] bars
    cdef ivec[LEVELS] counts
    cdef vec response
    cdef Py_ssize_t state, t
    cdef int tap, k
    for tap in range(TAPS):
        weights[tap] = vec_load(filters + tap * FILTERS)
    for k in range(LEVELS):
        bars[k] = vec_load(levels + k * FILTERS)
        counts[k] = vec_bits(vec_splat(0.0))
        path.counts[k] = counts[k]
    for state in range(path.n_states):
        for t in range(path.entries[state], path.entries[state + 1]):
            response = weights[0] * vec_splat(values[t])
            for tap in range(1, TAPS):
                response += weights[tap] * vec_splat(values[t + tap * dilation])
            for k in range(LEVELS):
                counts[k] = vec_bits(
                    vec_if_greater(response, bars[k], vec_from_bits(counts[k] + 1), vec_from_bits(counts[k])))
        for k in range(LEVELS):
            path.counts[(state + 1) * LEVELS + k] = counts[k]


cdef void write_shares(const Path* path, float* out, Py_ssize_t span_step) noexcept nogil:
    cdef Py_ssize_t span, first, stop, k
    cdef vec a_frame
    for span in range(path.n_spans):
        first, stop = path.spans[2 * span], path.spans[2 * span + 1]
        a_frame = vec_splat(1.0 / max(path.entries[stop] - path.entries[first], 1))
        for k in range(LEVELS):
            vec_store(out + span * span_step + k * FILTERS,
                      a_frame * vec_from_ints(path.counts[stop * LEVELS + k] - path.counts[first * LEVELS + k]))


cdef void extend(float* values, const float* frames, Py_ssize_t step, Py_ssize_t n_frames,
                 Py_ssize_t margin) noexcept nogil:
    """Copy one dimension, and repeat its first and last value `margin` times outside it."""
    cdef Py_ssize_t t
    for t in range(n_frames):
        values[t] = frames[t * step]
    for t in range(margin):
        values[-1 - t], values[n_frames + t] = values[0], values[n_frames - 1]


def shares_above(const float[:, ::1] frames not None, const int32_t[:, ::1] durations not None,
                 const Py_ssize_t[:, ::1] spans not None, const float[:, ::1] filters not None,
                 const Py_ssize_t[::1] dilations not None, const float[:, :, :, ::1] levels not None):
    """The share of each span's frames at which each filter's response exceeds each of its levels.

    frames: (frames, D), sequences end to end. durations: (sequences, states), their frames in each state.
    spans: (spans, 2), ranges of states. filters: (8 taps, 16), centred on the frame, their taps a dilation apart.
    levels: (D, dilations, 4, 16). Returns float32 (sequences, spans, D, dilations, 4, 16).
    """
    cdef Py_ssize_t n_dimensions = frames.shape[1], n_dilations = dilations.shape[0], n_states = durations.shape[1]
    lengths, ranges = np.sum(durations, axis=1, dtype=np.int64), np.asarray(spans)
    if np.shape(filters) != (TAPS, FILTERS) or np.shape(levels) != (n_dimensions, n_dilations, LEVELS, FILTERS):
        raise ValueError("the filters or levels have the wrong shape")
    if not (np.min(durations) >= 0 and lengths.min() > 0 and lengths.sum() == frames.shape[0]):
        raise ValueError("the durations do not add up to the frames")
    if not (spans.shape[1] == 2 and 0 <= ranges.min() and ranges.max() <= n_states
            and 0 < np.min(dilations) and np.max(dilations) < 1 << 28):
        raise ValueError("the spans or dilations are out of range")
    shares = np.empty((durations.shape[0], spans.shape[0], *np.shape(levels)), np.float32)
    cdef float[:, :, :, :, :, ::1] out = shares
    cdef Py_ssize_t margin = TAPS // 2 * np.max(dilations), longest = lengths.max()
    cdef Py_ssize_t i, state, dimension, j, vector, first = 0, n_frames
    cdef Scratch scratch = new_scratch()
    cdef Path path = Path(n_states, &spans[0, 0], spans.shape[0], NULL, NULL)
    cdef float* values
    try:
        with nogil:
            values = <float*>take(&scratch, (longest + 2 * margin) * sizeof(float)) + margin
            path.entries = <Py_ssize_t*>take(&scratch, (n_states + 1) * sizeof(Py_ssize_t))
            path.counts = <ivec*>take(&scratch, (n_states + 1) * LEVELS * sizeof(ivec))
            path.entries[0] = 0
            for i in range(durations.shape[0]):
                for state in range(n_states):
                    path.entries[state + 1] = path.entries[state] + durations[i, state]
                n_frames = path.entries[n_states]
                for dimension in range(n_dimensions):
                    extend(values, &frames[first, dimension], n_dimensions, n_frames, margin)
                    for j in range(n_dilations):
                        for vector in range(FILTERS // LANES):
                            count_above(&path, values - (TAPS - 1) * dilations[j] // 2, dilations[j],
                                        &filters[0, vector * LANES], &levels[dimension, j, 0, vector * LANES])
                            write_shares(&path, &out[i, 0, dimension, j, 0, vector * LANES],
                                         n_dimensions * n_dilations * LEVELS * FILTERS)
                        note_work(&scratch, n_frames * FILTERS)
                first += n_frames
    finally:
        release(&scratch)
    return shares
