"""Memory for the records that `history.pxd` describes: a list of chunks, of which a stream drops the old ones."""
from libc.stdlib cimport free, malloc

from tchmm._kernels.graph cimport Block
from tchmm._kernels.scratch cimport check_memory

cdef enum:
    SMALLEST_CHUNK = 1 << 16
    LARGEST_CHUNK = 1 << 24  # but for one whose size is foreseen
    CACHE_LINE = 64


cdef Py_ssize_t record_bytes(const History* history, const Graph* graph, Py_ssize_t block) noexcept nogil:
    return LANES * sizeof(double) if history.keeps_sums else graph.blocks[block].n_bits * sizeof(lane_flags)


cdef int check_size(const History* history, double n_bytes) except -1 nogil:
    return check_memory(n_bytes, "the posteriors" if history.keeps_sums else "the back-pointers",
                        "narrow the trellis with slots or a beam")


cdef int add_chunk(History* history, Py_ssize_t n_bytes, Py_ssize_t t) except -1 nogil:
    check_size(history, history.n_bytes + n_bytes)
    cdef Chunk* chunk = <Chunk*>malloc(sizeof(Chunk) + n_bytes + CACHE_LINE)  # `follow_lanes` reads past a record
    if chunk == NULL:
        with gil:
            raise MemoryError(f"cannot allocate {n_bytes} bytes")
    chunk[0] = Chunk(NULL, n_bytes, t)
    if history.newest == NULL:
        history.oldest = chunk
    else:
        history.newest.later = chunk
    history.newest, history.unused, history.n_unused = chunk, <char*>(chunk + 1), n_bytes
    history.n_bytes += n_bytes
    return 0


cdef int restart_history(History* history, double expected_bytes) except -1 nogil:
    """Forget everything. What can be foreseen is refused now, or gets one chunk."""
    check_size(history, expected_bytes)
    if history.newest == NULL or history.newest != history.oldest or history.n_bytes < expected_bytes:
        release_history(history)
        return add_chunk(history, <Py_ssize_t>expected_bytes, 0)
    history.unused, history.n_unused = <char*>(history.newest + 1), history.n_bytes
    history.epoch = history.latest = NULL
    return 0


cdef inline char* cut(History* history, Py_ssize_t n_bytes, size_t alignment) noexcept nogil:
    cdef Py_ssize_t skipped = -<size_t>history.unused & (alignment - 1)
    history.unused += skipped + n_bytes
    history.n_unused -= skipped + n_bytes
    return history.unused - n_bytes


cdef int begin_epoch(History* history, const Graph* graph, const Band* band, Py_ssize_t t) except -1 nogil:
    cdef Py_ssize_t n = band.n_active, i, frame_bytes = 0, list_bytes = sizeof(Epoch) + 2 * n * sizeof(int32_t), needed
    cdef Epoch* epoch
    for i in range(n):
        frame_bytes += record_bytes(history, graph, band.active[i])
    needed = list_bytes + frame_bytes + 2 * CACHE_LINE
    if needed > history.n_unused:
        add_chunk(history, max(4 * needed, SMALLEST_CHUNK, min(history.n_bytes // 4, LARGEST_CHUNK)), t)
    epoch = <Epoch*>cut(history, list_bytes, sizeof(double))
    epoch[0] = Epoch(history.latest, t, n, <int32_t*>(epoch + 1), <int32_t*>(epoch + 1) + n, 0,
                     cut(history, 0, CACHE_LINE if history.keeps_sums else sizeof(lane_flags)), 0)
    for i in range(n):
        epoch.blocks[i], epoch.places[i] = band.active[i], epoch.frame_bytes
        epoch.frame_bytes += record_bytes(history, graph, band.active[i])
    history.epoch = history.latest = epoch
    return 0


cdef void drop_oldest(History* history) noexcept nogil:
    cdef Chunk* chunk = history.oldest
    history.oldest = chunk.later
    history.n_bytes -= chunk.n_bytes
    free(chunk)


cdef void forget_before(History* history, Py_ssize_t t) noexcept nogil:
    while history.oldest != history.newest and history.oldest.later.first_frame <= t:
        drop_oldest(history)


cdef void release_history(History* history) noexcept nogil:
    while history.oldest != NULL:
        drop_oldest(history)
    history[0] = new_history(history.keeps_sums)


cdef void write_path(Cursor cursor, const Graph* graph, Py_ssize_t first_frame, int64_t* path) noexcept nogil:
    """The states from `first_frame` up to the cursor's."""
    cdef Py_ssize_t t, last, state
    while cursor.frame > first_frame:
        last, state = cursor.frame, cursor.state
        step_back(&cursor, graph, first_frame)
        for t in range(cursor.frame + 1, last + 1):
            path[t - first_frame] = state
    path[0] = cursor.state


cdef inline void follow_lanes(const Epoch* latest, const Graph* graph, const Cursor* ends, int64_t* paths,
                              Py_ssize_t path_step, int most_bits) noexcept nogil:
    cdef const Block* blocks = graph.blocks
    cdef Epoch epoch = latest[0]
    cdef size_t[LANES] states
    cdef Py_ssize_t t, lane, last = 0, shortest = ends[0].frame
    cdef size_t index, number
    cdef const char* record
    cdef const lane_flags* words
    cdef bint whole = graph.n_blocks == epoch.n_blocks
    cdef int bit
    for lane in range(LANES):
        states[lane], last, shortest = ends[lane].state, max(last, ends[lane].frame), min(shortest, ends[lane].frame)
    for t in range(last, 0, -1):
        while epoch.first_frame > t:
            epoch, whole = epoch.earlier[0], False
        record = epoch.records + (t - epoch.first_frame) * epoch.frame_bytes
        for lane in range(LANES):
            if t <= shortest or t <= ends[lane].frame:
                index = paths[lane * path_step + t] = states[lane] // LANES
                words = <const lane_flags*>(record + (epoch.places[index] if whole else place_of(&epoch, index)))
                number = 0
                for bit in range(most_bits):  # as many for every block, so that no branch depends on the path
                    number |= (words[bit] >> lane & 1) << bit
                states[lane] = blocks[index].bundles[number & ((1 << blocks[index].n_bits) - 1)].source
    for lane in range(LANES):
        if ends[lane].frame >= 0:
            paths[lane * path_step] = states[lane] // LANES


cdef void write_lane_paths(const History* history, const Graph* graph, const Cursor* ends, int64_t* paths,
                           Py_ssize_t path_step) noexcept nogil:
    """`write_path` for a sequence in each lane; an end at frame -1 has none.

    Each step back waits for the one before, so the lanes take turns.
    """
    cdef int most_bits = 0
    while graph.most_entries >> most_bits:
        most_bits += 1
    if most_bits <= 1:
        follow_lanes(history.latest, graph, ends, paths, path_step, 1)
    else:
        follow_lanes(history.latest, graph, ends, paths, path_step, most_bits)
