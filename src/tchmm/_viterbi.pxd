from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.band cimport Band
from tchmm._kernels.cells cimport cells, lane_flags, lanes
from tchmm._kernels.graph cimport Bundle, Graph
from tchmm._kernels.history cimport Cursor, History
from tchmm._kernels.powers cimport Power
from tchmm._kernels.scores cimport Scorer
from tchmm._kernels.scratch cimport Scratch


cdef enum Goal:
    BEST_SCORE
    BEST_PATH
    SUM  # over all paths; cells then hold the packed numbers of `powers.pxd`
    SUMS_KEPT  # the same, with every frame in the history


cdef struct Term:  # of a sum
    cells value
    const Bundle* bundle


cdef struct Search:
    Goal goal
    double beam  # infinite, and `prunes` False, without one
    bint prunes
    bint lanes_apart  # each lane is a sequence of its own
    Scratch* scratch
    const Graph* graph
    Band band
    History history
    Py_ssize_t n_frames  # done so far
    double* latest  # each state's cell at the last of them; NaN if it is not live
    double* spare
    cells offset  # what the cells lack of their true values
    double* additions  # into each state, where slots or a beam decide them
    double* tallies  # the same, by the build that checks the count
    Term* terms
    Py_ssize_t n_terms


cdef struct Words:  # what `step_words` needs beside a search
    const int32_t* columns  # of the scores, for each state
    double* entries  # for each cell, the frame at which its path entered the chain


cdef int take_search(Search* search, Py_ssize_t n_blocks, Py_ssize_t most_entries, Goal goal, bint has_slots,
                     double beam, Scratch* scratch) except -1 nogil
cdef void restart(Search* search, const Graph* graph) noexcept nogil
cdef int start(Search* search, const Graph* graph, cells n_frames) except -1 nogil
cdef int advance(Search* search, Scorer* scorer, Py_ssize_t until) except -1 nogil
cdef double step_words(Search* search, const Words* words, const float* scores, float reference,
                       lane_flags* pointers) noexcept nogil
cdef double finish(const Search* search, Py_ssize_t first, Py_ssize_t step, Py_ssize_t stop,
                   Cursor* cursor) noexcept nogil
cdef int64_t count_additions(const Search* search, Py_ssize_t first, Py_ssize_t step, Py_ssize_t stop) noexcept nogil
cdef Power sum_into(Search* search, Py_ssize_t index, const double* entering, lanes live) noexcept nogil
cdef lanes reached_lanes(const Search* search, Py_ssize_t block) noexcept nogil
cdef void kill(double* row, const int32_t* blocks, Py_ssize_t n_blocks) noexcept nogil
cdef bint recentre(Search* search, const int32_t* blocks, Py_ssize_t n_blocks) noexcept nogil
cdef void note_tally(int64_t additions) noexcept nogil


cdef extern from *:
    """
    #ifndef TCHMM_TALLY /* a build for tests, in which each addition is tallied where it is made */
    #define TCHMM_TALLY 0
    #endif
    """
    bint TALLYING "TCHMM_TALLY"
