# A CTC model's scores, read where they lie, in any width of float.
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, uint16_t
from libc.string cimport memcpy, memset

from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport (
    LANES, ivec, vec, vec_bits, vec_exp, vec_from_bits, vec_if_greater, vec_load, vec_splat,
)


cdef extern from * nogil:
    """
    #include "vector.h"
    PRIMITIVE ivec load_shorts(const uint16_t *p) {
    #if defined(X86) && VECTOR_BYTES == 64
        return (ivec)_mm512_cvtepu16_epi32(_mm256_loadu_si256((const __m256i *)p));
    #elif defined(X86) && VECTOR_BYTES == 32
        return (ivec)_mm256_cvtepu16_epi32(_mm_loadu_si128((const __m128i *)p));
    #else
        ptrdiff_t step = 1;
        return (ivec){EACH_LANE(STRIDED, 0)};
    #endif
    }
    PRIMITIVE float vec_largest(vec x) {
    #if defined(X86) && VECTOR_BYTES == 64
        return _mm512_reduce_max_ps(x);
    #elif defined(X86) && VECTOR_BYTES == 32
        __m128 half = _mm_max_ps(_mm256_castps256_ps128(x), _mm256_extractf128_ps(x, 1));
        half = _mm_max_ps(half, _mm_movehl_ps(half, half));
        return _mm_max_ss(half, _mm_movehdup_ps(half))[0];
    #else
        float most = ((float *)&x)[0];
        for (int lane = 1; lane < LANES; lane++) most = ((float *)&x)[lane] > most ? ((float *)&x)[lane] : most;
        return most;
    #endif
    }
    """
    ivec load_shorts(const uint16_t* p)
    float vec_largest(vec x)


cdef struct Frames:
    const char* values
    Py_ssize_t n_frames
    Py_ssize_t n_columns
    Py_ssize_t value_bytes  # 2, 4 or 8
    Py_ssize_t blank
    # The rest comes from `survey`.
    Py_ssize_t n_parts  # vectors in a frame
    Py_ssize_t width  # and their lanes
    float* numbers  # of the columns, in each lane
    double* peaks  # each frame's best score. A cost is how far a score is below it.
    # These, only if it decodes.
    double ceiling  # the sum of the peaks
    int32_t* best  # the column of each peak
    int32_t* heard  # the greedy decoding: those columns, without repeats and blanks
    int32_t* heard_at  # the frame at which each of them starts
    Py_ssize_t n_heard


cdef int survey(Frames* frames, bint decodes, Scratch* scratch) except -1 nogil
cdef void copy_rows(const Frames* frames, Py_ssize_t first, Py_ssize_t stop, char* rows, Py_ssize_t step) noexcept nogil
cdef double probability(const Frames* frames, Py_ssize_t t, Py_ssize_t column) noexcept nogil


cdef inline vec from_halves(ivec bits) noexcept nogil:
    """float16 to float32 without making a denormal, which is slow: scores just below 0 are float16's denormals."""
    cdef ivec rebased = ((bits & 0x7fff) << 13) + (112 << 23)
    cdef vec size = vec_from_bits(rebased), least_normal = vec_splat(6.103515625e-5)
    size = vec_if_greater(least_normal, size, size + size - least_normal, size)
    size = vec_if_greater(size, vec_splat(65504.0), vec_from_bits(rebased + (112 << 23)), size)
    return vec_from_bits(vec_bits(size) | (bits & 0x8000) * -0x10000)


cdef inline vec scores_less(const Frames* frames, Py_ssize_t t, Py_ssize_t part, double level) noexcept nogil:
    """One vector of a frame's scores, less `level`; -inf past the last column."""
    cdef Py_ssize_t at = t * frames.n_columns + part * LANES, n_left = frames.n_frames * frames.n_columns - at, lane
    cdef const char* place = frames.values + at * frames.value_bytes
    cdef double[LANES] padded
    cdef float[LANES] narrowed
    cdef vec scores
    if n_left < LANES:
        place = <const char*>memcpy(memset(padded, 0, sizeof(padded)), place, n_left * frames.value_bytes)
    if frames.value_bytes == 4:
        scores = vec_load(<const float*>place) - vec_splat(level)
    elif frames.value_bytes == 2:
        scores = from_halves(load_shorts(<const uint16_t*>place)) - vec_splat(level)
    else:
        for lane in range(LANES):
            narrowed[lane] = (<const double*>place)[lane] - level
        scores = vec_load(narrowed)
    if (part + 1) * LANES > frames.n_columns:
        return vec_if_greater(vec_splat(frames.n_columns), vec_load(frames.numbers + part * LANES), scores,
                              vec_splat(-INFINITY))
    return scores


cdef inline double score_at(const Frames* frames, Py_ssize_t t, Py_ssize_t column) noexcept nogil:
    cdef const char* place = frames.values + (t * frames.n_columns + column) * frames.value_bytes
    cdef vec single
    if frames.value_bytes == 2:
        single = from_halves(vec_bits(vec_splat(0.0)) + <int32_t>(<const uint16_t*>place)[0])
        return (<float*>&single)[0]
    return (<const float*>place)[0] if frames.value_bytes == 4 else (<const double*>place)[0]


cdef inline double cost_at(const Frames* frames, Py_ssize_t t, Py_ssize_t column) noexcept nogil:
    return frames.peaks[t] - score_at(frames, t, column)


cdef inline vec odds_at(const Frames* frames, Py_ssize_t t, Py_ssize_t part, float sharpness) noexcept nogil:
    """exp(-sharpness * cost) of one vector of columns."""
    return vec_exp(scores_less(frames, t, part, frames.peaks[t]) * vec_splat(sharpness))
