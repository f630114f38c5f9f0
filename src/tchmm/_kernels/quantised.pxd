# Layers of 8-bit weights on 7-bit inputs, with outputs in the lanes, so that a few steps run as well as many.
#
# Four vectors of inputs are packed into one, a byte of each lane from each. The weights are laid out to match.
from libc.stdint cimport int32_t

from tchmm._kernels.vector cimport (
    LANES, ivec, vec, vec_bits, vec_from_ints, vec_load, vec_max, vec_min, vec_splat, vec_store,
)


cdef extern from "bytes.h" nogil:
    enum:
        TILE_VECTORS
        TILE_STEPS
    ivec ivec_splat(int32_t x)
    ivec ivec_load(const int32_t* p)
    void ivec_store(int32_t* p, ivec x)
    ivec add_byte_products(ivec sums, ivec x, ivec weights)


cdef struct Layer:
    const int32_t* weights  # (tiles of outputs, n_words, TILE_VECTORS, LANES)
    const float* scale  # of each output's integer sum
    const float* bias
    Py_ssize_t n_words  # of inputs
    Py_ssize_t n_outputs


cdef inline void pack_levels(const float* values, Py_ssize_t n_words, float gain, float zero,
                             int32_t* out) noexcept nogil:
    """4 n_words values to the levels round(gain x + zero), held within 0 to 127."""
    cdef Py_ssize_t group
    cdef int byte
    cdef ivec packed
    cdef vec level
    for group in range(n_words // LANES):
        packed = ivec_splat(0)
        for byte in range(4):
            level = vec_load(values + (4 * group + byte) * LANES) * vec_splat(gain) + vec_splat(zero)
            # Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
            level = vec_min(vec_max(level, vec_splat(0.0)), vec_splat(127.0)) + vec_splat(12582912.0)
            packed |= (vec_bits(level) & 127) << (8 * byte)
        ivec_store(out + group * LANES, packed)


cdef inline void layer_tile(const Layer* layer, Py_ssize_t first, const int32_t* inputs, Py_ssize_t input_step,
                            const float* residual, float* out, int n_steps) noexcept nogil:
    """`n_steps` is a constant at each call, so the sums stay in registers."""
    cdef ivec[TILE_STEPS][TILE_VECTORS] sums
    cdef ivec[TILE_VECTORS] w
    cdef const int32_t* weights = layer.weights + first * layer.n_words
    cdef Py_ssize_t word, at, width = layer.n_outputs
    cdef int s, v
    cdef ivec x
    cdef vec y
    for s in range(n_steps):
        for v in range(TILE_VECTORS):
            sums[s][v] = ivec_splat(0)
    for word in range(layer.n_words):
        for v in range(TILE_VECTORS):
            w[v] = ivec_load(weights + (word * TILE_VECTORS + v) * LANES)
        for s in range(n_steps):
            x = ivec_splat(inputs[s * input_step + word])
            for v in range(TILE_VECTORS):
                sums[s][v] = add_byte_products(sums[s][v], x, w[v])
    for s in range(n_steps):
        for v in range(TILE_VECTORS):
            at = first + v * LANES
            y = vec_from_ints(sums[s][v]) * vec_load(layer.scale + at) + vec_load(layer.bias + at)
            vec_store(out + s * width + at, y if residual == NULL else y + vec_load(residual + s * width + at))


cdef inline void apply_layer(const Layer* layer, const int32_t* inputs, Py_ssize_t input_step, Py_ssize_t n_steps,
                             const float* residual, float* out) noexcept nogil:
    """Step t reads n_words from inputs + t * input_step, and adds to its row of `residual` unless that is NULL."""
    cdef Py_ssize_t tile, first, t, n, at
    cdef const float* own
    for tile in range(layer.n_outputs // (TILE_VECTORS * LANES)):
        first, t = tile * TILE_VECTORS * LANES, 0
        while t < n_steps:
            n, at = min(n_steps - t, TILE_STEPS), t * layer.n_outputs
            own = residual if residual == NULL else residual + at
            if n == 4:
                layer_tile(layer, first, inputs + t * input_step, input_step, own, out + at, 4)
            elif n == 3:
                layer_tile(layer, first, inputs + t * input_step, input_step, own, out + at, 3)
            elif n == 2:
                layer_tile(layer, first, inputs + t * input_step, input_step, own, out + at, 2)
            else:
                layer_tile(layer, first, inputs + t * input_step, input_step, own, out + at, 1)
            t += n
