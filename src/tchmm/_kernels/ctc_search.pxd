from libc.stdint cimport int64_t

from tchmm._kernels.ctc_frames cimport Frames
from tchmm._kernels.ctc_text cimport Piece, Slots, Text


cdef struct Outcome:
    double score  # -inf without a path
    int64_t log_additions


cdef int search_piece(Outcome* found, const Frames* frames, const Text* text, const float* chance_costs, Piece piece,
                      Slots slots, double beam, int64_t* path) except -1 nogil
