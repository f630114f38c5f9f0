# weights @ inputs + bias, with frames in the lanes: the inner loop of every emission.
# float32 throughout. A lane's sum is taken in one order whatever the tile, so it does not depend on its batch.
from tchmm._kernels.vector cimport LANES, vec, vec_load, vec_splat, vec_store


cdef struct Linear:
    const float* weights  # (n_rows, n_inputs)
    const float* bias  # (n_rows,)
    Py_ssize_t n_rows
    Py_ssize_t n_inputs


cdef struct Inputs:
    # Input i in vector v starts at values[v * vector_step + i * input_step].
    const float* values
    Py_ssize_t vector_step
    Py_ssize_t input_step


cdef inline void linear_tile(const Linear* layer, const Inputs* inputs, Py_ssize_t row, Py_ssize_t vector,
                             float* out, Py_ssize_t row_step, int n_rows, int n_vectors) noexcept nogil:
    """n_rows x n_vectors sums. Both sizes are constants at each call, so the sums stay in registers."""
    cdef vec[4][6] sums
    cdef vec[6] x
    cdef vec weight
    cdef Py_ssize_t row_length = layer.n_inputs, _
    cdef const float* weights = layer.weights + row * row_length
    cdef const float* values = inputs.values + vector * inputs.vector_step
    cdef int r, v
    for r in range(n_rows):
        for v in range(n_vectors):
            sums[r][v] = vec_splat(layer.bias[row + r])
    for _ in range(layer.n_inputs):
        for v in range(n_vectors):
            x[v] = vec_load(values + v * inputs.vector_step)
        for r in range(n_rows):
            weight = vec_splat(weights[r * row_length])
            for v in range(n_vectors):
                sums[r][v] += weight * x[v]
        values += inputs.input_step
        weights += 1
    for r in range(n_rows):
        for v in range(n_vectors):
            vec_store(out + (row + r) * row_step + (vector + v) * LANES, sums[r][v])


cdef inline void linear_columns(const Linear* layer, const Inputs* inputs, Py_ssize_t vector,
                                float* out, Py_ssize_t row_step, int n_vectors) noexcept nogil:
    cdef Py_ssize_t row = 0
    while row + 4 <= layer.n_rows:
        linear_tile(layer, inputs, row, vector, out, row_step, 4, n_vectors)
        row += 4
    if row + 2 <= layer.n_rows:
        linear_tile(layer, inputs, row, vector, out, row_step, 2, n_vectors)
        row += 2
    if row < layer.n_rows:
        linear_tile(layer, inputs, row, vector, out, row_step, 1, n_vectors)


cdef inline void apply_linear(const Linear* layer, const Inputs* inputs, Py_ssize_t n_vectors,
                              float* out, Py_ssize_t row_step) noexcept nogil:
    """Write each row's n_vectors outputs to out + row * row_step."""
    cdef Py_ssize_t vector = 0, left
    while vector < n_vectors:
        left = n_vectors - vector
        if left >= 6 and layer.n_rows == 1:
            linear_tile(layer, inputs, 0, vector, out, row_step, 1, 6)
            vector += 6
        elif left >= 3 and left != 4:  # 2 + 2 keeps the multipliers busier than 3 + 1
            linear_columns(layer, inputs, vector, out, row_step, 3)
            vector += 3
        elif left >= 2:
            linear_columns(layer, inputs, vector, out, row_step, 2)
            vector += 2
        else:
            linear_columns(layer, inputs, vector, out, row_step, 1)
            vector += 1
