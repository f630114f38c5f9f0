"""One step of a search through a network: nodes to gates, the trellis, and chains to nodes.

Scores count against the better of background and other speech, so a path's score is a log likelihood ratio against
saying nothing, and paths that end at different steps compare.
"""
from libc.math cimport INFINITY, NAN
from libc.string cimport memset

from tchmm._kernels.cells cimport largest, splat, store, widen
from tchmm._kernels.chains cimport BACKGROUND, OTHER_SPEECH
from tchmm._kernels.scratch cimport check_memory, note_work, take
from tchmm._kernels.vector cimport LANES, vec, vec_load, vec_max
from tchmm._viterbi cimport BEST_PATH, restart, step_words, take_search


cdef int take_walk(Walk* walk, Network network, int64_t n_kept, Py_ssize_t n_columns, double beam,
                   Scratch* scratch) except -1 nogil:
    """Room for `n_kept` steps. The caller says where the scores are, and the mask, which no filler may outlast."""
    cdef Py_ssize_t n_blocks = network.graph.n_blocks, index
    if n_columns < max(network.least_columns + 1, 2 * LANES, 3) or n_columns % LANES:
        with gil:
            raise ValueError("the scores do not fit the network")
    check_memory(<double>n_kept * (2 * n_blocks + 8 * network.n_words + 16 * network.n_nodes), "the search",
                 "use a stream, or a smaller grammar")
    take_search(&walk.search, n_blocks, 1, BEST_PATH, network.has_slots, beam, scratch)
    band = &walk.search.band
    band.slot_first, band.slot_last = network.slot_first, network.slot_last
    band.live_first, band.live_last, band.n_active = network.live_first, network.live_last, n_blocks
    for index in range(n_blocks):
        band.active[index] = index
    walk.cells = Words(network.columns, <double*>take(scratch, (n_blocks + 1) * LANES * sizeof(double)) + LANES)
    walk.nodes, walk.n_columns = <double*>take(scratch, network.n_nodes * sizeof(double)), n_columns
    walk.peaks = <float*>take(scratch, n_kept * sizeof(float))
    walk.pointers = <lane_flags*>take(scratch, n_kept * n_blocks * sizeof(lane_flags))
    walk.exits = <double*>take(scratch, n_kept * network.n_words * sizeof(double))
    walk.links = <Link*>take(scratch, n_kept * network.n_nodes * sizeof(Link))
    return 0


cdef inline double no_path(const Walk* walk) noexcept nogil:
    """The conventional trellis computes even the cells that no path reaches."""
    return NAN if walk.search.band.has_slots or walk.search.prunes else -INFINITY


cdef void start_walk(Walk* walk, Network network) noexcept nogil:
    cdef Py_ssize_t i
    restart(&walk.search, &network.graph)
    for i in range(network.graph.n_blocks):
        store(walk.search.latest + i * LANES, splat(no_path(walk)))
    memset(walk.cells.entries - LANES, 0, (network.graph.n_blocks + 1) * LANES * sizeof(double))
    for i in range(network.n_nodes):
        walk.nodes[i], walk.links[i] = -INFINITY, Link(0, NULL)
    walk.nodes[0], walk.n_steps, walk.search.n_frames = 0, 0, 1  # the start is the trellis's frame 0


cdef inline float speech_peak(const float* scores, Py_ssize_t n_columns) noexcept nogil:
    cdef vec peak = vec_load(scores + n_columns - 1 - LANES)
    cdef Py_ssize_t v
    for v in range((n_columns - 2) // LANES):
        peak = vec_max(peak, vec_load(scores + OTHER_SPEECH + v * LANES))
    return largest(widen(peak))


cdef inline void leave_chains(Walk* walk, Network network) noexcept nogil:
    """Give each node the best path out of the chains that lead there."""
    cdef int64_t t = walk.n_steps, n_spent
    cdef Link* links = walk.links + ((t + 1) & walk.mask) * network.n_nodes
    cdef double* exits = walk.exits + (t & walk.mask) * network.n_words
    cdef const Chain* chain
    cdef Link link
    cdef double score
    cdef Py_ssize_t i
    for i in range(network.n_nodes):
        walk.nodes[i], links[i] = -INFINITY, Link(0, NULL)
    for i in range(network.n_words):
        exits[i] = -INFINITY
    for i in range(network.n_chains):
        chain = network.chains + i
        score, n_spent = walk.search.latest[chain.last], t + 2 - <int64_t>walk.cells.entries[chain.last]
        if not (score > -INFINITY and chain.fewest_steps <= n_spent):
            continue
        if chain.word >= 0:
            exits[chain.word], link = max(exits[chain.word], score), Link(t + 1, chain)
        else:
            link = walk.links[((t + 1 - n_spent) & walk.mask) * network.n_nodes + chain.source]
        if score > walk.nodes[chain.target] and t + 1 - link.stop <= network.patience[chain.target]:
            walk.nodes[chain.target], links[chain.target] = score, link


cdef int take_step(Walk* walk, Network network) except -1 nogil:
    cdef const float* scores = scores_at(walk, walk.n_steps)
    cdef const Chain* chain
    cdef Py_ssize_t i, row = walk.n_steps & walk.mask
    cdef double score, nothing = no_path(walk)
    for i in range(network.n_chains):
        chain = network.chains + i
        score = walk.nodes[chain.source]
        walk.search.latest[chain.gate] = score if score > -INFINITY else nothing
        walk.cells.entries[chain.gate] = walk.search.n_frames
    walk.peaks[row] = speech_peak(scores, walk.n_columns)
    walk.best = step_words(&walk.search, &walk.cells, scores, max(scores[<int>BACKGROUND], scores[<int>OTHER_SPEECH]),
                           walk.pointers + row * network.graph.n_blocks)
    leave_chains(walk, network)
    if walk.best == -INFINITY:  # a beam has dropped the path that says nothing, and the others have led nowhere
        walk.nodes[0] = 0
    walk.n_steps += 1
    return note_work(walk.search.scratch, 64 + 4 * network.graph.n_states)


cdef int64_t trace_word(const Walk* walk, Network network, Link link, int32_t* durations) noexcept nogil:
    """The steps spent in each of a word's states; and its first step, or -1 if that is no longer kept."""
    cdef int64_t t = link.stop
    cdef size_t cell = link.chain.last, gate = link.chain.gate
    memset(durations, 0, network.most_states * sizeof(int32_t))
    while cell > gate:
        if t <= oldest_step(walk):
            return -1
        t -= 1
        durations[cell - gate - 1] += 1
        cell -= walk.pointers[(t & walk.mask) * network.graph.n_blocks + cell // LANES] >> (cell % LANES) & 1
    return t
