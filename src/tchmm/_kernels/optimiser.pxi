# One update of a run of parameters, from the summed rows of `gradients`.

cdef float MOMENTUM = 0.9
cdef int NEWTON_SCHULZ_ROUNDS = 3


cdef int check_update(Py_ssize_t n, const float[:, :] gradients, float[::1] momentum) except -1:
    if not gradients.shape[1] == momentum.shape[0] == n > 0:
        raise ValueError("values, gradients and momentum disagree in size")
    return 0


cdef inline float gather_momentum(const float[:, :] gradients, float* momentum, Py_ssize_t i) noexcept nogil:
    cdef float gradient = 1e-9  # or an idle unit's momentum would fade into denormal numbers, which are slow
    cdef Py_ssize_t row
    for row in range(gradients.shape[0]):
        gradient += gradients[row, i]
    momentum[i] = MOMENTUM * momentum[i] + gradient
    return gradient


def adam_step(float[::1] values not None, const float[:, :] gradients not None, float[::1] momentum not None,
              float[::1] power not None, float rate):
    cdef Py_ssize_t i
    cdef float gradient
    check_update(values.shape[0], gradients, momentum)
    check_update(values.shape[0], gradients, power)
    for i in range(values.shape[0]):
        gradient = gather_momentum(gradients, &momentum[0], i)
        power[i] += <float>0.01 * (gradient * gradient - power[i])
        values[i] -= rate * (1 - MOMENTUM) * momentum[i] / (sqrtf(power[i]) + <float>1e-5)


cdef float* orthogonalised(float* x, Py_ssize_t n_rows, Py_ssize_t n_columns, Scratch* scratch) except NULL nogil:
    """Push the singular values, at most 1, towards 1: x <- (a + b G + c G^2) x with G = x x^T, as Muon does."""
    cdef Py_ssize_t stride = row_length(n_columns), i, j
    cdef float* other = take_zeros(scratch, n_rows * stride)
    cdef float* gram = take_zeros(scratch, n_rows * (n_rows + 1) + LANES)
    cdef float* squared = take_zeros(scratch, n_rows * row_length(n_rows))
    cdef Linear by_gram = Linear(gram, take_zeros(scratch, n_rows), n_rows, 1, n_rows, -INFINITY)
    cdef Inputs gram_rows = Inputs(gram, LANES, 0, n_rows)
    for _ in range(NEWTON_SCHULZ_ROUNDS):
        parameter_slopes(&by_gram, x, x, 0, stride, n_columns, gram)  # correlates each row with each
        apply_linear(&by_gram, &gram_rows, whole_vectors(n_rows), squared, row_length(n_rows))
        for i in range(n_rows):
            for j in range(n_rows):
                gram[i * n_rows + j] *= <float>-4.775
                gram[i * n_rows + j] += <float>2.0315 * squared[i * row_length(n_rows) + j]
            gram[i * n_rows + i] += <float>3.4445
        convolve(&by_gram, x, 0, stride, n_columns, other)
        x, other = other, x
    return x


def muon_step(float[::1] values not None, const float[:, :] gradients not None, float[::1] momentum not None,
              Py_ssize_t n_rows, float rate, float decay):
    """Move a matrix along its orthogonalised Nesterov momentum, which learns in far fewer updates than Adam."""
    check_update(values.shape[0], gradients, momentum)
    if n_rows < 1 or values.shape[0] % n_rows:
        raise ValueError("the values do not make a matrix")
    cdef Py_ssize_t n_columns = values.shape[0] // n_rows, stride = row_length(n_columns), i, j, at
    cdef Scratch scratch = new_scratch()
    cdef vec squares = vec_splat(1e-24)
    cdef float scale
    cdef float* x
    try:
        with nogil:
            x = take_zeros(&scratch, n_rows * stride)
            for i in range(n_rows):
                for j in range(n_columns):
                    at = i * n_columns + j
                    x[i * stride + j] = gather_momentum(gradients, &momentum[0], at)
                    x[i * stride + j] += MOMENTUM * momentum[at]
            for i in range(n_rows * stride // LANES):
                squares += vec_load(x + i * LANES) * vec_load(x + i * LANES)
            scale = 1 / sqrtf(vec_sum(squares))
            for i in range(n_rows * stride):
                x[i] *= scale
            x = orthogonalised(x, n_rows, n_columns, &scratch)
            for i in range(n_rows):
                for j in range(n_columns):
                    values[i * n_columns + j] -= rate * (x[i * stride + j] + decay * values[i * n_columns + j])
    finally:
        release(&scratch)
