# Vector types and arithmetic for all kernels. Cython takes `vec` for a float, so + - * work lane by lane.
from libc.stdint cimport int32_t


cdef extern from "vector.h" nogil:
    ctypedef float vec
    ctypedef int32_t ivec
    enum:
        LANES

    vec vec_splat(float x)
    vec vec_load(const float* p)
    void vec_store(float* p, vec x)
    vec vec_gather(const float* p, Py_ssize_t step)
    void vec_transpose(const float* p, Py_ssize_t step, vec* out)
    vec vec_max(vec a, vec b)
    vec vec_min(vec a, vec b)
    vec vec_if_greater(vec a, vec b, vec yes, vec no)
    float vec_sum(vec x)
    ivec vec_bits(vec x)
    vec vec_from_bits(ivec bits)
    vec vec_from_ints(ivec x)


cdef inline Py_ssize_t whole_vectors(Py_ssize_t n) noexcept nogil:
    """How many vectors hold n floats."""
    return (n + LANES - 1) // LANES


cdef inline vec vec_exp(vec x) noexcept nogil:
    """e^x for x < 88, to a relative 1e-5. Below -60 it gives e^-60, which keeps products clear of denormals."""
    cdef vec power = vec_max(x, vec_splat(-60.0)) * vec_splat(1.44269504)
    # Adding 1.5 * 2^23 rounds to a whole number and leaves it in the low bits.
    cdef vec rounded = power + vec_splat(12582912.0)
    cdef vec f = power - (rounded - vec_splat(12582912.0))
    cdef vec two_to_f = vec_splat(1.0) + f * (vec_splat(0.69312419) + f * (
        vec_splat(0.24024099) + f * (vec_splat(0.05590648) + f * vec_splat(0.00958288))))
    return two_to_f * vec_from_bits(((vec_bits(rounded) + 127) & 0xff) << 23)


cdef inline vec vec_log(vec x) noexcept nogil:
    """ln x for normal x > 0, to an absolute 2e-5."""
    # x = 2^exponent * (1 + f), with 1 + f between sqrt(1/2) and sqrt(2).
    cdef ivec shifted = vec_bits(x) - 0x3f3504f3
    cdef vec f = vec_from_bits((shifted & 0x7fffff) + 0x3f3504f3) - vec_splat(1.0)
    return vec_from_ints(shifted >> 23) * vec_splat(0.69314718) + f * (vec_splat(0.99991886) + f * (
        vec_splat(-0.49923340) + f * (vec_splat(0.33734555) + f * (
            vec_splat(-0.27350155) + f * vec_splat(0.17513199)))))
