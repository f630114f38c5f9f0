# The network's inputs: compressed band powers relative to the clip's loudest moment and to the noise around it.
# Neither the gain nor the amount of silence around a word changes them.

cdef enum:
    INPUTS_A_BAND = 3  # each of a step's two frames above the noise floor, and their mean with the floor left in
    LEVEL_REACH = 2  # frames to either side that the level averages over
    FLOOR_REACH = 60  # frames to either side of the loudest in which the noise floor is measured

cdef float COMPRESSION = 0.15  # a root, in place of the logarithm, plays down the valleys that noise fills
cdef float SILENT = 0.04  # of the level: 93 dB down, where no room is


cdef struct Powers:
    const float* values  # (n_bands, n_frames), rows `stride` apart
    Py_ssize_t n_bands
    Py_ssize_t n_frames
    Py_ssize_t stride


cdef float mean_up_to(const float* values, const float* counted, Py_ssize_t n, float ceiling) noexcept nogil:
    cdef vec total = vec_splat(0.0), count = vec_splat(0.0), weight, x
    cdef Py_ssize_t v
    for v in range(whole_vectors(n)):
        x = vec_load(values + v * LANES)
        weight = vec_if_greater(x, vec_splat(ceiling * <float>1.0001), vec_splat(0.0), vec_load(counted + v * LANES))
        total += weight * x
        count += weight
    return vec_sum(total) / max(vec_sum(count), 1)


cdef float noise_floor(const float* values, const float* counted, Py_ssize_t n) noexcept nogil:
    """The mean of the values below the mean: a low quantile that needs no sorting.

    Repeating that hardly lowers it in noise, but does in a clip trimmed to its speech, which has no floor to remove.
    """
    cdef float floor = mean_up_to(values, counted, n, mean_up_to(values, counted, n, INFINITY))
    return min(floor, <float>1.1 * mean_up_to(values, counted, n, mean_up_to(values, counted, n, floor)))


cdef void contrast(const Powers* powers, float* work, float* out, Py_ssize_t out_stride,
                   float* floors) noexcept nogil:
    """Write n_frames // 2 steps, and each band's noise power.

    `work` holds n_bands + 2 rows of row_length(n_frames) finite floats.
    """
    cdef Py_ssize_t n = powers.n_frames, n_bands = powers.n_bands, stride = row_length(n), band, t, k, v, peak = 0
    cdef float* means = work + n_bands * stride
    cdef float* counted = means + stride
    cdef float* row
    cdef float level = 1e-12, total, floor, scale
    cdef vec x, tiny = vec_splat(1e-30)
    memset(means, 0, 2 * stride * sizeof(float))
    for band in range(n_bands):
        row = <float*>memcpy(work + band * stride, powers.values + band * powers.stride, n * sizeof(float))
        vec_store(row + n, vec_splat(0.0))
        for v in range(whole_vectors(n)):
            x = vec_load(row + v * LANES)
            x = vec_if_greater(x, tiny, vec_exp(vec_splat(COMPRESSION) * vec_log(vec_max(x, tiny))), vec_splat(0.0))
            vec_store(row + v * LANES, x)
            vec_store(means + v * LANES, vec_load(means + v * LANES) + x)
    for t in range(n):
        total = 0
        for k in range(max(t - LEVEL_REACH, 0), t + LEVEL_REACH + 1):
            total += means[k]
        if total > level:
            level, peak = total, t
    level /= 2 * LEVEL_REACH + 1
    cdef Py_ssize_t first = max(peak - FLOOR_REACH, 0), n_near = min(peak + FLOOR_REACH, n) - first
    for t in range(n_near):
        counted[t] = means[first + t] > SILENT * level
    scale = n_bands / level
    for band in range(n_bands):
        row = work + band * stride
        floor = noise_floor(row + first, counted, n_near)
        floors[band] = powf(floor, 1 / COMPRESSION)
        for t in range(n // 2):
            out[band * out_stride + t] = max(row[2 * t] - floor, <float>0) * scale
            out[(n_bands + band) * out_stride + t] = max(row[2 * t + 1] - floor, <float>0) * scale
            out[(2 * n_bands + band) * out_stride + t] = (row[2 * t] + row[2 * t + 1]) * (<float>0.5 * scale)


cdef void measure_levels(const Powers* powers, const float* inputs, Py_ssize_t stride, const float* floors,
                         const float* to_power, float* loudness, float* rise) noexcept nogil:
    """For each step: the mean input above the floor; and the waveform's power over the noise's, compressed, less 1."""
    cdef Py_ssize_t n_steps = powers.n_frames // 2, n_bands = powers.n_bands, band, t
    cdef const float* row
    cdef float noise = 1e-30
    for band in range(n_bands):
        row = powers.values + band * powers.stride
        noise += 2 * to_power[band] * floors[band]
        for t in range(n_steps):
            loudness[t] += (inputs[band * stride + t] + inputs[(n_bands + band) * stride + t]) * (<float>0.5 / n_bands)
        for t in range(n_steps):
            rise[t] += to_power[band] * (row[2 * t] + row[2 * t + 1])
    for t in range(n_steps):
        rise[t] = powf(min(max(rise[t] / noise, <float>1), <float>1e10), COMPRESSION) - 1


def contrast_many(const float[:, ::1] powers not None, const Py_ssize_t[::1] starts not None,
                  const Py_ssize_t[::1] lengths not None):
    """The inputs (3 x bands, frames // 2) of clips that lie in one array at even `starts`; zero between them."""
    cdef Py_ssize_t i, longest = np.max(lengths)
    if starts.shape[0] != lengths.shape[0] or min(np.min(starts), np.min(lengths)) < 0 or (
            np.add(starts, lengths).max() > powers.shape[1]):
        raise ValueError("a clip lies outside the powers")
    cdef float[:, ::1] out = np.zeros((INPUTS_A_BAND * powers.shape[0], powers.shape[1] // 2), np.float32)
    cdef float[:, ::1] work = np.zeros((powers.shape[0] + 3, row_length(max(longest, powers.shape[0]))), np.float32)
    cdef Powers clip
    with nogil:
        for i in range(starts.shape[0]):
            clip = Powers(&powers[0, starts[i]], powers.shape[0], lengths[i], powers.shape[1])
            contrast(&clip, &work[1, 0], &out[0, starts[i] // 2], out.shape[1], &work[0, 0])
    return np.asarray(out)
