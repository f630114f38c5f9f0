from tchmm._kernels.scratch cimport Scratch
from tchmm._kernels.vector cimport vec


cdef struct Complex:
    vec re
    vec im


cdef struct Task:
    const float* samples
    Py_ssize_t n_frames
    float* out  # (bands, n_frames)


cdef class Analyser:
    cdef const float[::1] window, twiddles
    cdef const float[:, ::1] filters
    cdef const Py_ssize_t[::1] reversed_bits, first_bins, end_bins
    cdef Py_ssize_t hop, half
    cdef float pre_emphasis

    cdef Py_ssize_t count_frames(self, Py_ssize_t n_samples) noexcept nogil
    cdef Complex* take_room(self, Scratch* scratch) except NULL nogil
    cdef int analyse(self, const Task* task, Complex* z, Scratch* scratch) except -1 nogil
    cdef void load_frames(self, const float* samples, vec* x) noexcept nogil
    cdef void power_spectrum(self, const Complex* z, vec* spectrum) noexcept nogil
