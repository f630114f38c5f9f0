"""Sequences against every word of a vocabulary: group them, and run a search on the scorer that the words have.

Sequences of about one length share the lanes, a word at a time. A lone one fills them with the words; so does any
under a beam, which must see all words at once. A lane does the same arithmetic either way.
"""
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport qsort

from tchmm._kernels.arrays cimport as_numbers
from tchmm._kernels.cells cimport cells, larger, load, minus, plus, splat, store, total_of
from tchmm._kernels.codebook cimport Codebook, shortlist_codewords, take_codebook
from tchmm._kernels.features cimport Features, Sequence, standardise
from tchmm._kernels.history cimport Cursor, new_history, release_history, step_back
from tchmm._kernels.mixtures cimport Mixtures, open_mixtures, take_mixtures
from tchmm._kernels.scores cimport Scorer
from tchmm._kernels.scratch cimport Scratch, new_scratch, release, take
from tchmm._kernels.slots cimport slots_in_frames
from tchmm._kernels.vector cimport LANES, vec, whole_vectors
from tchmm._kernels.vocabulary cimport Chains, Vocabulary
from tchmm._viterbi cimport BEST_PATH, BEST_SCORE, Search, advance, count_additions, finish, start, take_search

import numpy as np

from tchmm.errors import InputError

cnp.import_array()

cdef enum:
    GROUP_VECTORS = 12500  # a group's features should fit the second-level cache


cdef struct Job:  # one call's settings, working memory and outputs
    double alpha
    Search search
    Features features
    Mixtures mixtures
    Codebook codebook
    double* scores  # (sequences, words)
    int64_t* log_additions  # (sequences, words)
    int64_t* gaussians  # (sequences,)
    int32_t* durations  # (sequences, states), NULL to score without paths


cdef void trace(Job* job, const Chains* chains, Cursor cursor, Py_ssize_t row) noexcept nogil:
    cdef Py_ssize_t state, stop, first = 1
    while first:
        state, stop = cursor.state, cursor.frame + 1
        step_back(&cursor, &chains.graph, 0)
        first = cursor.frame + 1 if cursor.state != state else 0
        job.durations[row + chains.states[state]] = stop - first


cdef void report(Job* job, Vocabulary words, const Chains* chains, Py_ssize_t chain, Py_ssize_t word,
                 Py_ssize_t sequence) noexcept nogil:
    cdef Py_ssize_t first = chains.firsts[chain], at = sequence * words.n_words + word
    cdef Py_ssize_t last = first + (words.offsets[word + 1] - words.offsets[word] - 1) * chains.width
    cdef Cursor end
    job.scores[at] = finish(&job.search, last, 1, last + 1, &end)
    job.log_additions[at] = count_additions(&job.search, first, chains.width, last + 1)
    if job.durations != NULL and job.scores[at] > -INFINITY:
        trace(job, chains, end, sequence * words.n_states)


cdef inline void place_slots(Job* job, Vocabulary words, Py_ssize_t word, Py_ssize_t n_frames, Py_ssize_t first,
                             Py_ssize_t width) noexcept nogil:
    slots_in_frames(words.fractions + 2 * words.offsets[word], words.offsets[word + 1] - words.offsets[word], n_frames,
                    job.alpha, job.search.band.slot_first + first, job.search.band.slot_last + first, width)


cdef cells count_live(const Search* search) noexcept nogil:
    """The cells that the slots leave live in each lane."""
    cdef cells count = splat(0.0), span
    cdef Py_ssize_t block
    for block in range(search.graph.n_blocks):
        span = minus(load(search.band.live_last + block * LANES), load(search.band.live_first + block * LANES))
        count = plus(count, larger(plus(span, splat(1.0)), splat(0.0)))
    return count


