"""Sums over paths: the likelihood, each state's posterior, and what Baum-Welch expects of each transition.

    beta(t-1, i) = a(i, i) g(t, i) + sum over j, if t is in j's slot, of a(i, j) g(t, j),   g(t, j) = b(t, j) beta(t, j)

That is the forward recursion on the reversed graph, over the cells that the forward pass kept.
The posterior is alpha(t, j) beta(t, j) over the likelihood.
"""
cimport numpy as cnp
from libc.math cimport INFINITY, M_LN2, NAN, exp, floor
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy

from tchmm._kernels.arrays cimport Problem, SparseArcs, as_numbers, read_problem
from tchmm._kernels.band cimport open_lanes
from tchmm._kernels.cells cimport (
    above, all_lanes, cells, choose, lanes, load, neither_nan, plus, smaller, splat, store, times,
)
from tchmm._kernels.graph cimport Arcs, Bundle, Graph, build_graph, reverse_arcs, source_of
from tchmm._kernels.history cimport Cursor, Epoch, new_history, release_history
from tchmm._kernels.powers cimport Power, exponential, pack, product, unpacked
from tchmm._kernels.scaled cimport suits_scaling, sum_by_scaling
from tchmm._kernels.scores cimport Scorer, Table, point_at
from tchmm._kernels.scratch cimport Scratch, check_memory, new_scratch, note_work, release, take, take_zeros
from tchmm._kernels.vector cimport LANES, whole_vectors
from tchmm._viterbi cimport (
    SUM, SUMS_KEPT, Search, advance, count_additions, finish, kill, recentre, restart, start, sum_into, take_search,
)

import numpy as np

from tchmm.errors import InputError, NoPathError

cnp.import_array()


cdef struct Sums:
    Graph graph
    Graph reverse
    Search search
    double* entering  # g, where the slot is open
    double* flows  # (bundles of `reverse`, LANES): how often each transition is expected; NULL for no count
    double score
    int64_t log_additions


cdef int prepare(Sums* sums, const Arcs* arcs, bint both_ways, bint has_slots, double beam,
                 Scratch* scratch) except -1 nogil:
    cdef Arcs reverse
    sums.reverse.most_entries, sums.flows = 0, NULL
    if both_ways:
        reverse_arcs(arcs, &reverse, scratch)
        build_graph(&sums.reverse, &reverse, True, scratch)
        sums.entering = <double*>take(scratch, (sums.graph.n_blocks + 2) * LANES * sizeof(double)) + LANES
    return take_search(&sums.search, sums.graph.n_blocks, max(sums.graph.most_entries, sums.reverse.most_entries),
                       SUMS_KEPT if both_ways else SUM, has_slots, beam, scratch)


cdef int run_forward(Sums* sums, Scorer* scorer, Py_ssize_t n_frames) except -1 nogil:
    cdef Cursor end
    start(&sums.search, &sums.graph, splat(n_frames))
    advance(&sums.search, scorer, n_frames)
    sums.score = finish(&sums.search, 0, 1, sums.graph.n_states, &end)
    sums.log_additions = count_additions(&sums.search, 0, 1, sums.graph.n_states)
    return 0


cdef inline void count_flows(Sums* sums, cells share) noexcept nogil:
    cdef Py_ssize_t i
    cdef double* flow
    for i in range(sums.search.n_terms):
        flow = sums.flows + (sums.search.terms[i].bundle - <const Bundle*>sums.reverse.bundles) * LANES
        store(flow, plus(load(flow), times(share, sums.search.terms[i].value)))


cdef inline void step_back(Sums* sums, const Epoch* epoch, Py_ssize_t t, double shift, double factor,
                           double* posteriors) noexcept nogil:
    """One frame: `spare` holds its emission scores, and gets g. The likelihood is 1 / (factor * 2^shift)."""
    cdef Search* search = &sums.search
    cdef const double* alphas = <const double*>(epoch.records + (t - epoch.first_frame) * epoch.frame_bytes)
    cdef const double* entering = sums.entering if search.band.has_slots else search.latest
    cdef bint masked = search.band.has_slots or search.prunes
    cdef Py_ssize_t i, at
    cdef cells alpha, share
    cdef lanes live = all_lanes()
    cdef Power beta
    for i in range(epoch.n_blocks):
        at, alpha = epoch.blocks[i] * LANES, load(alphas + i * LANES)
        if masked:
            live = neither_nan(alpha, alpha)
        if search.n_frames:
            beta = sum_into(search, epoch.blocks[i], entering, live)
        else:
            beta, search.n_terms = exponential(load(sums.graph.end + at)), 0
        alpha = plus(alpha, plus(beta.exponent, splat(shift)))
        share = times(unpacked(smaller(alpha, splat(8.0))), splat(factor))
        share = choose(above(alpha, splat(-700.0)), share, splat(0.0))
        store(posteriors + i * LANES, smaller(times(share, beta.factor), splat(1.0)))
        if sums.flows != NULL:
            count_flows(sums, share)
        store(search.spare + at, choose(live, pack(product(beta, exponential(load(search.spare + at)))), splat(NAN)))


