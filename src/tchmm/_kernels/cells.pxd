# Arithmetic on a block of LANES trellis cells, in float64. Everything works lane by lane.
from libc.stdint cimport int32_t, uint16_t, uint64_t

from tchmm._kernels.vector cimport vec


cdef extern from "cells.h" nogil:
    ctypedef struct cells:
        void* part  # not its real type: Cython need only know that Python cannot have it
    ctypedef struct lanes:  # a truth value a lane
        void* part
    ctypedef uint16_t lane_flags  # the same, as bits

    cells splat(double x)
    cells splat_bits(uint64_t x)
    cells load(const double* p)
    cells widen(vec x)
    cells gather(const double* p, const int32_t* places)
    cells gather_floats(const float* p, const int32_t* places)
    void gather_twice(const double* p, const int32_t* places, double* out)
    enum:
        LOOKUP_SIZE
    cells look_up(const float* p, const int32_t* places)
    cells look_up_doubles(const double* p, const int32_t* places)
    void store(double* p, cells a)

    cells plus(cells a, cells b)
    cells minus(cells a, cells b)
    cells times(cells a, cells b)
    cells larger(cells a, cells b)  # b where a is NaN; b must not be
    cells smaller(cells a, cells b)  # the same
    double largest(cells a)  # of lanes without NaN
    double total_of(cells a)
    cells choose(lanes m, cells yes, cells no)
    cells counted(cells a, lanes m)  # a + 1 where m
    cells bits_up(cells a, int n)
    cells bits_down_into(cells a, int n, cells b)

    lanes above(cells a, cells b)
    lanes at_most(cells a, cells b)
    lanes neither_nan(cells a, cells b)
    lanes both(lanes a, lanes b)
    lanes with_bit(cells a, int n)  # only for `flags_of`
    unsigned flags_of(lanes m)
    bint any_lane(lanes m)
    int lowest_bit "LOWEST_BIT"(uint64_t x)


cdef inline lanes all_lanes() noexcept nogil:
    return at_most(splat(0.0), splat(0.0))


cdef inline cells rounded(cells x) noexcept nogil:
    """To whole numbers: beside 1.5 * 2^52 there is no room for a fraction."""
    return minus(plus(x, splat(6755399441055744.0)), splat(6755399441055744.0))
