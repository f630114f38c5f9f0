"""Sequences to the layout that `features.pxd` describes."""
from cython cimport floating

from tchmm._kernels.linear cimport Inputs, apply_linear
from tchmm._kernels.vector cimport (
    LANES, vec, vec_load, vec_max, vec_min, vec_splat, vec_store, vec_sum, whole_vectors,
)


cdef void lay_out(Features* features, Py_ssize_t n_lanes, Py_ssize_t n_frames, Py_ssize_t n_inputs) noexcept nogil:
    features.n_lanes, features.n_frames = n_lanes, n_frames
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


cdef bint standardise(Features* features, const Standard* standard, const Sequence* group,
                      Py_ssize_t n_lanes) noexcept nogil:
    """Lay out one sequence, or LANES of which the last is the longest. False if any value is not finite."""
    cdef Py_ssize_t lane
    lay_out(features, n_lanes, group[n_lanes - 1].n_frames, standard.n_inputs)
    for lane in range(n_lanes):
        if group[lane].is_double:
            fill_lane(features, lane, <const double*>group[lane].frames, group[lane].n_frames, standard.n_dimensions,
                      standard.centre, standard.scale)
        else:
            fill_lane(features, lane, <const float*>group[lane].frames, group[lane].n_frames, standard.n_dimensions,
                      standard.centre, standard.scale)
    return bound_and_square(features, standard.n_dimensions, standard.n_inputs > standard.n_dimensions)


cdef void score_rows(const Linear* rows, const Features* features, const float* values, Py_ssize_t n_vectors,
                     float* out, Py_ssize_t row_step) noexcept nogil:
    cdef Inputs inputs = Inputs(values, features.vector_step, features.input_step)
    apply_linear(rows, &inputs, n_vectors, out, row_step)
