from tchmm._kernels.ctc_frames cimport Frames
from tchmm._kernels.ctc_text cimport Text
from tchmm._kernels.scratch cimport Scratch


cdef struct Chance:
    float* shares  # how much of the text each column makes up; 1 for the blank
    double surprise  # -log of the chance that two of its tokens are the same
    double sharpness  # beta. A cost times this is a log of odds.
    float* costs  # of each frame; NULL until `price_frames`


cdef int count_tokens(Chance* chance, const Frames* frames, const Text* text, Scratch* scratch) except -1 nogil
cdef int choose_sharpness(Chance* chance, const Frames* frames, Scratch* scratch) except -1 nogil
cdef int price_frames(Chance* chance, const Frames* frames, Scratch* scratch) except -1 nogil
