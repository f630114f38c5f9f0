# A network of chains of states between nodes: words, and the fillers that stand for no word.
#
# All chains lie end to end in one graph. Before each is a gate, a cell that is handed the score of its source node.
cimport cython
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.graph cimport Graph
from tchmm._kernels.scratch cimport Scratch


cdef enum:  # the first columns of the scores. The last is no score, but tells how clearly the step was heard.
    BACKGROUND
    OTHER_SPEECH


cdef struct Chain:
    int32_t source
    int32_t target
    int32_t word  # -1 for a filler
    int32_t gate
    int32_t last  # cell
    int32_t fewest_steps


@cython.final
cdef class Network:
    cdef Scratch tables
    cdef Graph graph
    cdef Chain* chains
    cdef Py_ssize_t n_chains, n_nodes, n_words, most_states, least_columns
    cdef bint has_slots
    # For each cell:
    cdef int32_t* columns
    cdef double* slot_first
    cdef double* slot_last
    cdef double* live_first
    cdef double* live_last
    # For each node:
    cdef double* ends
    cdef double* patience
    cdef readonly int64_t n_transitions
