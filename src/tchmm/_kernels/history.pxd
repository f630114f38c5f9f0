# What a search keeps of each frame, for the blocks that it computed: back-pointers, or for posteriors the sums.
#
# A back-pointer is the number of the bundle that won. A block keeps one word of lane flags for each bit of it.
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.band cimport Band
from tchmm._kernels.cells cimport lane_flags
from tchmm._kernels.graph cimport Graph, source_of
from tchmm._kernels.vector cimport LANES


cdef struct Epoch:  # frames in a row that computed the same blocks
    Epoch* earlier
    Py_ssize_t first_frame
    Py_ssize_t n_blocks
    int32_t* blocks
    int32_t* places  # of each block's record within a frame's
    Py_ssize_t frame_bytes
    char* records
    double offset  # what its frames' cells lack of their true values


cdef struct Chunk:
    Chunk* later
    Py_ssize_t n_bytes
    Py_ssize_t first_frame


cdef struct History:
    bint keeps_sums
    Epoch* epoch  # the latest; NULL to begin another
    Epoch* latest
    Chunk* oldest
    Chunk* newest
    char* unused
    Py_ssize_t n_unused
    Py_ssize_t n_bytes


cdef struct Cursor:  # a cell on a path
    const Epoch* epoch
    Py_ssize_t frame
    Py_ssize_t state


cdef Py_ssize_t record_bytes(const History* history, const Graph* graph, Py_ssize_t block) noexcept nogil
cdef int restart_history(History* history, double expected_bytes) except -1 nogil
cdef int begin_epoch(History* history, const Graph* graph, const Band* band, Py_ssize_t t) except -1 nogil
cdef void forget_before(History* history, Py_ssize_t t) noexcept nogil
cdef void release_history(History* history) noexcept nogil
cdef void write_path(Cursor cursor, const Graph* graph, Py_ssize_t first_frame, int64_t* path) noexcept nogil
cdef void write_lane_paths(const History* history, const Graph* graph, const Cursor* ends, int64_t* paths,
                           Py_ssize_t path_step) noexcept nogil


cdef inline History new_history(bint keeps_sums) noexcept nogil:
    return History(keeps_sums, NULL, NULL, NULL, NULL, NULL, 0, 0)


cdef inline char* next_record(History* history, const Graph* graph, const Band* band, Py_ssize_t t) except NULL nogil:
    if history.epoch == NULL or history.n_unused < history.epoch.frame_bytes:
        begin_epoch(history, graph, band, t)
    history.unused += history.epoch.frame_bytes
    history.n_unused -= history.epoch.frame_bytes
    return history.unused - history.epoch.frame_bytes


cdef inline Py_ssize_t place_of(const Epoch* epoch, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t low = 0, high = min(block - epoch.blocks[0], epoch.n_blocks - 1), middle
    while epoch.blocks[high] != block and low < high:  # seldom: most lists have no gaps
        middle = (low + high) // 2
        if epoch.blocks[middle] < block:
            low = middle + 1
        else:
            high = middle
    return epoch.places[high]


cdef inline void step_back(Cursor* cursor, const Graph* graph, Py_ssize_t first_frame) noexcept nogil:
    """Follow the path to the last frame that it spent in another state, but no further than `first_frame`."""
    cdef Py_ssize_t block = <size_t>cursor.state // LANES, t = cursor.frame, stop, number
    cdef int lane = <size_t>cursor.state % LANES, n_bits = graph.blocks[block].n_bits, bit
    cdef const Epoch* epoch = cursor.epoch
    cdef const char* record
    while t > first_frame and n_bits:
        while epoch.first_frame > t:
            epoch = epoch.earlier
        record = epoch.records + (t - epoch.first_frame) * epoch.frame_bytes + place_of(epoch, block)
        stop = max(epoch.first_frame - 1, first_frame)
        while t > stop:
            number = (<const lane_flags*>record)[0] >> lane & 1
            for bit in range(1, n_bits):
                number |= ((<const lane_flags*>record)[bit] >> lane & 1) << bit
            t -= 1
            if number:
                cursor[0] = Cursor(epoch, t, source_of(graph, cursor.state, number))
                return
            record -= epoch.frame_bytes
    cursor.epoch, cursor.frame = epoch, first_frame
