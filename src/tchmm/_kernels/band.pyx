"""The list of blocks that a frame computes. Keeping it takes time in proportion to its length, in any graph."""
from libc.math cimport INFINITY
from libc.string cimport memset

from tchmm._kernels.cells cimport (
    above, any_lane, choose, flags_of, larger, largest, lowest_bit, minus, neither_nan, plus, smaller, splat, store,
)
from tchmm._kernels.graph cimport NEIGHBOURS, Block, source_of
from tchmm._kernels.scratch cimport note_work, take, take_zeros
from tchmm._kernels.vector cimport LANES


cdef int take_band(Band* band, Py_ssize_t n_blocks, bint has_slots, Scratch* scratch) except -1 nogil:
    """Room for graphs of up to `n_blocks`."""
    cdef Py_ssize_t n = n_blocks * LANES, n_words = n_blocks // 64 + 1
    band.has_slots, band.first_link = has_slots, NULL
    band.active = <int32_t*>take(scratch, 2 * n_blocks * sizeof(int32_t))
    band.replaced = band.active + n_blocks
    band.marks = <uint64_t*>take_zeros(scratch, 2 * (n_words + n_words // 64 + 1))
    band.marked_words = band.marks + n_words
    if has_slots:
        band.slot_first = <double*>take(scratch, (4 * n + 2 * LANES + n_blocks) * sizeof(double))
        band.slot_last, band.live_first = band.slot_first + n, band.slot_first + 2 * n
        band.live_last = band.live_first + n + LANES  # bundles reach a block past either end
        band.busy_until = band.live_last + n + LANES
        band.waiting = <Waiting*>take(scratch, n_blocks * sizeof(Waiting))
    return 0


cdef void apply_slots(Band* band, const Graph* graph, cells n_frames) noexcept nogil:
    """Find the live cells. Each lane may belong to a sequence of its own length.

    A state is live from its first entry (frame 0 if paths may start there) until the frame before its
    successors' last entry (the last frame if paths may end there).
    """
    cdef Py_ssize_t index, at, number, lane, source
    cdef cells never = splat(-INFINITY), last_frame = minus(n_frames, splat(1.0)), needed
    cdef double* last = band.live_last
    cdef const Block* block
    for at in range(graph.n_states, graph.n_blocks * LANES):
        band.slot_first[at], band.slot_last[at] = INFINITY, -1
    store(last - LANES, never)
    store(last + graph.n_blocks * LANES, never)
    for index in range(graph.n_blocks):
        at = index * LANES
        store(band.slot_last + at, smaller(load(band.slot_last + at), last_frame))
        store(band.live_first + at, choose(above(load(graph.start + at), never), splat(0), load(band.slot_first + at)))
        store(last + at, choose(above(load(graph.end + at), never), last_frame, splat(-1)))
    for index in range(graph.n_blocks):
        block = graph.blocks + index
        for number in range(1, block.n_entries + 1):
            needed = minus(load(band.slot_last + index * LANES), splat(1.0))
            needed = choose(neither_nan(load(block.bundles[number].weights), never), needed, never)
            if block.sources == NEIGHBOURS:
                source = block.bundles[number].source
                store(last + source, larger(needed, load(last + source)))
            else:
                for lane in range(LANES):
                    source = source_of(graph, index * LANES + lane, number)
                    last[source] = max(last[source], (<double*>&needed)[lane])


cdef inline cells last_busy(const Band* band, Py_ssize_t at) noexcept nogil:
    """A state has work from `live_first` until it is neither live nor entered."""
    return larger(load(band.live_last + at), load(band.slot_last + at))


cdef double count_frames(const Band* band, Py_ssize_t block, double n_frames) noexcept nogil:
    """At most how many frames compute a block, without a beam."""
    if not band.has_slots:
        return n_frames
    cdef cells first = load(band.live_first + block * LANES), last = last_busy(band, block * LANES)
    cdef cells each = larger(plus(minus(last, first), splat(1.0)), splat(0.0))
    return min(LANES * largest(each), max(largest(last) + largest(minus(splat(1.0), first)), 0))


cdef inline void mark(Band* band, size_t block) noexcept nogil:
    band.marks[block // 64] |= <uint64_t>1 << (block % 64)
    band.marked_words[block // 4096] |= <uint64_t>1 << (block // 64 % 64)


cdef bint list_marked(Band* band) noexcept nogil:
    """Make the marked blocks the active ones. True if that is a change."""
    cdef Py_ssize_t group, word, n = 0
    cdef uint64_t words, bits
    cdef bint changed = False
    band.active, band.replaced, band.n_replaced = band.replaced, band.active, band.n_active
    for group in range(band.n_blocks // 4096 + 1):
        words, band.marked_words[group] = band.marked_words[group], 0
        while words:
            word = 64 * group + lowest_bit(words)
            words &= words - 1
            bits, band.marks[word] = band.marks[word], 0
            while bits:
                band.active[n] = 64 * word + lowest_bit(bits)
                bits &= bits - 1
                changed |= n >= band.n_replaced or band.active[n] != band.replaced[n]
                n += 1
    band.n_active = n
    return changed or n != band.n_replaced


cdef void push(Band* band, Waiting item) noexcept nogil:
    cdef size_t at = band.n_waiting
    band.n_waiting += 1
    while at and band.waiting[(at - 1) // 2].frame > item.frame:
        band.waiting[at] = band.waiting[(at - 1) // 2]
        at = (at - 1) // 2
    band.waiting[at] = item


cdef Py_ssize_t pop(Band* band) noexcept nogil:
    cdef Waiting* heap = band.waiting
    cdef Py_ssize_t block = heap[0].block, n = band.n_waiting - 1, at = 0, child = 1
    while child < n:
        child += child + 1 < n and heap[child + 1].frame < heap[child].frame
        if heap[child].frame >= heap[n].frame:
            break
        heap[at], at, child = heap[child], child, 2 * child + 1
    heap[at], band.n_waiting = heap[n], n
    return block


cdef void review(Band* band, Py_ssize_t block, double t) noexcept nogil:
    """Mark a block that has work at frame t, or let it wait until it has."""
    cdef cells first = load(band.live_first + block * LANES), last = last_busy(band, block * LANES)
    cdef cells never = splat(-INFINITY)
    cdef double wakes
    band.busy_until[block] = largest(choose(at_most(first, splat(t)), last, never))
    if band.busy_until[block] >= t:
        mark(band, block)
        band.next_change = min(band.next_change, band.busy_until[block] + 1)
    else:
        wakes = -largest(choose(both(above(first, splat(t)), at_most(first, last)), minus(splat(0.0), first), never))
        if wakes < INFINITY:
            push(band, Waiting(wakes, block))


cdef void open_band(Band* band, const Graph* graph) noexcept nogil:
    """Go to frame 0."""
    cdef Py_ssize_t block
    band.n_blocks, band.n_active, band.n_waiting, band.next_change = graph.n_blocks, 0, 0, INFINITY
    if band.has_slots:
        for block in range(graph.n_blocks):
            review(band, block, 0)
        band.next_change = 0
        list_marked(band)
    else:
        band.n_active = graph.n_blocks
        for block in range(graph.n_blocks):
            band.active[block] = block


cdef bint follow_slots(Band* band, double t) noexcept nogil:
    """Go to frame t, once that is `next_change`. True if the list changes."""
    cdef Py_ssize_t i, block
    band.next_change = INFINITY
    for i in range(band.n_active):
        block = band.active[i]
        if band.busy_until[block] < t:
            review(band, block, t)
        else:
            mark(band, block)
            band.next_change = min(band.next_change, band.busy_until[block] + 1)
    while band.n_waiting and band.waiting[0].frame <= t:
        review(band, pop(band), t)
    if band.n_waiting:
        band.next_change = min(band.next_change, band.waiting[0].frame)
    return list_marked(band)


cdef int link_blocks(Band* band, const Graph* graph, Scratch* scratch) except -1 nogil:
    """List the blocks that each block leads to, for a beam to follow. The first round counts them."""
    cdef Py_ssize_t* ends = <Py_ssize_t*>take_zeros(scratch, 2 * (graph.n_blocks + 1))
    cdef int32_t* latest = <int32_t*>take(scratch, graph.n_blocks * sizeof(int32_t))
    cdef Py_ssize_t index, number
    cdef size_t source, origin
    cdef unsigned real
    cdef int filling
    for filling in range(2):
        memset(latest, -1, graph.n_blocks * sizeof(int32_t))
        for index in range(graph.n_blocks):
            for number in range(graph.blocks[index].n_entries + 1):
                real = flags_of(neither_nan(load(graph.blocks[index].bundles[number].weights), splat(0.0)))
                while real:
                    source = source_of(graph, index * LANES + lowest_bit(real), number)
                    origin, real = source // LANES, real & (real - 1)
                    if latest[origin] != index:
                        latest[origin] = index
                        ends[origin] += -1 if filling else 1
                        if filling:
                            band.links[ends[origin]] = Link(index, 0)
                    if filling:
                        band.links[ends[origin]].sources |= 1u << (source % LANES)
            note_work(scratch, 4 * LANES * (graph.blocks[index].n_entries + 1))
        if not filling:
            for index in range(graph.n_blocks):
                ends[index + 1] += ends[index]
            band.links = <Link*>take(scratch, ends[graph.n_blocks] * sizeof(Link))
    band.first_link = ends
    return 0


cdef bint follow_survivors(Band* band, const double* row, double t) noexcept nogil:
    """Go to frame t, from the cells of the frame before that are not NaN. True if the list changes."""
    cdef Py_ssize_t i, k, at
    cdef unsigned alive
    cdef cells now = splat(t)
    for i in range(band.n_active):
        alive = flags_of(neither_nan(load(row + band.active[i] * LANES), now))
        for k in range(band.first_link[band.active[i]], band.first_link[band.active[i] + 1] if alive else 0):
            at = band.links[k].block * LANES
            if band.links[k].sources & alive and (not band.has_slots or any_lane(
                    both(at_most(load(band.live_first + at), now), at_most(now, last_busy(band, at))))):
                mark(band, band.links[k].block)
    return list_marked(band)