cdef int decode_alone(Job* job, Vocabulary words, const Sequence* sequence) except -1 nogil:
    cdef Search* search = &job.search
    cdef const Chains* chains = &words.together
    cdef Scorer* scorer = &job.codebook.scorer
    cdef Py_ssize_t word, block, n_frames = sequence.n_frames, n_scored = n_frames
    if search.band.has_slots:
        for block in range(chains.graph.n_blocks):
            store(search.band.slot_first + block * LANES, splat(INFINITY))
            store(search.band.slot_last + block * LANES, splat(-1.0))
        for word in range(words.n_words):
            place_slots(job, words, word, n_frames, chains.firsts[word], chains.width)
    start(search, &chains.graph, splat(n_frames))
    if not words.n_best:
        scorer = open_mixtures(&job.mixtures, &job.features, chains.states)
    advance(search, scorer, n_frames)
    for word in range(words.n_words):
        report(job, words, chains, word, word, sequence.index)
    if not words.n_best:
        n_scored = job.mixtures.n_scored if search.prunes else (
            <Py_ssize_t>total_of(count_live(search)) if search.band.has_slots else n_frames * words.n_states)
    job.gaussians[sequence.index] = n_scored * words.gaussians.n_rows
    return 0


cdef int decode_in_lanes(Job* job, Vocabulary words, const Sequence* group, Py_ssize_t word) except -1 nogil:
    """The search stops wherever a lane's sequence ends. What that lane computes afterwards is only padding."""
    cdef Search* search = &job.search
    cdef const Chains* chains = words.each + word
    cdef Py_ssize_t lane, j, at, n_states = chains.graph.n_blocks
    cdef double[LANES] lengths, n_live
    for lane in range(LANES):
        lengths[lane], n_live[lane] = group[lane].n_frames, group[lane].n_frames * n_states
        if search.band.has_slots and (lane == 0 or lengths[lane] != lengths[lane - 1]):
            place_slots(job, words, word, group[lane].n_frames, lane, LANES)
        elif search.band.has_slots:
            for j in range(n_states):
                at = j * LANES + lane
                search.band.slot_first[at] = search.band.slot_first[at - 1]
                search.band.slot_last[at] = search.band.slot_last[at - 1]
    start(search, &chains.graph, load(lengths))
    if search.band.has_slots:
        store(n_live, count_live(search))
    cdef Scorer* scorer = open_mixtures(&job.mixtures, &job.features, chains.states)
    for lane in range(LANES):
        advance(search, scorer, group[lane].n_frames)
        report(job, words, chains, lane, word, group[lane].index)
        job.gaussians[group[lane].index] += <int64_t>n_live[lane] * words.gaussians.n_rows
    return 0


cdef int by_length(const void* a, const void* b) noexcept nogil:
    cdef Py_ssize_t difference = (<const Sequence*>a).n_frames - (<const Sequence*>b).n_frames
    return (difference > 0) - (difference < 0)


