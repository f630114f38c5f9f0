# Probabilities of any size, for sums over paths.
#
# m * 2^e, with e whole and 1 <= m < 2, is packed into one double as e + (m - 1). Like a logarithm it keeps order,
# cannot underflow, and is scaled by adding whole numbers. Unlike one, it unpacks by a shift of its bits, so a sum
# needs no exp and no log. A packed number is exact to a relative 5e-13, or to 1e-16 of e.
from libc.math cimport INFINITY, M_LN2, floor, log

from tchmm._kernels.cells cimport (
    bits_down_into, bits_up, cells, larger, minus, plus, rounded, smaller, splat, times,
)


cdef struct Power:  # factor * 2^exponent
    cells factor
    cells exponent  # whole


cdef inline cells unpacked(cells packed) noexcept nogil:
    """For values up to 2^1000. NaN and what is below 2^-900 give 2^-900, which keeps clear of denormal numbers."""
    # Between 2048 and 4096 a double's low 52 bits are 11 of whole number and 41 of fraction.
    return bits_up(plus(larger(packed, splat(-900.0)), splat(2048.0 + 1023.0)), 11)


cdef inline cells pack(Power x) noexcept nogil:
    return plus(minus(bits_down_into(x.factor, 11, splat(2048.0)), splat(2048.0 + 1023.0)), x.exponent)


cdef inline Power product(Power a, Power b) noexcept nogil:
    return Power(times(a.factor, b.factor), plus(a.exponent, b.exponent))


cdef inline cells pair(cells f, double constant, double slope) noexcept nogil:
    return plus(splat(constant), times(f, splat(slope)))


cdef inline Power exponential(cells x) noexcept nogil:
    """e^x to a relative 2e-12; the exponent keeps an x of -inf or NaN."""
    cdef cells binary = times(x, splat(1.4426950408889634)), whole = rounded(binary)
    cdef cells f = smaller(larger(minus(binary, whole), splat(-0.5)), splat(0.5)), f2 = times(f, f), series
    series = plus(pair(f, 0.000154037752012021, 1.53096930798641e-05), times(f2, splat(1.31888229494147e-06)))
    series = plus(pair(f, 0.00961812869532227, 0.00133334522557153), times(f2, series))
    series = plus(pair(f, 0.240226506977364, 0.0555041093910087), times(f2, series))
    return Power(plus(pair(f, 1.0, 0.69314718054659), times(f2, series)), whole)


cdef inline double logarithm(double packed) noexcept nogil:
    cdef double whole = floor(packed)
    return whole * M_LN2 + log(1 + (packed - whole)) if packed > -INFINITY else -INFINITY


cdef inline double packed_from_log(double x) noexcept nogil:
    cdef cells packed = pack(exponential(splat(x)))
    return (<double*>&packed)[0]
