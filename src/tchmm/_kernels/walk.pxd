# A search through a network, a step at a time, with what it keeps of the last steps to tell which words were said.
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.cells cimport lane_flags
from tchmm._kernels.chains cimport Chain, Network
from tchmm._kernels.scratch cimport Scratch
from tchmm._viterbi cimport Search, Words


cdef struct Link:  # the last word on a path
    int64_t stop  # the step after it; 0 for none
    const Chain* chain


cdef struct Walk:
    Search search
    Words cells
    double* nodes  # the score of each, after the last step
    double best  # of all cells
    int64_t n_steps
    # Step t has the row t & mask of each of these. A clip keeps them all, and a stream its last few.
    int64_t mask
    Py_ssize_t n_columns
    const float* scores
    float* peaks  # the best score of any speech
    lane_flags* pointers  # for each block
    double* exits  # for each word, the best path that leaves it after this step
    Link* links  # for each node, before this step


cdef int take_walk(Walk* walk, Network network, int64_t n_kept, Py_ssize_t n_columns, double beam,
                   Scratch* scratch) except -1 nogil
cdef void start_walk(Walk* walk, Network network) noexcept nogil
cdef int take_step(Walk* walk, Network network) except -1 nogil
cdef int64_t trace_word(const Walk* walk, Network network, Link link, int32_t* durations) noexcept nogil


cdef inline const float* scores_at(const Walk* walk, int64_t t) noexcept nogil:
    return walk.scores + (t & walk.mask) * walk.n_columns


cdef inline int64_t oldest_step(const Walk* walk) noexcept nogil:
    return max(walk.n_steps - walk.mask, 0)
