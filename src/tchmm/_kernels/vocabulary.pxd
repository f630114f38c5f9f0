cimport cython
from libc.stdint cimport int32_t

from tchmm._kernels.features cimport Standard
from tchmm._kernels.graph cimport Graph
from tchmm._kernels.linear cimport Linear
from tchmm._kernels.scratch cimport Scratch


cdef struct Chains:
    # Words side by side in a graph. State j of chain c is the graph's state firsts[c] + j * width.
    Graph graph
    Py_ssize_t width
    Py_ssize_t* firsts
    int32_t* states  # the vocabulary's state for each of the graph's; -1 for one that only pads


@cython.final
cdef class Vocabulary:
    cdef list owners
    cdef Scratch memory
    cdef Py_ssize_t n_words, n_states, most_states, n_best
    cdef const Py_ssize_t* offsets
    cdef const double* fractions
    cdef Standard standard
    cdef Linear gaussians  # the codebook, or the first state's mixture
    cdef const float* codeword_weights  # a column for each state of `together`
    cdef Chains together  # every word, for one sequence
    cdef Chains* each  # one word in every lane, for LANES sequences

    cdef int lay_out(self, Chains* chains, const double* transitions, Py_ssize_t first_word, Py_ssize_t word_step,
                     Py_ssize_t n_chains) except -1
