from libc.stdint cimport int32_t, uint8_t

from tchmm._kernels.ctc_frames cimport Frames
from tchmm._kernels.ctc_text cimport Slots, Text
from tchmm._kernels.scratch cimport Scratch


cdef struct Anchors:  # tokens of the text, and their places in the greedy decoding; both ascend
    int32_t* tokens
    int32_t* heard
    Py_ssize_t count
    Py_ssize_t n_covered  # tokens in their runs


cdef int find_anchors(Anchors* anchors, const Frames* frames, const Text* text, double surprise, Slots allowed,
                      Scratch* scratch) except -1 nogil
cdef uint8_t* mark_repeats(const Text* text, double surprise, Scratch* scratch) except NULL nogil
