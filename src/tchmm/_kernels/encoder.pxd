cimport cython
from libc.stdint cimport int32_t

from tchmm._kernels.quantised cimport Layer
from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport LANES


cdef enum:
    BANDS = 40
    FRAMES = 3  # a step
    WORDS = 32  # of a row, four bytes to a word
    WIDTH = 4 * WORDS
    HIDDEN = 256
    DETAILS = 64
    FEATURES = WIDTH + DETAILS
    SOURCES = 3  # of the details
    STEM_TAPS = 3
    BLOCK_TAPS = 5
    MOST_BLOCKS = 16
    PIECE = 40  # steps at a time: a word's clip in one, and all its values in the cache
    SILENT = 2  # steps scored after a recording, so that a word cut short still has room for its states
    LINGER = 2  # steps for which the upper blocks stay awake after speech
    INPUT_WORDS = (BANDS + LANES - 1) & -LANES  # of a step: FRAMES + 1 rows of whole vectors, four bytes to a word
    MOST_NORMALISED = 4


cdef struct Block:
    const float* taps  # (BLOCK_TAPS, WIDTH), oldest first
    Py_ssize_t ahead
    Layer widen
    Layer narrow
    Layer stand_in  # of an upper block: its output at rest, from that of the lower blocks
    bint gives_features  # if not, only the next block reads its output


cdef struct Memory:  # what one step leaves for the next; all zeros at the start
    Py_ssize_t n_steps
    Py_ssize_t awake_until
    float level
    float[INPUT_WORDS] floors
    int32_t[(STEM_TAPS - 1) * INPUT_WORDS] inputs
    float[MOST_BLOCKS][(BLOCK_TAPS - 1) * WIDTH] earlier


cdef struct Work:
    int32_t[PIECE * FEATURES] levels  # ample for any layer's inputs
    float[2][(PIECE + BLOCK_TAPS) * WIDTH] rows  # after the earlier steps, and with room for an odd one's partner
    int32_t[PIECE * (HIDDEN >> 2)] hidden
    float[PIECE * DETAILS] details
    int32_t[PIECE * SOURCES * WORDS] sources
    int32_t[PIECE * WORDS] lower
    bint[PIECE] awake


@cython.final
cdef class Encoder:
    cdef Scratch tables
    cdef Layer stem, detail
    cdef Py_ssize_t[SOURCES] source_blocks, source_delays
    cdef Block[MOST_BLOCKS] blocks
    cdef Py_ssize_t n_blocks, n_lower
    cdef float[WIDTH + 1] waking
    cdef readonly Py_ssize_t look_ahead  # steps

    cdef void wake(self, Memory* memory, const float* rows, Py_ssize_t n, Work* work) noexcept nogil
    cdef float* run_piece(self, Memory* memory, Work* work, Py_ssize_t n) noexcept nogil
    cdef void forget(self, Memory* memory) noexcept nogil
    cdef int run(self, Memory* memory, Work* work, const float* powers, Py_ssize_t stride, Py_ssize_t n_heard,
                 Py_ssize_t n_silent, float* out, Scratch* scratch) except -1 nogil
