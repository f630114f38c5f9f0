# How emission scores reach a search: it names a frame and the blocks that it is about to compute.
from libc.stdint cimport int32_t


cdef struct Scorer:
    # Writes b(t, j) to out[j] for all lanes of those blocks. Each kind of scorer is a struct that starts with this one.
    int (*score)(Scorer* scorer, Py_ssize_t t, const int32_t* blocks, Py_ssize_t n_blocks, double* out) except -1 nogil


cdef struct Table:  # scores that lie in an array
    Scorer scorer
    const char* values  # of frame `first_frame`
    Py_ssize_t first_frame
    Py_ssize_t frame_bytes
    # The first n_whole blocks are runs of values, block_step apart. For the others, `places` lists each state's.
    Py_ssize_t n_whole
    Py_ssize_t block_step
    const int32_t* places
    bint side_by_side  # each block's places follow those of the block before by one
    # Where rows may be read past their end, a last block needs no gather, and a short row is held in registers.
    Py_ssize_t n_roomy  # frames
    bint in_order


cdef void point_at(Table* table, const void* values, bint is_double, Py_ssize_t frame_step,
                   Py_ssize_t first_frame) noexcept nogil
cdef void allow_whole_rows(Table* table, Py_ssize_t n_frames, Py_ssize_t n_columns, bint in_order) noexcept nogil
