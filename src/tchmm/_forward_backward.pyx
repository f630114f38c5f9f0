"""The expectation step of Baum-Welch for one left-to-right word, in float64.

The forward pass runs in the log domain and keeps what share of each cell's probability came by each transition.
The backward pass then hands the occupancy down those shares: it needs no exponentials and cannot underflow.
"""
from libc.math cimport INFINITY, expf, logf

import numpy as np

cdef double NEGLIGIBLE = -16.0  # a share below e^-16 is lost in float32 rounding


cdef double forward(const float* scores, Py_ssize_t state_step, const double[:, ::1] transitions, Py_ssize_t n_frames,
                    float* shares, double* alpha) noexcept nogil:
    cdef Py_ssize_t n_states = transitions.shape[0], t, j, k
    cdef double[3] terms
    cdef double peak
    cdef float total
    cdef float* share
    for j in range(n_states):
        alpha[j] = -INFINITY
    alpha[0] = scores[0]
    for t in range(1, n_frames):
        for j in range(n_states - 1, -1, -1):
            share = shares + (t * n_states + j) * 3
            for k in range(3):
                terms[k] = alpha[j - k] + transitions[j, k] if k <= j else -INFINITY
            peak, total = max(terms[0], terms[1], terms[2]), 0.0
            for k in range(3):
                share[k] = 0.0
                if terms[k] - peak > NEGLIGIBLE:
                    share[k] = 1.0 if terms[k] == peak else expf(<float>(terms[k] - peak))
                total += share[k]
            alpha[j] = peak + scores[j * state_step + t]
            if total > 1:
                alpha[j] += logf(total)
                for k in range(3):
                    share[k] /= total
    return alpha[n_states - 1]


cdef void backward(const float* shares, Py_ssize_t n_frames, float* occupancy, Py_ssize_t state_step,
                   double[:, ::1] counts) noexcept nogil:
    cdef Py_ssize_t n_states = counts.shape[0], t, j, k
    cdef float flow, here
    occupancy[(n_states - 1) * state_step + n_frames - 1] = 1.0
    for t in range(n_frames - 1, 0, -1):
        for j in range(n_states):
            here = occupancy[j * state_step + t]
            if here < 1e-7:
                occupancy[j * state_step + t] = 0.0
                continue
            for k in range(min(j, 2) + 1):
                flow = here * shares[(t * n_states + j) * 3 + k]
                occupancy[(j - k) * state_step + t - 1] += flow
                counts[j, k] += flow


def expect(const float[:, ::1] scores not None, const Py_ssize_t[::1] lengths not None,
           const double[:, ::1] transitions not None):
    """State occupancies (N, frames), transition counts (N, 3) and the total log-likelihood.

    scores: (N, frames), the log emissions of several sequences end to end.
    lengths: the frames of each sequence.
    transitions: (N, 3), log weights into each state from 0, 1 and 2 states back.
    """
    cdef Py_ssize_t n_states = scores.shape[0], n_frames = scores.shape[1], i, start = 0
    if not (n_states and transitions.shape[0] == n_states and transitions.shape[1] == 3
            and np.sum(lengths) == n_frames and np.min(lengths) > 0):
        raise ValueError("scores, lengths and transitions disagree in shape")
    cdef float[:, ::1] occupancy = np.zeros((n_states, n_frames), np.float32)
    cdef double[:, ::1] counts = np.zeros((n_states, 3))
    cdef float[::1] shares = np.empty(np.max(lengths) * n_states * 3, np.float32)
    cdef double[::1] alpha = np.empty(n_states)
    cdef double total = 0.0
    with nogil:
        for i in range(lengths.shape[0]):
            total += forward(&scores[0, start], n_frames, transitions, lengths[i], &shares[0], &alpha[0])
            backward(&shares[0], lengths[i], &occupancy[0, start], n_frames, counts)
            start += lengths[i]
    return np.asarray(occupancy), np.asarray(counts), total
