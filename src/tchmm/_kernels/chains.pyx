"""Tables to the network that `chains.pxd` describes."""
cimport cython

from tchmm._kernels.graph cimport Arcs, build_graph, take_arcs
from tchmm._kernels.scratch cimport release, take, take_zeros
from tchmm._kernels.vector cimport LANES

import numpy as np


cdef double* copy_of(const double[:] values, Scratch* tables) except NULL:
    cdef double* copy = <double*>take(tables, values.shape[0] * sizeof(double))
    cdef Py_ssize_t i
    for i in range(values.shape[0]):
        copy[i] = values[i]
    return copy


@cython.final
cdef class Network:
    """It never changes, so searches on any number of threads may share it. Paths start at node 0.

    arcs: (chains, 4), each one's source, target, word and number of states. Where scores tie, the first wins.
    weights: (chains,), the log weight of entering each.
    columns: (states,), of the scores. A word's state may be held; a filler's lasts one step.
    slots: (states, 2), the fewest and most steps from a chain's entry until it leaves each state; or None.
    ends: (nodes,), the log weight of ending there.
    patience: (nodes,), the most steps after a word for which a path may wait there.
    """

    def __cinit__(self, Py_ssize_t n_words, const Py_ssize_t[:, ::1] arcs not None, const double[:] weights not None,
                  const Py_ssize_t[:] columns not None, const double[:, :] slots, const double[:] ends not None,
                  const double[:] patience not None):
        table, n_nodes, n_states = np.asarray(arcs), ends.shape[0], columns.shape[0]
        if not (arcs.shape[1] == 4 and 0 < arcs.shape[0] == weights.shape[0] and patience.shape[0] == n_nodes
                and (table >= [0, 0, -1, 1]).all() and (table < [n_nodes, n_nodes, n_words, 2**20]).all()
                and table[:, 3].sum() == n_states < 2**30 and 0 <= np.min(columns) <= np.max(columns) < 2**30
                and np.isfinite(weights).all() and n_words < 2**30
                and (slots is None or np.shape(slots) == (n_states, 2) and 1 <= np.min(slots) <= np.max(slots) < 1e9)):
            raise ValueError("the network's tables disagree")
        self.n_chains, self.n_nodes, self.n_words, self.has_slots = arcs.shape[0], n_nodes, n_words, slots is not None
        self.most_states, self.least_columns = table[:, 3].max(), np.max(columns) + 1
        self.ends, self.patience = copy_of(ends, &self.tables), copy_of(patience, &self.tables)
        lay_chains(self, arcs, weights, columns, slots)

    def __dealloc__(self):
        release(&self.tables)


cdef int lay_chains(Network network, const Py_ssize_t[:, ::1] table, const double[:] weights,
                    const Py_ssize_t[:] columns, const double[:, :] slots) except -1:
    cdef Py_ssize_t n_cells = columns.shape[0] + network.n_chains, room = n_cells + LANES, cell = 0, state = 0, c, j
    cdef Scratch* tables = &network.tables
    cdef Chain* chain
    cdef Arcs arcs
    take_arcs(&arcs, n_cells, 2 * n_cells, tables)
    network.chains = <Chain*>take(tables, network.n_chains * sizeof(Chain))
    network.columns = <int32_t*>take_zeros(tables, room)
    network.slot_first = <double*>take_zeros(tables, 8 * room)
    network.slot_last, network.live_first = network.slot_first + room, network.slot_first + 2 * room
    network.live_last = network.slot_first + 3 * room
    for c in range(network.n_chains):
        chain = network.chains + c
        chain[0] = Chain(table[c, 0], table[c, 1], table[c, 2], cell, cell + table[c, 3], 0)
        cell += 1
        arcs.starts[cell] = network.n_transitions
        for j in range(table[c, 3]):
            arcs.sources[network.n_transitions], arcs.weights[network.n_transitions] = cell - 1, 0 if j else weights[c]
            network.n_transitions += 1
            if chain.word >= 0:
                arcs.sources[network.n_transitions], arcs.weights[network.n_transitions] = cell, 0
                network.n_transitions += 1
            network.columns[cell] = columns[state]
            if slots is not None:
                if j:  # a state is entered as the one before is left
                    network.slot_first[cell], network.slot_last[cell] = slots[state - 1, 0], slots[state - 1, 1]
                network.live_last[cell], chain.fewest_steps = slots[state, 1] - 1, <int32_t>slots[state, 0]
            cell, state = cell + 1, state + 1
            arcs.starts[cell] = network.n_transitions
    return build_graph(&network.graph, &arcs, False, tables)
