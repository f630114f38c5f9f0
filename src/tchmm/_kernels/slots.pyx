"""Slots as shares of a sequence, to slots in frames."""
cimport numpy as cnp
from libc.math cimport ceil, floor

from tchmm._kernels.arrays cimport as_numbers

import numpy as np

cnp.import_array()


cdef void slots_in_frames(const double* fractions, Py_ssize_t n_states, Py_ssize_t n_frames, double alpha,
                          double* firsts, double* lasts, Py_ssize_t step) noexcept nogil:
    """From (n_states, 2) shares, to values `step` apart. The slots leave a path whenever n_frames >= n_states."""
    cdef Py_ssize_t j
    cdef double margin, first, last, spare = max(n_frames - n_states, 0), before = -1, after = n_frames + n_states
    for j in range(n_states):
        margin = alpha * (fractions[2 * j + 1] - fractions[2 * j])
        # The 1e-9 keeps rounding from moving a bound that is a whole frame, such as 0.07 * 100.
        first = floor((fractions[2 * j] - margin) * n_frames + 1e-9)
        last = ceil((fractions[2 * j + 1] + margin) * n_frames - 1e-9)
        before = firsts[j * step] = max(min(first, j + spare) if first > j else j, before + 1)
        lasts[j * step] = min(last, j + spare) if last > j else j
    for j in range(n_states - 1, -1, -1):
        after = min(lasts[j * step], after - 1)
        lasts[j * step] = max(after, firsts[j * step])


def scale_slots(fractions, Py_ssize_t n_frames, double alpha):
    """(N, 2) frames from (N, 2) `fractions`; see `tchmm.scale_slots`."""
    cdef cnp.ndarray shares = as_numbers(fractions, "fractions", cnp.NPY_FLOAT64).reshape(-1, 2)
    cdef cnp.ndarray slots = np.empty_like(shares)
    slots_in_frames(<double*>shares.data, shares.shape[0], n_frames, alpha, <double*>slots.data,
                    <double*>slots.data + 1, 2)
    return slots.astype(np.intp)
