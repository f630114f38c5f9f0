from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.features cimport Features
from tchmm._kernels.linear cimport Linear
from tchmm._kernels.scores cimport Scorer, Table
from tchmm._kernels.scratch cimport Scratch
from tchmm._viterbi cimport Search


cdef struct Mixtures:
    Scorer scorer
    Linear gaussians  # of the first state; the others' follow
    const Features* features
    const Search* search
    const int32_t* states  # the mixture of each state of the search's graph; -1 for one that only pads
    Table table  # a window of frames
    Py_ssize_t window
    Py_ssize_t row_length
    float* rows
    int32_t* places
    float* terms
    unsigned* unscored  # under a beam: for each block, the lanes that have no scores in this window
    int64_t n_scored  # cells, under a beam


cdef int take_mixtures(Mixtures* mixtures, const Linear* gaussians, const Search* search, Py_ssize_t n_blocks,
                       Py_ssize_t longest, Py_ssize_t longest_group, Scratch* scratch) except -1 nogil
cdef Scorer* open_mixtures(Mixtures* mixtures, const Features* features, const int32_t* states) except NULL nogil