cdef int decode_all(Job* job, Vocabulary words, Sequence* queue, Py_ssize_t n_left, bint has_slots, double beam,
                    Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t n_lanes, i, longest, longest_grouped = 0, n_blocks = words.together.graph.n_blocks, n_vectors
    qsort(queue, n_left, sizeof(Sequence), by_length)
    longest = queue[n_left - 1].n_frames
    if n_left >= LANES > 1 and (words.n_best or beam < 0):
        longest_grouped = min(longest, GROUP_VECTORS // words.standard.n_inputs)
    n_vectors = max(whole_vectors(longest), longest_grouped) + 2
    job.features.values = <float*>take(scratch, n_vectors * words.standard.n_inputs * sizeof(vec))
    take_search(&job.search, max(n_blocks, words.most_states), 0, BEST_SCORE if job.durations == NULL else BEST_PATH,
                has_slots, beam, scratch)
    if words.n_best:
        take_codebook(&job.codebook, &words.gaussians, words.codeword_weights, n_blocks * LANES, words.n_best,
                      n_vectors, scratch)
    else:
        take_mixtures(&job.mixtures, &words.gaussians, &job.search, n_blocks, longest,
                      (longest_grouped | 1) * words.most_states, scratch)
    while n_left:
        n_lanes = 1
        if n_left >= LANES and queue[LANES - 1].n_frames <= min(longest_grouped, queue[0].n_frames * 4 // 3):
            n_lanes = LANES
        if not standardise(&job.features, &words.standard, queue, n_lanes):
            with gil:
                raise FloatingPointError
        job.search.lanes_apart = n_lanes > 1 and not words.n_best
        if words.n_best:
            shortlist_codewords(&job.codebook, &job.features, scratch)
        for i in range(words.n_words if job.search.lanes_apart else n_lanes):
            if job.search.lanes_apart:
                decode_in_lanes(job, words, queue, i)
            else:
                job.codebook.lane = i
                decode_alone(job, words, queue + i)
        queue += n_lanes
        n_left -= n_lanes
    return 0


cdef int refuse_unbounded(Vocabulary words, list arrays) except -1:
    cdef Py_ssize_t i = 0, k
    centre = np.array([words.standard.centre[k] for k in range(words.standard.n_dimensions)])
    scale = np.array([words.standard.scale[k] for k in range(words.standard.n_dimensions)])
    for i in range(len(arrays)):
        if not (np.abs(arrays[i].astype(float) - centre) < 1e38 / np.maximum(scale, 1)).all():
            break
    raise InputError(f"sequence {i} holds NaN, infinity or a value far too large") from None


def decode(Vocabulary words not None, list sequences not None, alpha, beam=None, bint traced=False):
    """Score (T, D) arrays against every word. `alpha=None` turns the slots off; a beam spans all the words.

    Returns scores and log-additions (sequences, words), Gaussians evaluated (sequences,), and if `traced` the best
    paths' frames in each state (sequences, states); else None.
    """
    cdef Py_ssize_t n_sequences = len(sequences), i, n_dimensions = words.standard.n_dimensions
    cdef cnp.ndarray array, durations = None
    cdef Scratch scratch = new_scratch()
    cdef Sequence* queue
    cdef bint has_slots = alpha is not None
    cdef double width = -1 if beam is None else beam
    cdef cnp.npy_intp[2] shape = [n_sequences, words.n_words]
    cdef cnp.ndarray scores = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    cdef cnp.ndarray log_additions = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0)
    cdef cnp.ndarray gaussians = cnp.PyArray_ZEROS(1, shape, cnp.NPY_INT64, 0)
    cdef Job job
    job.alpha, job.search.history, job.durations = alpha or 0.0, new_history(False), NULL
    job.scores, job.log_additions = <double*>scores.data, <int64_t*>log_additions.data
    job.gaussians, shape[1] = <int64_t*>gaussians.data, words.n_states
    if traced:
        durations = cnp.PyArray_ZEROS(2, shape, cnp.NPY_INT32, 0)
        job.durations = <int32_t*>durations.data
    arrays = sequences.copy()  # owns the memory while the GIL is released
    try:
        queue = <Sequence*>take(&scratch, n_sequences * sizeof(Sequence))
        for i in range(n_sequences):
            array = arrays[i]
            if array is None or not (array.ndim == 2 and array.shape[0] and array.shape[1] == n_dimensions):
                raise InputError(f"sequence {i} has shape {np.shape(array)}; the model needs "
                                 f"(frames, {n_dimensions}) with at least one frame")
            arrays[i] = array = as_numbers(array, "a sequence", cnp.NPY_FLOAT32)
            queue[i] = Sequence(array.data, array.shape[0], i, cnp.PyArray_TYPE(array) == cnp.NPY_FLOAT64)
        if n_sequences:
            with nogil:
                decode_all(&job, words, queue, n_sequences, has_slots, width, &scratch)
    except FloatingPointError:
        refuse_unbounded(words, arrays)
    finally:
        release_history(&job.search.history)
        release(&scratch)
    return scores, log_additions, gaussians, durations
