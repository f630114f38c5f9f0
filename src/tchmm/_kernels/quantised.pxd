# Layers of 8-bit weights on 7-bit inputs, with outputs in the lanes, so that a few steps run as well as many.
#
# Four vectors of inputs are packed into one, a byte of each lane from each. The weights are laid out to match.
from libc.stdint cimport int32_t

from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport (
    LANES, ivec, vec, vec_bits, vec_from_ints, vec_load, vec_max, vec_min, vec_splat, vec_store,
)


cdef extern from "bytes.h" nogil:
    enum:
        TILE_VECTORS
        TILE_STEPS
        RUN_WORDS
    ivec ivec_splat(int32_t x)
    ivec ivec_load(const int32_t* p)
    void ivec_store(int32_t* p, ivec x)
    ivec begin_run(ivec sums)
    ivec end_run(ivec sums, ivec run)
    ivec add_byte_products(ivec sums, ivec x, ivec weights)


cdef enum:
    OUTPUT_GROUP = 64  # a layer has a multiple of this many outputs: whole tiles, on any instruction set
    MOST_HIDDEN = 4


cdef struct Outputs:  # a row for each step
    float* values
    const float* residual  # added to the values, unless NULL
    int32_t* hidden  # if `values` is NULL: rectified, and packed as the next layer's inputs


cdef struct Layer:
    const int32_t* weights  # (tiles of outputs, n_words, TILE_VECTORS, LANES)
    const float* scale  # of each output's integer sum
    const float* bias
    Py_ssize_t n_words  # of inputs
    Py_ssize_t n_outputs


cdef inline Outputs as_values(float* values) noexcept nogil:
    return Outputs(values, NULL, NULL)


cdef inline Outputs as_hidden(int32_t* hidden) noexcept nogil:
    return Outputs(NULL, NULL, hidden)


cdef const void* keep(array, Scratch* tables) except NULL
cdef Layer lay_out(layer, n_outputs, n_rows, row_length, double gain, double zero, Scratch* tables) except *


cdef inline ivec packed_levels(const vec* values, float gain, int zero) noexcept nogil:
    """Four vectors as the levels round(gain x) + zero, held within 0 to 127."""
    # Adding 2^23 rounds to a whole number and leaves it in the low bits. The high ones are then 0x4b.
    cdef vec least = vec_splat(8388608.0), level
    cdef ivec packed = ivec_splat(0x4b000000)
    cdef int byte
    for byte in range(4):
        level = values[byte] * vec_splat(gain) + (least + vec_splat(zero))
        packed ^= vec_bits(vec_min(vec_max(level, least), least + vec_splat(127.0))) << (8 * byte)
    return packed


cdef inline void pack_levels(const float* values, Py_ssize_t n_words, float gain, int zero,
                             int32_t* out) noexcept nogil:
    cdef Py_ssize_t group
    for group in range(n_words // LANES):
        ivec_store(out + group * LANES, packed_levels(<const vec*>values + 4 * group, gain, zero))


cdef inline void add_two_words(ivec run[][TILE_VECTORS], const int32_t* weights, const int32_t* inputs,
                               Py_ssize_t input_step, Py_ssize_t first, int n_steps) noexcept nogil:
    cdef ivec[TILE_VECTORS] w
    cdef int i, s, v
    cdef ivec x
    for i in range(2):
        for v in range(TILE_VECTORS):
            w[v] = ivec_load(weights + ((first + i) * TILE_VECTORS + v) * LANES)
        for s in range(n_steps):
            x = ivec_splat(inputs[s * input_step + first + i])
            for v in range(TILE_VECTORS):
                run[s][v] = add_byte_products(run[s][v], x, w[v])


cdef inline void put(const vec* y, Outputs out, Py_ssize_t at) noexcept nogil:
    cdef int v
    if out.values == NULL:
        ivec_store(out.hidden + (at >> 2), packed_levels(y, <float>127 / MOST_HIDDEN, 0))
        return
    for v in range(TILE_VECTORS):
        vec_store(out.values + at + v * LANES,
                  y[v] if out.residual == NULL else y[v] + vec_load(out.residual + at + v * LANES))


cdef inline void layer_tile(const Layer* layer, Py_ssize_t first, const int32_t* inputs, Py_ssize_t input_step,
                            Outputs out, Py_ssize_t t, int n_steps) noexcept nogil:
    """`n_steps` is a constant at each call, so the sums stay in registers."""
    cdef ivec[TILE_STEPS][TILE_VECTORS] sums, run
    cdef const int32_t* weights = layer.weights + first * layer.n_words
    cdef Py_ssize_t number, at
    cdef int s, v
    cdef vec[TILE_VECTORS] y
    inputs += t * input_step
    for s in range(n_steps):
        for v in range(TILE_VECTORS):
            sums[s][v] = ivec_splat(0)
    for number in range(layer.n_words // RUN_WORDS):
        for s in range(n_steps):
            for v in range(TILE_VECTORS):
                run[s][v] = begin_run(sums[s][v])
        # Written out, as GCC would not unroll a loop this large.
        add_two_words(run, weights, inputs, input_step, number * RUN_WORDS, n_steps)
        add_two_words(run, weights, inputs, input_step, number * RUN_WORDS + 2, n_steps)
        add_two_words(run, weights, inputs, input_step, number * RUN_WORDS + 4, n_steps)
        add_two_words(run, weights, inputs, input_step, number * RUN_WORDS + 6, n_steps)
        for s in range(n_steps):
            for v in range(TILE_VECTORS):
                sums[s][v] = end_run(sums[s][v], run[s][v])
    for s in range(n_steps):
        for v in range(TILE_VECTORS):
            at = first + v * LANES
            y[v] = vec_from_ints(sums[s][v]) * vec_load(layer.scale + at) + vec_load(layer.bias + at)
        put(y, out, (t + s) * layer.n_outputs + first)


cdef inline void apply_layer(const Layer* layer, const int32_t* inputs, Py_ssize_t input_step, Py_ssize_t n_steps,
                             Outputs out) noexcept nogil:
    """Step t reads n_words from inputs + t * input_step."""
    cdef Py_ssize_t tile, first, t, n
    for tile in range(layer.n_outputs // (TILE_VECTORS * LANES)):
        first, t = tile * TILE_VECTORS * LANES, 0
        while t < n_steps:
            n = min(n_steps - t, TILE_STEPS)
            if n == 4:
                layer_tile(layer, first, inputs, input_step, out, t, 4)
            elif n == 3:
                layer_tile(layer, first, inputs, input_step, out, t, 3)
            elif n == 2:
                layer_tile(layer, first, inputs, input_step, out, t, 2)
            else:
                layer_tile(layer, first, inputs, input_step, out, t, 1)
            t += n
