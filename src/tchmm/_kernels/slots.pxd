cdef void slots_in_frames(const double* fractions, Py_ssize_t n_states, Py_ssize_t n_frames, double alpha,
                          double* firsts, double* lasts, Py_ssize_t step) noexcept nogil
