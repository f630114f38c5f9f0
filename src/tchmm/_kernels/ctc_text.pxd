# A text as a left-to-right graph.
#
# One list of tokens is CTC's usual chain: blank, token, blank, ..., token, blank.
# Lines have a gap of two states before each, and after the last: a pause, which reads the blank, and then a filler,
# which reads speech that the text lacks. A line that was not spoken is skipped, from gap to gap.
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.graph cimport Graph
from tchmm._kernels.scratch cimport Scratch


cdef struct Text:
    const int64_t* tokens
    Py_ssize_t n_tokens
    const int64_t* line_starts  # in tokens, and the end of the last; no line is empty
    Py_ssize_t n_lines  # 0 for one list of tokens
    double sharpness  # for lines: what turns a cost into a log of odds
    double agreement  # and the share of the tokens that were heard just as written
    # The rest comes from `lay_out`.
    Py_ssize_t n_states
    int32_t* columns  # that each state reads, with a block to spare
    int32_t* states  # of each token
    Py_ssize_t filler_column  # one that no token reads; -1 for one list of tokens


cdef struct Slots:  # the first and last frame at which each state may be entered; NULL for none
    int32_t* first
    int32_t* last


cdef struct Piece:  # of the trellis. Its paths run from corner to corner, but start or end freely where the whole does.
    Py_ssize_t first_state
    Py_ssize_t last_state
    Py_ssize_t first_frame
    Py_ssize_t last_frame
    bint opens
    bint closes


cdef int lay_out(Text* text, Py_ssize_t blank, Py_ssize_t n_columns, Scratch* scratch) except -1 nogil
cdef double odds_of_skip(const Text* text, double n_tokens) noexcept nogil
cdef double cost_of_moves(const Text* text, const int64_t* path, Py_ssize_t n_frames) noexcept nogil
cdef Py_ssize_t frames_needed(const Text* text) noexcept nogil
cdef Py_ssize_t count_arcs(const Text* text) noexcept nogil
cdef int build_text_graph(Graph* graph, const Text* text, Piece piece, Slots slots, Scratch* scratch) except -1 nogil


cdef inline Py_ssize_t pause_before(const Text* text, Py_ssize_t line) noexcept nogil:
    return 2 * text.line_starts[line] + line


cdef inline bint is_doubled(const Text* text, Py_ssize_t token) noexcept nogil:
    """Whether a blank must part this token from the one before."""
    return token > 0 and text.tokens[token] == text.tokens[token - 1]
