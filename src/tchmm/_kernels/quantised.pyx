"""A layer's weights, laid out for `apply_layer`."""
from libc.stdint cimport int8_t, int32_t
from libc.stdlib cimport abs
from libc.string cimport memcpy

from tchmm._kernels.scratch cimport take
from tchmm._kernels.vector cimport whole_vectors

import numpy as np

cdef enum:
    RUN_INPUTS = 2 * RUN_WORDS  # AVX2 sums the products of this many neighbours in 16 bits
    MOST_IN_A_RUN = 32767 // 127  # so their weights of one sign may add up to this


cdef const void* keep(array, Scratch* tables) except NULL:
    cdef bytes content = array.tobytes()
    return memcpy(take(tables, len(content)), <const char*>content, len(content))


cdef int heaviest_run(const int8_t* weights, Py_ssize_t n) noexcept nogil:
    cdef Py_ssize_t run, i
    cdef int sizes, total, most = 0
    for run in range(n // RUN_INPUTS):
        sizes = total = 0
        for i in range(RUN_INPUTS):
            sizes += abs(<int>weights[run * RUN_INPUTS + i])
            total += weights[run * RUN_INPUTS + i]
        most = max(most, (sizes + abs(total)) // 2)
    return most


cdef double lighten(const int8_t* given, Py_ssize_t n, int8_t* out) noexcept nogil:
    """Scale one output's weights down until no input can overflow a run, and return the factor.

    That costs about one bit. Every instruction set pays it, so that all give the same sums.
    """
    cdef Py_ssize_t i
    cdef int heaviest = heaviest_run(given, n), factor = 1 << 16
    memcpy(out, given, n)
    while heaviest > MOST_IN_A_RUN:
        factor = factor * (MOST_IN_A_RUN - 1) // heaviest
        for i in range(n):
            out[i] = (given[i] * factor + (1 << 15)) >> 16
        heaviest = heaviest_run(out, n)
    return factor / 65536.0


cdef Layer lay_out(layer, n_outputs, n_rows, row_length, double gain, double zero, Scratch* tables) except *:
    """For inputs that come as the levels gain x + zero, in rows that are each padded to whole vectors."""
    weights, scale, bias = layer
    if not (weights.dtype == np.int8 and weights.shape == (n_outputs, n_rows * row_length)
            and scale.shape == bias.shape == (n_outputs,) and not n_outputs % OUTPUT_GROUP):
        raise ValueError("a layer's weights do not fit the encoder")
    cdef const int8_t[:, ::1] given = np.ascontiguousarray(weights)
    cdef int8_t[:, ::1] light = np.empty(weights.shape, np.int8)
    factors = [lighten(&given[i, 0], given.shape[1], &light[i, 0]) for i in range(given.shape[0])]
    padded = np.zeros((n_outputs, n_rows, whole_vectors(row_length) * LANES), np.int8)
    padded[:, :, :row_length] = np.reshape(light, (n_outputs, n_rows, row_length))
    n_words = padded[0].size // 4
    tiles = padded.reshape(-1, TILE_VECTORS * LANES, n_words // LANES, 4, LANES).transpose(0, 2, 4, 1, 3)
    words = np.ascontiguousarray(tiles).view("<i4").astype(np.int32)
    scale = scale / np.multiply(factors, gain)
    bias = bias - zero * scale * padded.sum(axis=(1, 2))
    return Layer(<const int32_t*>keep(words, tables), <const float*>keep(scale.astype(np.float32), tables),
                 <const float*>keep(bias.astype(np.float32), tables), n_words, n_outputs)
