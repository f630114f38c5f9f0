# Transitions, laid out for the lanes.
#
# LANES neighbouring states are a block. A bundle holds at most one transition into each of them, so that one vector
# addition makes them all. A lane without a transition has the weight NaN.
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.cells cimport cells, gather, load, splat
from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport LANES


cdef struct Arcs:
    # The transitions into state j are starts[j] to starts[j + 1], by ascending source; weights are finite.
    Py_ssize_t n_states
    int64_t* starts
    int32_t* sources
    double* weights


cdef enum Sources:  # where the lanes of a block's bundles come from
    NEIGHBOURS  # states side by side: chains, bands, and sequences that share the lanes
    ONE_STATE  # dense matrices
    SCATTERED


cdef struct Bundle:
    const double* weights
    Py_ssize_t source  # the first lane's; if SCATTERED, where `Graph.scattered` lists all of them


cdef struct Block:
    Bundle* bundles  # 0 is the self-loops; 1 to n_entries reach each lane by ascending source
    int32_t n_entries
    Sources sources
    bint has_loops
    int32_t n_bits  # of a bundle's number
    int32_t n_steps  # n_entries in a chain, with or without skips; else 0
    int32_t chain_stop  # the next block whose entries do not come from as far back


cdef struct Graph:
    Py_ssize_t n_states
    Py_ssize_t n_blocks
    Block* blocks
    Bundle* bundles
    Py_ssize_t n_bundles
    Py_ssize_t most_entries
    int32_t* scattered
    int32_t* n_incoming  # for each state
    double* start  # log weights, -inf past the last state
    double* end


cdef int take_arcs(Arcs* arcs, Py_ssize_t n_states, Py_ssize_t n_arcs, Scratch* scratch) except -1 nogil
cdef int reverse_arcs(const Arcs* arcs, Arcs* reverse, Scratch* scratch) except -1 nogil
cdef int spread_arcs(const Arcs* arcs, Arcs* spread, Scratch* scratch) except -1 nogil
cdef int build_graph(Graph* graph, const Arcs* arcs, bint for_sums, Scratch* scratch) except -1 nogil


cdef inline cells fetch(const Graph* graph, Sources sources, const Bundle* bundle, const double* row) noexcept nogil:
    """The values at a bundle's sources. `row` has a value for each state, and a block to spare at either end."""
    if sources == NEIGHBOURS:
        return load(row + bundle.source)
    if sources == ONE_STATE:
        return splat(row[bundle.source])
    return gather(row, graph.scattered + bundle.source)


cdef inline Py_ssize_t source_of(const Graph* graph, Py_ssize_t state, Py_ssize_t number) noexcept nogil:
    """Where the bundle with that number comes from, in a state's lane."""
    cdef const Block* block = graph.blocks + <size_t>state // LANES
    cdef Py_ssize_t source = block.bundles[number].source, lane = <size_t>state % LANES
    if number == 0 or block.sources == NEIGHBOURS:
        return source + lane
    return source if block.sources == ONE_STATE else graph.scattered[source + lane]
