from libc.stdint cimport int64_t

from tchmm._kernels.ctc_chance cimport Chance
from tchmm._kernels.ctc_frames cimport Frames
from tchmm._kernels.ctc_text cimport Piece, Slots, Text
from tchmm._kernels.scratch cimport Scratch


cdef struct Path:
    int64_t* states
    double* costs  # of each frame


cdef struct Doubts:  # where a better path may lie
    Slots slots
    Piece* pieces
    Py_ssize_t n_pieces
    double n_cells  # about


cdef int slots_of_lines(Slots* slots, const Text* text, const int64_t* windows, Py_ssize_t n_frames,
                        Scratch* scratch) except -1 nogil
cdef int find_doubts(Doubts* doubts, const Text* text, const Frames* frames, const Chance* chance, Path path,
                     Slots allowed, Scratch* scratch) except -1 nogil
