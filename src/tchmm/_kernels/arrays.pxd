cimport cython
cimport numpy as cnp
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.band cimport Band
from tchmm._kernels.graph cimport Arcs, Graph
from tchmm._kernels.scores cimport Table
from tchmm._kernels.scratch cimport Scratch


cdef struct Given:  # an argument that items share (step 0) or have one each of; NULL if it is None
    const char* values
    Py_ssize_t step


@cython.final
cdef class SparseArcs:
    cdef cnp.ndarray starts, sources, weights
    cdef Arcs arcs


@cython.final
cdef class Problem:
    cdef list owners
    cdef bint batched, is_double, has_slots, has_backward_arcs
    cdef Py_ssize_t n_items, n_frames, n_columns, n_states
    cdef Given scores, matrix, start, end, columns, slots
    cdef SparseArcs sparse
    cdef double beam  # negative for none

    cdef cnp.ndarray measure_scores(self, log_emissions)
    cdef int read_scores(self, cnp.ndarray scores) except -1
    cdef int read_model(self, log_transitions, slots, log_start, log_end, columns, beam) except -1
    cdef Given read(self, value, str name, int type_number, Py_ssize_t width) except *
    cdef int check_scores(self, Py_ssize_t item, Py_ssize_t n_frames) except -1 nogil
    cdef int list_arcs(self, Arcs* arcs, Py_ssize_t item, Scratch* scratch) except -1 nogil
    # Lane k of n_lanes (1 or LANES) gets item + k, or the last item.
    cdef void copy_ends(self, Graph* graph, Py_ssize_t item, Py_ssize_t n_lanes) noexcept nogil
    cdef void copy_slots(self, Band* band, Py_ssize_t item, Py_ssize_t n_lanes) noexcept nogil
    cdef Table table(self, Py_ssize_t item, Py_ssize_t n_lanes, int32_t* places) noexcept nogil


cdef Problem new_problem(bint batched)
cdef Problem read_problem(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, bint batched)
cdef cnp.ndarray as_numbers(value, str name, int type_number)
