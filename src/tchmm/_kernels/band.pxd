# Which blocks of cells a frame computes: those that the slots leave live, or that the beam's survivors lead to.
from libc.stdint cimport int32_t, uint64_t

from tchmm._kernels.cells cimport all_lanes, at_most, both, cells, lanes, load
from tchmm._kernels.graph cimport Graph
from tchmm._kernels.scratch cimport Scratch


cdef struct Waiting:
    double frame
    Py_ssize_t block


cdef struct Link:
    int32_t block
    unsigned sources  # the lanes that lead there


cdef struct Band:
    # For each state, in frames, both ends included. The caller fills the slots, and `apply_slots` the rest.
    bint has_slots
    double* slot_first
    double* slot_last
    double* live_first
    double* live_last

    int32_t* active  # ascending
    Py_ssize_t n_active
    int32_t* replaced  # the list before the last change
    Py_ssize_t n_replaced
    uint64_t* marks  # a bit for each block of the list to come
    uint64_t* marked_words  # a bit for each word of `marks`
    Py_ssize_t n_blocks

    double* busy_until  # for each active block
    double next_change
    Waiting* waiting  # a heap
    Py_ssize_t n_waiting

    Py_ssize_t* first_link  # for each block; NULL without a beam
    Link* links


cdef int take_band(Band* band, Py_ssize_t n_blocks, bint has_slots, Scratch* scratch) except -1 nogil
cdef int link_blocks(Band* band, const Graph* graph, Scratch* scratch) except -1 nogil
cdef void apply_slots(Band* band, const Graph* graph, cells n_frames) noexcept nogil
cdef void open_band(Band* band, const Graph* graph) noexcept nogil
cdef double count_frames(const Band* band, Py_ssize_t block, double n_frames) noexcept nogil
cdef bint follow_slots(Band* band, double t) noexcept nogil
cdef bint follow_survivors(Band* band, const double* row, double t) noexcept nogil


cdef inline lanes between(const double* first, const double* last, Py_ssize_t at, cells now) noexcept nogil:
    return both(at_most(load(first + at), now), at_most(now, load(last + at)))


cdef inline lanes live_lanes(const Band* band, Py_ssize_t first_state, cells now) noexcept nogil:
    return between(band.live_first, band.live_last, first_state, now) if band.has_slots else all_lanes()


cdef inline lanes open_lanes(const Band* band, Py_ssize_t first_state, cells now) noexcept nogil:
    return between(band.slot_first, band.slot_last, first_state, now) if band.has_slots else all_lanes()
