"""The scorer that reads an array of float32 or float64."""
from cython cimport floating
from libc.string cimport memcpy

from tchmm._kernels.cells cimport (
    LOOKUP_SIZE, gather, gather_floats, gather_twice, load, look_up, look_up_doubles, store, widen,
)
from tchmm._kernels.vector cimport LANES, vec_load


cdef inline void read(const Table* table, Py_ssize_t t, const floating* row, const int32_t* blocks,
                      Py_ssize_t n_blocks, double* out) noexcept nogil:
    cdef Py_ssize_t i = 0, at, n_whole = table.n_whole, step = table.block_step
    cdef const int32_t* places = table.places
    cdef floating[LOOKUP_SIZE] copy
    if t - table.first_frame < table.n_roomy and table.in_order:
        n_whole += 1
    elif t - table.first_frame < table.n_roomy:
        memcpy(copy, row, sizeof(copy))
        for i in range(n_blocks):
            at = blocks[i] * LANES
            if floating is double:
                store(out + at, look_up_doubles(copy, places + at))
            else:
                store(out + at, look_up(copy, places + at))
        return
    while i < n_blocks and blocks[i] < n_whole:
        if floating is double:
            store(out + blocks[i] * LANES, load(row + blocks[i] * step))
        else:
            store(out + blocks[i] * LANES, widen(vec_load(row + blocks[i] * step)))
        i += 1
    if floating is double:
        while table.side_by_side and i + 1 < n_blocks and blocks[i + 1] == blocks[i] + 1:
            gather_twice(row, places + blocks[i] * LANES, out + blocks[i] * LANES)
            i += 2
    for i in range(i, n_blocks):
        at = blocks[i] * LANES
        if floating is double:
            store(out + at, gather(row, places + at))
        else:
            store(out + at, gather_floats(row, places + at))


cdef inline const char* row_of(const Table* table, Py_ssize_t t) noexcept nogil:
    return table.values + (t - table.first_frame) * table.frame_bytes


cdef int read_doubles(Scorer* table, Py_ssize_t t, const int32_t* blocks, Py_ssize_t n, double* out) except -1 nogil:
    read(<Table*>table, t, <const double*>row_of(<Table*>table, t), blocks, n, out)
    return 0


cdef int read_floats(Scorer* table, Py_ssize_t t, const int32_t* blocks, Py_ssize_t n, double* out) except -1 nogil:
    read(<Table*>table, t, <const float*>row_of(<Table*>table, t), blocks, n, out)
    return 0


cdef void point_at(Table* table, const void* values, bint is_double, Py_ssize_t frame_step,
                   Py_ssize_t first_frame) noexcept nogil:
    """Say where the frames from `first_frame` on lie, `frame_step` values apart."""
    table.values, table.first_frame, table.n_roomy = <const char*>values, first_frame, 0
    table.side_by_side = False
    table.scorer.score, table.frame_bytes = read_floats, frame_step * sizeof(float)
    if is_double:
        table.scorer.score, table.frame_bytes = read_doubles, frame_step * sizeof(double)


cdef void allow_whole_rows(Table* table, Py_ssize_t n_frames, Py_ssize_t n_columns, bint in_order) noexcept nogil:
    """The array has that shape, and all places lie in their frame's row."""
    table.in_order = in_order
    if in_order or n_columns <= LOOKUP_SIZE:
        table.n_roomy = n_frames - 1 - (LOOKUP_SIZE - 1) // n_columns
