# Features to scores for a vocabulary of left-to-right words: group the sequences, then band, emissions, trellis.

from libc.stdlib cimport qsort

import numpy as np

cdef enum:
    N_BANDS = LANES // DLANES  # a group fills the float lanes, and its trellis runs in this many parts
    GROUP_BYTES = 400000  # a group's features should fit the second-level cache


cdef struct Sequence:
    const void* frames
    Py_ssize_t n_frames
    Py_ssize_t index
    bint is_double


cdef struct Job:  # one call's settings, working memory and outputs
    Py_ssize_t first_word
    Py_ssize_t n_words
    bint constrained
    double alpha
    Features features
    Shortlist shortlist
    float* terms
    vec* ranked
    float* emissions
    Slot* slots
    Band[N_BANDS] bands
    Trellis trellis
    double* scores  # (sequences, words)
    int64_t* log_additions  # (sequences, words)
    int64_t* gaussians  # (sequences,)
    int32_t* durations  # (sequences, states), NULL to score without paths
    float* state_scores  # (sequences, states)


cdef int by_length(const void* a, const void* b) noexcept nogil:
    cdef Py_ssize_t difference = (<const Sequence*>a).n_frames - (<const Sequence*>b).n_frames
    return (difference > 0) - (difference < 0)


cdef class Decoder:
    """Immutable tables of V words with S states in all, for sequences of D dimensions.

    offsets: (V + 1,), each word's first state.
    transitions: (S, 3), log weights into each state from itself, from the state before and from the one before that.
    fractions: (S, 2), the slots as shares of a sequence.
    centre, scale: (D,), which standardise the features to z.
    weights, bias: (G, 2 D) or (G, D), and (G,): G log densities, linear in (z, z^2) or in z alone.
    codeword_weights: (G, S) if the G are one codebook, of which each frame keeps its `n_best`;
        None if each state has G / S of them as its own mixture.
    """

    cdef const Py_ssize_t[::1] offsets
    cdef const double[:, ::1] fractions
    cdef const double[::1] centre, scale
    cdef const float[:, ::1] weights, codeword_weights
    cdef const float[::1] bias
    cdef Py_ssize_t n_best, n_mixed, most_states
    cdef State* states
    cdef Scratch tables

    def __cinit__(self, const Py_ssize_t[::1] offsets not None, const double[:, ::1] transitions not None,
                  const double[:, ::1] fractions not None, const double[::1] centre not None,
                  const double[::1] scale not None, const float[:, ::1] weights not None,
                  const float[::1] bias not None, codeword_weights=None, Py_ssize_t n_best=0):
        cdef Py_ssize_t n_states = transitions.shape[0], n_rows = weights.shape[0]
        sizes = np.diff(offsets)
        if not (
            len(sizes) and sizes.min() > 0 and offsets[0] == 0 and offsets[len(sizes)] == n_states
            and transitions.shape[1] == 3 and fractions.shape[0] == n_states and fractions.shape[1] == 2
            and scale.shape[0] == centre.shape[0] > 0 and weights.shape[1] in (centre.shape[0], 2 * centre.shape[0])
            and bias.shape[0] == n_rows > 0
            and (n_rows % n_states == 0 if codeword_weights is None
                 else codeword_weights.shape == (n_rows, n_states) and 0 < n_best <= n_rows <= limits.CODEWORDS)
        ):
            raise InputError("the word models' tables disagree in shape")
        self.offsets, self.fractions, self.centre, self.scale = np.array(offsets), fractions, centre, scale
        self.weights, self.bias, self.most_states = weights, bias, sizes.max()
        if codeword_weights is None:
            self.n_best, self.n_mixed = 0, n_rows // n_states
        else:
            self.n_best, self.n_mixed = n_best, n_rows
            self.codeword_weights = np.pad(np.array(codeword_weights, np.float32, order="C"), ((0, 0), (0, LANES)))
        self.link_states(transitions)

    def __dealloc__(self):
        release(&self.tables)

    cdef int link_states(self, const double[:, ::1] transitions) except -1:
        cdef Py_ssize_t word, j, back, n_states
        cdef State* state
        cdef Arc* arcs = <Arc*>take(&self.tables, 2 * transitions.shape[0] * sizeof(Arc))
        self.states = <State*>take(&self.tables, transitions.shape[0] * sizeof(State))
        for word in range(self.offsets.shape[0] - 1):
            n_states = self.offsets[word + 1] - self.offsets[word]
            for j in range(n_states):
                state = self.states + self.offsets[word] + j
                state[0] = State(transitions[self.offsets[word] + j, 0], 0.0 if j == 0 else -INFINITY,
                                 0.0 if j == n_states - 1 else -INFINITY, arcs, 0)
                arcs[0] = Arc(-INFINITY, j, j)
                for back in range(min(j, 2), 0, -1):
                    if transitions[self.offsets[word] + j, back] != -INFINITY:
                        arcs[state.n_arcs] = Arc(transitions[self.offsets[word] + j, back], j - back, j - back)
                        state.n_arcs += 1
                state.n_arcs = max(state.n_arcs, 1)
                arcs += 2
        return 0

    def decode(self, list sequences not None, alpha, bint traced=False, word=None):
        """Score (T, D) arrays against every word, or against one. `alpha=None` turns the slots off.

        Returns scores and log-additions (sequences, words), Gaussians evaluated (sequences,), and if `traced` the
        best paths' frames in each state and their summed emission scores there (sequences, states), else None.
        """
        cdef Py_ssize_t n_sequences = len(sequences), i = 0, most_frames = 1
        cdef cnp.ndarray array, durations = None, state_scores = None
        cdef Scratch scratch = new_scratch()
        cdef Sequence* queue
        cdef Job job
        job.first_word, job.n_words = (0, self.offsets.shape[0] - 1) if word is None else (word, 1)
        if not 0 <= job.first_word < self.offsets.shape[0] - 1:
            raise InputError(f"there is no word {word}")
        job.constrained, job.alpha = alpha is not None, alpha or 0.0
        cdef cnp.npy_intp[2] shape = [n_sequences, job.n_words]
        cdef cnp.ndarray scores = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
        cdef cnp.ndarray log_additions = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0)
        cdef cnp.ndarray gaussians = cnp.PyArray_ZEROS(1, shape, cnp.NPY_INT64, 0)
        job.scores, job.log_additions = <double*>scores.data, <int64_t*>log_additions.data
        job.gaussians, job.durations = <int64_t*>gaussians.data, NULL
        if traced:
            shape[1] = self.offsets[job.first_word + job.n_words] - self.offsets[job.first_word]
            durations = cnp.PyArray_ZEROS(2, shape, cnp.NPY_INT32, 0)
            state_scores = cnp.PyArray_ZEROS(2, shape, cnp.NPY_FLOAT32, 0)
            job.durations, job.state_scores = <int32_t*>durations.data, <float*>state_scores.data
        arrays = sequences.copy()  # owns the memory while the GIL is released
        try:
            queue = <Sequence*>take(&scratch, n_sequences * sizeof(Sequence))
            for i in range(n_sequences):
                array = arrays[i]
                if not (array.ndim == 2 and array.shape[0] and array.shape[1] == self.centre.shape[0]):
                    raise InputError(f"sequence {i} has shape {(<object>array).shape}; the model needs "
                                     f"(frames, {self.centre.shape[0]}) with at least one frame")
                if array.shape[0] * self.most_states > MOST_CELLS:
                    raise LimitError(f"sequence {i} makes a trellis of more than {MOST_CELLS:,} cells")
                arrays[i] = array = as_numbers(array, "a sequence", cnp.NPY_FLOAT32)
                queue[i] = Sequence(array.data, array.shape[0], i, cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT64)
                most_frames = max(most_frames, array.shape[0])
            with nogil:
                self.take_memory(&job, most_frames, n_sequences >= LANES, &scratch)
                self.decode_all(&job, queue, n_sequences, &scratch)
        except FloatingPointError:
            for i, array in enumerate(arrays):
                if not (np.abs(array.astype(float) - self.centre) < 1e38 / np.maximum(self.scale, 1)).all():
                    break
            raise InputError(f"sequence {i} holds NaN, infinity or a value far too large") from None
        finally:
            release(&scratch)
        return scores, log_additions, gaussians, durations, state_scores

    cdef Py_ssize_t longest_grouped(self) noexcept nogil:
        return GROUP_BYTES // (self.weights.shape[1] * sizeof(vec))

    cdef int take_memory(self, Job* job, Py_ssize_t n_frames, bint grouped, Scratch* scratch) except -1 nogil:
        cdef Py_ssize_t n_vectors = max(whole_vectors(n_frames), grouped * min(n_frames, self.longest_grouped())) + 2
        cdef Py_ssize_t i, row_length = self.most_states + (LANES if self.n_best else 0)
        job.features.values = <float*>take(scratch, n_vectors * self.weights.shape[1] * sizeof(vec))
        job.terms = <float*>take(scratch, self.n_mixed * (3 if self.n_best else PIECE) * sizeof(vec))
        job.emissions = take_zeros(scratch, n_vectors * LANES * row_length)
        job.slots = <Slot*>take(scratch, self.most_states * sizeof(Slot))
        take_trellis(&job.trellis, self.most_states, scratch)
        for i in range(N_BANDS):
            take_band(job.bands + i, self.most_states, scratch)
        if self.n_best:
            job.ranked = <vec*>take(scratch, max(self.n_best, USUAL_SHORTLIST) * sizeof(vec))
            job.shortlist = Shortlist(
                <int32_t*>take(scratch, self.n_best * n_vectors * sizeof(vec)),
                <float*>take(scratch, self.n_best * n_vectors * sizeof(vec)),
                <float*>take(scratch, n_vectors * sizeof(vec)), self.n_best, n_vectors * LANES)
        return 0

    cdef int decode_all(self, Job* job, Sequence* queue, Py_ssize_t n_left, Scratch* scratch) except -1 nogil:
        cdef Py_ssize_t n_lanes, longest, word
        qsort(queue, n_left, sizeof(Sequence), by_length)
        while n_left:
            n_lanes = 1
            if n_left >= LANES:
                longest = queue[LANES - 1].n_frames
                if longest <= self.longest_grouped() and 4 * queue[0].n_frames >= 3 * longest:
                    n_lanes = LANES
            self.prepare_frames(job, queue, n_lanes)
            for word in range(job.n_words):
                self.decode_word(job, queue, word, scratch)
            queue += n_lanes
            n_left -= n_lanes
        return 0

    cdef int prepare_frames(self, Job* job, const Sequence* group, Py_ssize_t n_lanes) except -1 nogil:
        """The work that all words share."""
        cdef Py_ssize_t lane, n_dimensions = self.centre.shape[0], n_frames = group[n_lanes - 1].n_frames
        cdef Linear codebook = Linear(&self.weights[0, 0], &self.bias[0], self.n_mixed, 1, self.weights.shape[1],
                                      -INFINITY)
        lay_out(&job.features, n_lanes, n_frames, self.weights.shape[1])
        for lane in range(n_lanes):
            if group[lane].is_double:
                fill_lane(&job.features, lane, <const double*>group[lane].frames, group[lane].n_frames, n_dimensions,
                          &self.centre[0], &self.scale[0])
            else:
                fill_lane(&job.features, lane, <const float*>group[lane].frames, group[lane].n_frames, n_dimensions,
                          &self.centre[0], &self.scale[0])
        if not bound_and_square(&job.features, n_dimensions, self.weights.shape[1] > n_dimensions):
            with gil:
                raise FloatingPointError
        if self.n_best:
            shortlist_codewords(&codebook, &job.features, n_frames, job.terms, job.ranked, &job.shortlist)
            for lane in range(n_lanes):
                job.gaussians[group[lane].index] = group[lane].n_frames * self.n_mixed
        return 0

    cdef int decode_word(self, Job* job, const Sequence* group, Py_ssize_t word, Scratch* scratch) except -1 nogil:
        cdef Py_ssize_t first_state = self.offsets[job.first_word + word]
        cdef Py_ssize_t n_states = self.offsets[job.first_word + word + 1] - first_state
        cdef Py_ssize_t n_lanes = job.features.n_lanes, n_bands = (n_lanes + DLANES - 1) // DLANES, lane, part
        cdef Py_ssize_t n_frames = group[n_lanes - 1].n_frames
        cdef const State* states = self.states + first_state
        cdef Band* band
        cdef Load load
        cdef bint repeated
        cdef Scores scores
        for part in range(n_bands):
            clear_band(job.bands + part, n_states, job.constrained)
        for lane in range(n_lanes):
            repeated = lane > 0 and group[lane].n_frames == group[lane - 1].n_frames
            if job.constrained and not repeated:
                slots_in_frames(&self.fractions[first_state, 0], n_states, group[lane].n_frames, job.alpha, job.slots)
            band = job.bands + lane // DLANES
            if repeated and band.n_lanes:
                load = repeat_lane(band)
            else:
                load = add_lane(band, states, job.slots, group[lane].n_frames)
            job.log_additions[group[lane].index * job.n_words + word] = load.log_additions
            if not self.n_best:
                job.gaussians[group[lane].index] += load.cells * self.n_mixed
        if not self.n_best:
            self.score_mixtures(job, first_state, n_bands, scratch)
        for part in range(n_bands):
            band = job.bands + part
            close_band(band)
            if self.n_best:
                scores = Scores(job.emissions, False, (n_lanes > 1) * n_frames * (n_states + LANES),
                                n_states + LANES, 1)
                mix_codewords(&job.shortlist, &self.codeword_weights[0, first_state], self.codeword_weights.shape[1],
                              band, n_lanes, part * DLANES, &scores)
            else:
                scores = Scores(job.emissions + part * DLANES, False, 1, n_lanes, job.features.n_vectors * LANES)
            sweep(&job.trellis, states, band, &scores, job.durations != NULL, scratch)
            for lane in range(band.n_lanes):
                self.record(job, band, &scores, lane, group[part * DLANES + lane].index, word)
        return 0

    cdef int score_mixtures(self, Job* job, Py_ssize_t first_state, Py_ssize_t n_bands,
                            Scratch* scratch) except -1 nogil:
        cdef Linear gaussians = Linear(NULL, NULL, self.n_mixed, 1, self.weights.shape[1], -INFINITY)
        cdef Py_ssize_t j, part
        cdef Slot live
        for j in range(job.bands[0].n_states):
            live = job.bands[0].rows[j].live
            for part in range(1, n_bands):
                live.first = min(live.first, job.bands[part].rows[j].live.first)
                live.last = max(live.last, job.bands[part].rows[j].live.last)
            if live.first <= live.last:
                gaussians.weights = &self.weights[(first_state + j) * self.n_mixed, 0]
                gaussians.bias = &self.bias[(first_state + j) * self.n_mixed]
                score_mixture(&gaussians, &job.features, live, job.terms,
                              job.emissions + j * job.features.n_vectors * LANES)
                note_work(scratch, (live.last - live.first) * self.n_mixed * gaussians.n_inputs // 8)
        return 0

    cdef void record(self, Job* job, const Band* band, const Scores* scores, Py_ssize_t lane, Py_ssize_t index,
                     Py_ssize_t word) noexcept nogil:
        cdef Py_ssize_t base = self.offsets[job.first_word], t = band.lengths[lane] - 1, entered, j, frame
        cdef Py_ssize_t state = band.n_states - 1
        cdef Py_ssize_t at = index * (self.offsets[job.first_word + job.n_words] - base)
        cdef const float* values = <const float*>scores.values + lane * scores.lane_step
        cdef float total
        job.scores[index * job.n_words + word] = job.trellis.best_scores[lane]
        if job.durations == NULL or not job.trellis.best_scores[lane] > -INFINITY:
            return
        at += self.offsets[job.first_word + word] - base
        while t >= 0:
            j, total = state, 0.0
            entered = entry_frame(&job.trellis, band, lane, t, &state)
            for frame in range(entered, t + 1):
                total += values[frame * scores.frame_step + j * scores.state_step]
            job.durations[at + j], job.state_scores[at + j] = t + 1 - entered, total
            t = entered - 1