cdef int run_backward(Sums* sums, Scorer* scorer, double* posteriors_end) except -1 nogil:
    """Write each frame's posteriors for the blocks that it computed, ending at `posteriors_end`."""
    cdef Search* search = &sums.search
    cdef const Epoch* epoch = search.history.latest
    cdef const Epoch* later
    cdef Py_ssize_t t, i, at, n_frames = search.n_frames
    # The offset is whole, and may be too large to leave the score its fraction.
    cdef double forward_offset = (<double*>&search.offset)[0], whole, factor
    cdef Cursor end
    cdef lanes in_slot
    search.offset = splat(0.0)
    factor = finish(search, 0, 1, sums.graph.n_states, &end) / M_LN2
    whole = floor(factor)
    factor = exp((whole - factor) * M_LN2)
    restart(search, &sums.reverse)
    for i in range(-1, sums.graph.n_blocks + 1):
        store(sums.entering + i * LANES, splat(NAN))
    for t in range(n_frames - 1, -1, -1):
        later = epoch
        if epoch.first_frame > t:
            epoch = epoch.earlier
            kill(search.spare, later.blocks, later.n_blocks)
        scorer.score(scorer, t, epoch.blocks, epoch.n_blocks, search.spare)
        posteriors_end -= epoch.n_blocks * LANES
        step_back(sums, epoch, t, epoch.offset - forward_offset + (<double*>&search.offset)[0] - whole, factor,
                  posteriors_end)
        search.latest, search.spare, search.n_frames = search.spare, search.latest, search.n_frames + 1
        if later != epoch:
            kill(search.spare, later.blocks, later.n_blocks)
            kill(sums.entering, later.blocks, later.n_blocks)
        if t & 15 == 0:
            recentre(search, epoch.blocks, epoch.n_blocks)
        for i in range(epoch.n_blocks if search.band.has_slots else 0):
            at = epoch.blocks[i] * LANES
            in_slot = open_lanes(&search.band, at, splat(t))
            store(sums.entering + at, choose(in_slot, load(search.latest + at), splat(NAN)))
        note_work(search.scratch, 32 + 8 * epoch.n_blocks * (sums.reverse.most_entries + 1))
    sums.log_additions += count_additions(search, 0, 1, sums.graph.n_states)
    return 0


cdef tuple list_blocks(const Search* search):
    """Where each frame's blocks start in the list (frames + 1,), and that list."""
    cdef cnp.ndarray starts = np.zeros(search.n_frames + 1, np.int64), blocks
    cdef int64_t* firsts = <int64_t*>starts.data
    cdef const Epoch* epoch = search.history.latest
    cdef Py_ssize_t t
    for t in range(search.n_frames - 1, -1, -1):
        if epoch.first_frame > t:
            epoch = epoch.earlier
        firsts[t + 1] = epoch.n_blocks
    starts.cumsum(out=starts)
    blocks, epoch = np.empty(firsts[search.n_frames], np.int32), search.history.latest
    for t in range(search.n_frames - 1, -1, -1):
        if epoch.first_frame > t:
            epoch = epoch.earlier
        memcpy(<int32_t*>blocks.data + firsts[t], epoch.blocks, epoch.n_blocks * sizeof(int32_t))
    return starts, blocks


cdef cnp.ndarray new_rows(Py_ssize_t n_rows, Py_ssize_t width):
    check_memory(8.0 * n_rows * width, "the posteriors", "narrow the trellis with slots or a beam")
    cdef cnp.ndarray values = np.empty(n_rows * width + 8)
    skipped = -<size_t>values.data % 64 // 8  # a store that spans two cache lines is slow to read back
    return values[skipped:skipped + n_rows * width].reshape(n_rows, width)


