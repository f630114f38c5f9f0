"""Lists of transitions to the blocks and bundles that `graph.pxd` describes."""
from cpython.pyport cimport PY_SSIZE_T_MAX
from libc.math cimport INFINITY, NAN
from libc.string cimport memcmp, memset

from tchmm._kernels.cells cimport store
from tchmm._kernels.powers cimport Power, exponential
from tchmm._kernels.scratch cimport check_memory, note_work, take
from tchmm._kernels.vector cimport whole_vectors

cdef enum:  # the time of a bundle of each kind
    NEIGHBOURS_COST = 5
    ONE_STATE_COST = 4
    SCATTERED_COST = 6 + LANES


cdef int take_arcs(Arcs* arcs, Py_ssize_t n_states, Py_ssize_t n_arcs, Scratch* scratch) except -1 nogil:
    arcs.n_states = n_states
    arcs.starts = <int64_t*>take(scratch, (n_states + 1) * sizeof(int64_t))
    arcs.sources = <int32_t*>take(scratch, n_arcs * sizeof(int32_t))
    arcs.weights = <double*>take(scratch, n_arcs * sizeof(double))
    arcs.starts[0] = 0
    return 0


cdef int reverse_arcs(const Arcs* arcs, Arcs* reverse, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t n = arcs.n_states, n_arcs = arcs.starts[n], j, k, at
    take_arcs(reverse, n, n_arcs, scratch)
    memset(reverse.starts, 0, (n + 1) * sizeof(int64_t))
    for k in range(n_arcs):
        reverse.starts[arcs.sources[k]] += 1
    for j in range(n):
        reverse.starts[j + 1] += reverse.starts[j]
    for j in range(n - 1, -1, -1):
        for k in range(arcs.starts[j], arcs.starts[j + 1]):
            at = reverse.starts[arcs.sources[k]] = reverse.starts[arcs.sources[k]] - 1
            reverse.sources[at], reverse.weights[at] = j, arcs.weights[k]
    return note_work(scratch, 8 * n_arcs)


cdef int spread_arcs(const Arcs* arcs, Arcs* spread, Scratch* scratch) except -1 nogil:
    """A copy of the graph in each lane: state j becomes the block j."""
    cdef Py_ssize_t j, lane, k, at = 0
    take_arcs(spread, arcs.n_states * LANES, arcs.starts[arcs.n_states] * LANES, scratch)
    for j in range(arcs.n_states):
        for lane in range(LANES):
            for k in range(arcs.starts[j], arcs.starts[j + 1]):
                spread.sources[at], spread.weights[at] = arcs.sources[k] * LANES + lane, arcs.weights[k]
                at += 1
            spread.starts[j * LANES + lane + 1] = at
    return 0


cdef struct Queue:  # the entries into a block that are not yet in a bundle
    const Arcs* arcs
    Py_ssize_t first_state
    Py_ssize_t n_lanes
    int64_t[LANES] heads


cdef inline void open_queue(Queue* queue, const Arcs* arcs, Py_ssize_t block) noexcept nogil:
    cdef Py_ssize_t lane
    queue.arcs, queue.first_state, queue.n_lanes = arcs, block * LANES, min(arcs.n_states - block * LANES, LANES)
    for lane in range(queue.n_lanes):
        queue.heads[lane] = arcs.starts[queue.first_state + lane]


cdef inline Py_ssize_t next_bundle(Queue* queue, Sources sources, double* weights, int32_t* places) noexcept nogil:
    """Take the lowest entries that fit one bundle, and return its source; PY_SSIZE_T_MAX if none is left."""
    cdef const Arcs* arcs = queue.arcs
    cdef Py_ssize_t[LANES] keys
    cdef Py_ssize_t lane, head, stop, lowest = PY_SSIZE_T_MAX
    for lane in range(queue.n_lanes):
        head, stop = queue.heads[lane], arcs.starts[queue.first_state + lane + 1]
        head += head < stop and arcs.sources[head] == queue.first_state + lane  # a self-loop is no entry
        queue.heads[lane], keys[lane] = head, PY_SSIZE_T_MAX
        if head < stop:
            keys[lane] = 0 if sources == SCATTERED else arcs.sources[head] - lane * (sources == NEIGHBOURS)
        lowest = min(lowest, keys[lane])
    for lane in range(queue.n_lanes if lowest != PY_SSIZE_T_MAX else 0):
        if keys[lane] == lowest:
            if weights != NULL:
                weights[lane], places[lane] = arcs.weights[queue.heads[lane]], arcs.sources[queue.heads[lane]]
            queue.heads[lane] += 1
    return lowest


cdef inline Py_ssize_t count_bundles(const Arcs* arcs, Py_ssize_t block, Sources sources,
                                     Py_ssize_t most) noexcept nogil:
    cdef Queue queue
    cdef Py_ssize_t count = 0
    open_queue(&queue, arcs, block)
    while count <= most and next_bundle(&queue, sources, NULL, NULL) != PY_SSIZE_T_MAX:
        count += 1
    return count


cdef void plan_block(Block* block, const Arcs* arcs, Py_ssize_t index) noexcept nogil:
    """Choose the quickest kind of bundle. No kind needs fewer than the most entries into one state."""
    cdef Py_ssize_t j, k, n_entries, fewest = 0, cost, count
    block.has_loops = False
    for j in range(index * LANES, min((index + 1) * LANES, arcs.n_states)):
        n_entries = 0
        for k in range(arcs.starts[j], arcs.starts[j + 1]):
            n_entries += arcs.sources[k] != j
        block.has_loops |= n_entries < arcs.starts[j + 1] - arcs.starts[j]
        fewest = max(fewest, n_entries)
    block.sources, block.n_entries, cost = SCATTERED, fewest, SCATTERED_COST * fewest
    count = count_bundles(arcs, index, NEIGHBOURS, cost // NEIGHBOURS_COST)
    if NEIGHBOURS_COST * count <= cost:
        block.sources, block.n_entries, cost = NEIGHBOURS, count, NEIGHBOURS_COST * count
    if block.sources == SCATTERED or count > fewest:
        count = count_bundles(arcs, index, ONE_STATE, cost // ONE_STATE_COST)
        if ONE_STATE_COST * count < cost:
            block.sources, block.n_entries = ONE_STATE, count
    block.n_steps = block.n_entries * (block.has_loops and block.sources == NEIGHBOURS and block.n_entries <= 2)
    block.n_bits = 0
    while block.n_entries >> block.n_bits:
        block.n_bits += 1


cdef struct Shelves:  # where the next bundle's parts go
    double* weights
    Py_ssize_t n_scattered


cdef void fill_block(Graph* graph, const Arcs* arcs, Py_ssize_t index, bint for_sums, Shelves* free) noexcept nogil:
    cdef Block* block = graph.blocks + index
    cdef Bundle* bundle
    cdef Py_ssize_t j, k, number, row_length = 2 * LANES if for_sums else LANES
    cdef int32_t[LANES] unused
    cdef Power power
    cdef Queue queue
    open_queue(&queue, arcs, index)
    for number in range(block.n_entries + 1):
        bundle = block.bundles + number
        store(free.weights, splat(NAN))
        if number == 0:
            bundle.source = index * LANES
            for j in range(bundle.source, bundle.source + queue.n_lanes):
                graph.n_incoming[j] = arcs.starts[j + 1] - arcs.starts[j]
                for k in range(arcs.starts[j], arcs.starts[j + 1]):
                    if arcs.sources[k] == j:
                        free.weights[j - bundle.source] = arcs.weights[k]
        elif block.sources == SCATTERED:
            bundle.source = free.n_scattered
            free.n_scattered += LANES
            memset(graph.scattered + bundle.source, 0, LANES * sizeof(int32_t))
            next_bundle(&queue, SCATTERED, free.weights, graph.scattered + bundle.source)
        else:
            bundle.source = next_bundle(&queue, block.sources, free.weights, unused)
        if for_sums:
            power = exponential(load(free.weights))
            store(free.weights, power.exponent)
            store(free.weights + LANES, power.factor)
        # Long chains repeat their weights, which then stay in the cache.
        if index and number <= (block - 1).n_entries and not memcmp(
                (block - 1).bundles[number].weights, free.weights, row_length * sizeof(double)):
            bundle.weights = (block - 1).bundles[number].weights
        else:
            bundle.weights = free.weights
            free.weights += row_length


cdef inline bint goes_on(const Block* block, const Block* later) noexcept nogil:
    return block.n_steps == later.n_steps > 0 and (
        later.bundles[1].source - block.bundles[1].source == LANES
        == later.bundles[block.n_steps].source - block.bundles[block.n_steps].source)


cdef int build_graph(Graph* graph, const Arcs* arcs, bint for_sums, Scratch* scratch) except -1 nogil:
    """No path starts or ends until the caller says where. `for_sums`, weights are a `Power`, exponents first."""
    cdef Py_ssize_t n_blocks = whole_vectors(arcs.n_states), index, n_scattered = 0, n_bytes
    cdef Block* block
    cdef Shelves free
    graph.n_states, graph.n_blocks, graph.n_bundles, graph.most_entries = arcs.n_states, n_blocks, 0, 0
    graph.blocks = <Block*>take(scratch, n_blocks * sizeof(Block))
    for index in range(n_blocks):
        block = graph.blocks + index
        plan_block(block, arcs, index)
        graph.n_bundles += block.n_entries + 1
        graph.most_entries = max(graph.most_entries, block.n_entries)
        n_scattered += LANES * block.n_entries * (block.sources == SCATTERED)
        note_work(scratch, 16 * LANES * (block.n_entries + 1))
    n_bytes = (1 + for_sums) * graph.n_bundles * LANES * sizeof(double)
    check_memory(n_bytes, "the transitions", "use fewer")
    free = Shelves(<double*>take(scratch, n_bytes), 0)
    graph.bundles = <Bundle*>take(scratch, graph.n_bundles * sizeof(Bundle))
    graph.scattered = <int32_t*>take(scratch, n_scattered * sizeof(int32_t))
    graph.n_incoming = <int32_t*>take(scratch, arcs.n_states * sizeof(int32_t))
    graph.start = <double*>take(scratch, 2 * n_blocks * LANES * sizeof(double))
    graph.end = graph.start + n_blocks * LANES
    for index in range(n_blocks):
        block = graph.blocks + index
        block.bundles = (block - 1).bundles + (block - 1).n_entries + 1 if index else graph.bundles
        fill_block(graph, arcs, index, for_sums, &free)
        store(graph.start + index * LANES, splat(-INFINITY))
        store(graph.end + index * LANES, splat(-INFINITY))
        note_work(scratch, 16 * LANES * (block.n_entries + 1))
    for index in range(n_blocks - 1, -1, -1):
        block = graph.blocks + index
        block.chain_stop = block[1].chain_stop if index + 1 < n_blocks and goes_on(block, block + 1) else index + 1
    return 0
