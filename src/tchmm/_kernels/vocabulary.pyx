"""Left-to-right word models, checked and laid out as graphs."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY

from tchmm._kernels.graph cimport Arcs, build_graph, take_arcs
from tchmm._kernels.scratch cimport new_scratch, release, take, take_zeros
from tchmm._kernels.vector cimport LANES, whole_vectors

import numpy as np

from tchmm import limits
from tchmm.errors import InputError

cnp.import_array()


cdef const void* kept(list owners, array, dtype) except NULL:
    """A copy that lives as long as the vocabulary, and that no other thread can change."""
    cdef cnp.ndarray copy = np.array(array, dtype, order="C")
    owners.append(copy)
    return copy.data


@cython.final
cdef class Vocabulary:
    """Immutable tables of V words with S states in all, for sequences of D dimensions.

    offsets: (V + 1,), each word's first state.
    transitions: (S, 3), log weights into each state from itself, from the state before and from the one before that.
    fractions: (S, 2), the slots as shares of a sequence.
    centre, scale: (D,), which standardise the features to z.
    weights, bias: (G, 2 D) or (G, D), and (G,): G log densities, linear in (z, z^2) or in z alone.
    codeword_weights: (G, S) if the G are one codebook, of which each frame keeps its `n_best`;
        None if each state has G / S of them as its own mixture.
    """

    def __cinit__(self, offsets, transitions, fractions, centre, scale, weights, bias, codeword_weights, n_best):
        cdef Py_ssize_t n_states = len(transitions), n_rows = len(weights), n_dimensions = len(centre), word
        sizes, self.owners = np.diff(offsets), []
        if not (
            sizes.ndim == 1 and len(sizes) and sizes.min() > 0 and offsets[0] == 0 and offsets[len(sizes)] == n_states
            and transitions.shape == (n_states, 3) and fractions.shape == (n_states, 2)
            and scale.shape == centre.shape == (n_dimensions,) and n_dimensions and bias.shape == (n_rows,) and n_rows
            and weights.shape in ((n_rows, n_dimensions), (n_rows, 2 * n_dimensions))
            and (n_rows % n_states == 0 if codeword_weights is None
                 else codeword_weights.shape == (n_rows, n_states) and 0 < n_best <= n_rows <= limits.CODEWORDS)
        ):
            raise InputError("the word models' tables disagree in shape")
        self.n_words, self.n_states, self.most_states = len(sizes), n_states, sizes.max()
        self.n_best = 0 if codeword_weights is None else n_best
        self.offsets = <const Py_ssize_t*>kept(self.owners, offsets, np.intp)
        self.fractions = <const double*>kept(self.owners, fractions, np.float64)
        self.standard = Standard(<const double*>kept(self.owners, centre, np.float64),
                                 <const double*>kept(self.owners, scale, np.float64), n_dimensions, weights.shape[1])
        self.gaussians = Linear(
            <const float*>kept(self.owners, weights, np.float32), <const float*>kept(self.owners, bias, np.float32),
            n_rows if self.n_best else n_rows // n_states, weights.shape[1])
        cdef const double* into = <const double*>kept(self.owners, transitions, np.float64)
        self.lay_out(&self.together, into, 0, 1, self.n_words)
        if self.n_best:
            columns = [self.together.states[j] for j in range(self.together.graph.n_blocks * LANES)]
            self.codeword_weights = <const float*>kept(self.owners, codeword_weights[:, columns], np.float32)
        else:
            self.each = <Chains*>take(&self.memory, self.n_words * sizeof(Chains))
            for word in range(self.n_words):
                self.lay_out(self.each + word, into, word, 0, LANES)

    def __dealloc__(self):
        release(&self.memory)

    cdef int lay_out(self, Chains* chains, const double* transitions, Py_ssize_t first_word, Py_ssize_t word_step,
                     Py_ssize_t n_chains) except -1:
        """Like states of neighbouring chains share a block, as their slots are open at about the same time."""
        cdef Py_ssize_t chain, word, j, at, back, n = 0, n_arcs = 0, width = 1
        cdef Scratch scratch = new_scratch()
        cdef Py_ssize_t* depths
        cdef Arcs arcs
        while width < min(n_chains, LANES):
            width *= 2
        chains.width, chains.firsts = width, <Py_ssize_t*>take(&self.memory, n_chains * sizeof(Py_ssize_t))
        for chain in range(n_chains):
            word = first_word + chain * word_step
            at = chains.firsts[chain] = chains.firsts[chain - 1] + 1 if chain % width else n
            n = max(n, at - chain % width + (self.offsets[word + 1] - self.offsets[word]) * width)
        chains.states = <int32_t*>take(&self.memory, whole_vectors(n) * LANES * sizeof(int32_t))
        for j in range(whole_vectors(n) * LANES):
            chains.states[j] = -1
        try:
            depths = <Py_ssize_t*>take_zeros(&scratch, 2 * n)  # how many states of its word lead up to each, with it
            for chain in range(n_chains):
                word = first_word + chain * word_step
                for j in range(self.offsets[word + 1] - self.offsets[word]):
                    at = chains.firsts[chain] + j * width
                    chains.states[at], depths[at] = self.offsets[word] + j, j + 1
            take_arcs(&arcs, n, 3 * n, &scratch)
            for at in range(n):
                for back in range(min(depths[at], 3) - 1, -1, -1):
                    arcs.sources[n_arcs] = at - back * width
                    arcs.weights[n_arcs] = transitions[3 * chains.states[at] + back]
                    n_arcs += arcs.weights[n_arcs] > -INFINITY
                arcs.starts[at + 1] = n_arcs
            build_graph(&chains.graph, &arcs, False, &self.memory)
        finally:
            release(&scratch)
        for chain in range(n_chains):
            word, at = first_word + chain * word_step, chains.firsts[chain]
            chains.graph.start[at] = 0
            chains.graph.end[at + (self.offsets[word + 1] - self.offsets[word] - 1) * width] = 0
        return 0
