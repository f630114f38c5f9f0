# Back-propagation. "Slopes" are derivatives of the loss; past the last real step they are kept at zero.

cdef double loss_slopes(float* outputs, Py_ssize_t stride, Py_ssize_t n_classes, const int32_t* labels,
                        Py_ssize_t n_steps, float normaliser_weight) noexcept nogil:
    """Replace the head's outputs by their slopes, and return the summed cross-entropy.

    The loss adds normaliser_weight * (log Z)^2 / 2, which drives the softmax's denominator Z to 1. A state's
    output is then its log posterior as it stands, and decoding never has to score the cells outside the band.
    """
    cdef Py_ssize_t v, c, t
    cdef float* column
    cdef float* detector = outputs + n_classes * stride
    cdef vec peak, total, odds, log_z, factor, one = vec_splat(1.0)
    cdef double loss = 0
    for t in range(n_steps):
        loss -= outputs[labels[t] * stride + t]
    for v in range(whole_vectors(n_steps)):
        column, peak, total = outputs + v * LANES, vec_splat(-INFINITY), vec_splat(0.0)
        for c in range(n_classes):
            peak = vec_max(peak, vec_load(column + c * stride))
        for c in range(n_classes):
            odds = vec_exp(vec_max(vec_load(column + c * stride) - peak, vec_splat(-30.0)))
            vec_store(column + c * stride, odds)
            total += odds
        log_z = vec_log(total) + peak
        factor = (one + vec_splat(normaliser_weight) * log_z) / total
        for c in range(n_classes):
            vec_store(column + c * stride, vec_load(column + c * stride) * factor)
        odds = vec_exp(vec_min(vec_max(vec_load(detector + v * LANES), vec_splat(-30.0)), vec_splat(30.0)))
        vec_store(detector + v * LANES, odds / (one + odds))
        for t in range(min(LANES, n_steps - v * LANES)):
            loss += (<float*>&log_z)[t]
    for t in range(n_steps):
        outputs[labels[t] * stride + t] -= 1
        detector[t] -= labels[t] > 0
    for c in range(n_classes + 1):
        vec_store(outputs + c * stride + n_steps, vec_splat(0.0))
    return loss


cdef void gate(const float* slopes, const float* rectified, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t n_steps,
               float* out) noexcept nogil:
    cdef Py_ssize_t row, v, at
    cdef vec zero = vec_splat(0.0)
    for row in range(n_rows):
        for v in range(whole_vectors(n_steps)):
            at = row * stride + v * LANES
            vec_store(out + at, vec_if_greater(vec_load(rectified + at), zero, vec_load(slopes + at), zero))


cdef void parameter_slopes(const Linear* layer, const float* slopes, const float* values, Py_ssize_t dilation,
                           Py_ssize_t stride, Py_ssize_t n_steps, float* out) noexcept nogil:
    """Correlate each output's slopes with each input over time, 4 x 3 pairs at once; the bias follows the weights."""
    cdef Py_ssize_t n_columns = layer.n_taps * layer.n_inputs, n_vectors = whole_vectors(n_steps), row_tile, tile, v
    cdef Py_ssize_t[4] rows
    cdef Py_ssize_t[3] places
    cdef const float* sources[3]
    cdef vec[4][3] sums
    cdef vec[3] x
    cdef vec slope
    cdef int r, c, column
    for row_tile in range((layer.n_rows + 3) // 4):
        for r in range(4):
            rows[r] = min(4 * row_tile + r, layer.n_rows - 1)  # a short last tile repeats a row
            slope = vec_splat(0.0)
            for v in range(n_vectors):
                slope += vec_load(slopes + rows[r] * stride + v * LANES)
            out[layer.n_rows * n_columns + rows[r]] = vec_sum(slope)
        for tile in range((n_columns + 2) // 3):
            for c in range(3):
                column = min(3 * tile + c, n_columns - 1)
                if layer.n_taps == 3:  # one input at its three delays: they share their cache lines
                    sources[c], places[c] = values + tile * stride + c * dilation, c * layer.n_inputs + tile
                else:
                    sources[c], places[c] = values + column * stride, column
                for r in range(4):
                    sums[r][c] = vec_splat(0.0)
            for v in range(n_vectors):
                for c in range(3):
                    x[c] = vec_load(sources[c] + v * LANES)
                for r in range(4):
                    slope = vec_load(slopes + rows[r] * stride + v * LANES)
                    for c in range(3):
                        sums[r][c] += slope * x[c]
            for r in range(4):
                for c in range(3):
                    out[rows[r] * n_columns + places[c]] = vec_sum(sums[r][c])


cdef int input_slopes(const Linear* layer, const float* slopes, Py_ssize_t dilation, Py_ssize_t stride,
                      Py_ssize_t n_inputs_steps, float* out, Scratch* scratch) except -1 nogil:
    """The layer run backwards: its weights transposed and its taps reversed."""
    cdef Py_ssize_t n_taps = layer.n_taps, n_rows = layer.n_rows, n_inputs = layer.n_inputs, row, tap, i
    cdef float* weights = <float*>take(scratch, n_rows * n_taps * n_inputs * sizeof(float))
    cdef Linear backwards = Linear(weights, take_zeros(scratch, n_inputs), n_inputs, n_taps, n_rows, -INFINITY)
    for i in range(n_inputs):
        for tap in range(n_taps):
            column = weights + (i * n_taps + n_taps - 1 - tap) * n_rows
            for row in range(n_rows):
                column[row] = layer.weights[(row * n_taps + tap) * n_inputs + i]
    convolve(&backwards, slopes - (n_taps - 1) * dilation, dilation, stride, n_inputs_steps, out)
    return 0
