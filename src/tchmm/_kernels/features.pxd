# Standardised features in float32, as the Gaussians read them.
#
# A diagonal Gaussian's log density is linear in (x, x^2). Lanes hold either one frame of LANES sequences, or LANES
# frames of one sequence; a state's live frames are one run of vectors in both.
from tchmm._kernels.linear cimport Linear


cdef struct Sequence:
    const void* frames
    Py_ssize_t n_frames
    Py_ssize_t index
    bint is_double


cdef struct Standard:  # z = (x - centre) * scale
    const double* centre
    const double* scale
    Py_ssize_t n_dimensions
    Py_ssize_t n_inputs  # twice as many if the squares follow


cdef struct Features:
    # Input i of a lane at frame t is values[t * frame_step + i * input_step + lane].
    float* values
    Py_ssize_t n_lanes  # LANES or 1
    Py_ssize_t n_frames  # of the longest sequence
    Py_ssize_t frame_step
    Py_ssize_t input_step
    Py_ssize_t vector_step
    Py_ssize_t n_vectors  # one more than the frames fill, as a run may start at any frame


cdef bint standardise(Features* features, const Standard* standard, const Sequence* group,
                      Py_ssize_t n_lanes) noexcept nogil
cdef void score_rows(const Linear* rows, const Features* features, const float* values, Py_ssize_t n_vectors,
                     float* out, Py_ssize_t row_step) noexcept nogil
