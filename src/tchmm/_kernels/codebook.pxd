from libc.stdint cimport int32_t

from tchmm._kernels.features cimport Features
from tchmm._kernels.linear cimport Linear
from tchmm._kernels.scores cimport Scorer
from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport vec


cdef struct Shortlist:
    # The best codewords at position p = t * n_lanes + lane: entry k is at p + k * step.
    int32_t* codewords
    float* densities  # relative to the peak
    float* peaks
    Py_ssize_t size
    Py_ssize_t step


cdef struct Codebook:
    Scorer scorer
    Linear gaussians
    const float* weights  # (codewords, n_columns), a column for each state of the search's graph
    Py_ssize_t n_columns
    Shortlist shortlist
    Py_ssize_t n_lanes
    Py_ssize_t lane  # the sequence that is being searched
    float* terms
    vec* ranked


cdef int take_codebook(Codebook* codebook, const Linear* gaussians, const float* weights, Py_ssize_t n_columns,
                       Py_ssize_t n_best, Py_ssize_t n_vectors, Scratch* scratch) except -1 nogil
cdef int shortlist_codewords(Codebook* codebook, const Features* features, Scratch* scratch) except -1 nogil