def sum_paths(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, bint both_ways):
    """(score, log-additions, states, posteriors, layout); see `tchmm.forward`. With no path the score is -inf.

    Only `both_ways` gives posteriors: (frames, at least as many columns as states) if layout is None. Otherwise each
    row is a block of states, and layout is the index pointers and indices of a BSR matrix.
    """
    cdef Problem problem = read_problem(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, False)
    cdef Py_ssize_t n_frames = problem.n_frames, n_states = problem.n_states
    cdef bint masked = problem.has_slots or problem.beam >= 0, scaled
    cdef Scratch scratch = new_scratch()
    cdef cnp.ndarray posteriors = None
    cdef double* out = NULL
    cdef Arcs arcs
    cdef Table scores
    cdef Sums sums
    sums.search.history, layout = new_history(True), None
    try:
        with nogil:
            problem.check_scores(0, n_frames)
            problem.list_arcs(&arcs, 0, &scratch)
            build_graph(&sums.graph, &arcs, True, &scratch)
            problem.copy_ends(&sums.graph, 0, 1)
            scores = problem.table(0, 1, <int32_t*>take(&scratch, sums.graph.n_blocks * LANES * sizeof(int32_t)))
            scaled = not masked and suits_scaling(&arcs)
        if both_ways and not masked:
            posteriors = new_rows(n_frames, sums.graph.n_blocks * LANES)
            out = <double*>posteriors.data
        with nogil:
            if scaled:
                sums.score = sum_by_scaling(&arcs, &sums.graph, &scores.scorer, n_frames, out, &sums.log_additions,
                                            &scratch)
            else:
                prepare(&sums, &arcs, both_ways, problem.has_slots, problem.beam, &scratch)
                problem.copy_slots(&sums.search.band, 0, 1)
                run_forward(&sums, &scores.scorer, n_frames)
        if both_ways and not scaled and sums.score > -INFINITY:
            if masked:
                layout = list_blocks(&sums.search)
                posteriors = new_rows(len(layout[1]), LANES)
            out = <double*>posteriors.data + cnp.PyArray_SIZE(posteriors)
            with nogil:
                run_backward(&sums, &scores.scorer, out)
        return sums.score, sums.log_additions, n_states, posteriors, layout
    finally:
        release_history(&sums.search.history)
        release(&scratch)


def expect(scores, lengths, SparseArcs transitions not None):
    """The expectation step of Baum-Welch, for sequences that run from the first state to the last.

    scores: (N, frames), the log emissions of all sequences end to end. lengths: the frames of each.
    Returns posteriors (frames, N), the total log-likelihood, and each transition's source, destination and count.
    """
    cdef cnp.ndarray values = as_numbers(scores, "scores", cnp.NPY_FLOAT32)
    cdef cnp.ndarray frames = as_numbers(lengths, "lengths", cnp.NPY_INT64).flatten()
    cdef Py_ssize_t n_states = transitions.arcs.n_states, width = whole_vectors(n_states) * LANES
    cdef Py_ssize_t i, j, number, done = 0
    if (<object>values).shape != (n_states, frames.sum()) or not 0 < frames.min() <= frames.max() <= values.size:
        raise InputError("scores, lengths and transitions disagree in shape")
    cdef cnp.ndarray posteriors = new_rows(values.shape[1], width)
    cdef cnp.ndarray places = np.arange(width, dtype=np.int32) % n_states * np.int32(values.shape[1])
    cdef bint is_double = cnp.PyArray_TYPE(values) == cnp.NPY_FLOAT64
    cdef Scratch scratch = new_scratch()
    cdef double total = 0
    cdef Table table
    cdef Sums sums
    cdef Bundle* bundle
    sums.search.history, table.places, table.n_whole = new_history(True), <int32_t*>places.data, 0
    try:
        with nogil:
            build_graph(&sums.graph, &transitions.arcs, True, &scratch)
            sums.graph.start[0] = sums.graph.end[n_states - 1] = 0
            prepare(&sums, &transitions.arcs, True, False, -1, &scratch)
            sums.flows = <double*>take_zeros(&scratch, 2 * sums.reverse.n_bundles * LANES)
            for i in range(frames.shape[0]):
                point_at(&table, values.data + done * cnp.PyArray_ITEMSIZE(values), is_double, 1, 0)
                done += (<int64_t*>frames.data)[i]
                run_forward(&sums, &table.scorer, (<int64_t*>frames.data)[i])
                if not sums.score > -INFINITY:
                    with gil:
                        raise NoPathError(f"no complete path: training sequence {i} cannot pass through its model")
                run_backward(&sums, &table.scorer, <double*>posteriors.data + done * width)
                total += sums.score
        counts = []
        for j in range(n_states):
            for number in range(sums.reverse.blocks[j // LANES].n_entries + 1):
                bundle = sums.reverse.blocks[j // LANES].bundles + number
                if bundle.weights[j % LANES] > -INFINITY:
                    counts.append((j, source_of(&sums.reverse, j, number),
                                   sums.flows[(bundle - sums.reverse.bundles) * LANES + j % LANES]))
        return posteriors[:, :n_states], total, counts
    finally:
        release_history(&sums.search.history)
        release(&scratch)
