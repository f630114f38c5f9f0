"""Best paths of many sequences. Those of a small graph share the lanes, where one alone would leave them idle."""
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.arrays cimport Problem, as_numbers, read_problem
from tchmm._kernels.cells cimport load
from tchmm._kernels.graph cimport Arcs, Graph, build_graph, spread_arcs
from tchmm._kernels.history cimport Cursor, new_history, release_history, write_lane_paths, write_path
from tchmm._kernels.scores cimport Table
from tchmm._kernels.scratch cimport Scratch, new_scratch, release, take
from tchmm._kernels.vector cimport LANES
from tchmm._viterbi cimport BEST_PATH, BEST_SCORE, Search, advance, count_additions, finish, start, take_search

from tchmm.errors import InputError

cnp.import_array()

cdef enum:
    MOST_STATES_IN_LANES = 3 * LANES
    MOST_FRAMES_IN_LANES = 1 << 16  # longer ones go singly, so that their back-pointers are not all held at once


cdef struct Batch:
    const int64_t* lengths
    double* scores
    int64_t* log_additions
    int64_t* paths  # NULL for none
    Py_ssize_t n_lanes
    Graph graph
    Search search
    int32_t* places
    Cursor[LANES] ends


cdef int prepare(Batch* batch, Problem problem, Py_ssize_t item, Scratch* scratch) except -1 nogil:
    """Lay out an item's graph, in place of the one before."""
    cdef Arcs arcs, spread
    release_history(&batch.search.history)
    release(scratch)
    problem.list_arcs(&arcs, item, scratch)
    if batch.n_lanes > 1:
        spread_arcs(&arcs, &spread, scratch)
    build_graph(&batch.graph, &spread if batch.n_lanes > 1 else &arcs, False, scratch)
    batch.places = <int32_t*>take(scratch, batch.graph.n_blocks * LANES * sizeof(int32_t))
    take_search(&batch.search, batch.graph.n_blocks, 0, BEST_SCORE if batch.paths == NULL else BEST_PATH,
                problem.has_slots, problem.beam, scratch)
    batch.search.lanes_apart = batch.n_lanes > 1
    return 0


cdef void report(Batch* batch, Py_ssize_t item, Py_ssize_t lane) noexcept nogil:
    batch.scores[item] = finish(&batch.search, lane, batch.n_lanes, batch.graph.n_states, batch.ends + lane)
    batch.log_additions[item] = count_additions(&batch.search, lane, batch.n_lanes, batch.graph.n_states)
    if not batch.scores[item] > -INFINITY:
        batch.ends[lane].frame = -1


cdef void write_paths(Batch* batch, int64_t* paths, Py_ssize_t n_items, Py_ssize_t n_frames) noexcept nogil:
    cdef Py_ssize_t lane, t
    for lane in range(n_items):
        for t in range(batch.ends[lane].frame + 1, n_frames):
            paths[lane * n_frames + t] = -1
    if batch.n_lanes > 1:
        write_lane_paths(&batch.search.history, &batch.graph, batch.ends, paths, n_frames)
    elif batch.ends[0].frame >= 0:
        write_path(batch.ends[0], &batch.graph, 0, paths)


cdef int decode_group(Batch* batch, Problem problem, Py_ssize_t item) except -1 nogil:
    """The search stops wherever a lane's sequence ends. What that lane computes afterwards is only padding."""
    cdef Py_ssize_t lane, n_real = min(batch.n_lanes, problem.n_items - item)
    cdef double[LANES] lengths
    cdef double until = 0, next_end
    cdef Table scores = problem.table(item, batch.n_lanes, batch.places)
    for lane in range(LANES):
        lengths[lane] = problem.n_frames if batch.lengths == NULL else batch.lengths[item + min(lane, n_real - 1)]
        batch.ends[lane].frame = -1
        if lane < n_real:
            problem.check_scores(item + lane, <Py_ssize_t>lengths[lane])
    if item == 0 or problem.matrix.step or problem.start.step or problem.end.step:
        problem.copy_ends(&batch.graph, item, batch.n_lanes)
    problem.copy_slots(&batch.search.band, item, batch.n_lanes)
    start(&batch.search, &batch.graph, load(lengths))
    while True:
        next_end = INFINITY
        for lane in range(n_real):
            if lengths[lane] == until:
                report(batch, item + lane, lane)
            elif lengths[lane] > until:
                next_end = min(next_end, lengths[lane])
        if next_end == INFINITY:
            break
        until = next_end
        advance(&batch.search, &scores.scorer, <Py_ssize_t>until)
    if batch.paths != NULL:
        write_paths(batch, batch.paths + item * problem.n_frames, n_real, problem.n_frames)
    return 0


def best_paths(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, lengths, bint traced):
    """(scores, paths or None, log-additions); see `tchmm.viterbi_batch`."""
    cdef Problem problem = read_problem(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, True)
    cdef cnp.npy_intp[2] shape = [problem.n_items, problem.n_frames]
    cdef cnp.ndarray scores = cnp.PyArray_EMPTY(1, shape, cnp.NPY_FLOAT64, 0), frames
    cdef cnp.ndarray log_additions = cnp.PyArray_EMPTY(1, shape, cnp.NPY_INT64, 0)
    cdef cnp.ndarray paths = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0) if traced else None
    cdef Scratch scratch = new_scratch()
    cdef Py_ssize_t item
    cdef Batch batch
    batch.scores, batch.log_additions, batch.lengths = <double*>scores.data, <int64_t*>log_additions.data, NULL
    batch.paths, batch.search.history = <int64_t*>paths.data if traced else NULL, new_history(False)
    if lengths is not None:
        frames = as_numbers(lengths, "lengths", cnp.NPY_INT64).copy()  # another thread cannot change a copy
        if frames.ndim != 1 or frames.shape[0] != problem.n_items:
            raise InputError(f"lengths has shape {(<object>frames).shape}; it needs ({problem.n_items},)")
        batch.lengths = <const int64_t*>frames.data
        for item in range(problem.n_items):
            if not 1 <= batch.lengths[item] <= problem.n_frames:
                raise InputError(f"lengths[{item}] is {batch.lengths[item]}; it must be 1 to {problem.n_frames}")
    batch.n_lanes = LANES if (
        2 * problem.n_items >= LANES and problem.n_states <= MOST_STATES_IN_LANES
        and problem.n_frames <= MOST_FRAMES_IN_LANES and not problem.matrix.step and problem.beam < 0) else 1
    try:
        with nogil:
            item = 0
            while item < problem.n_items:
                if item == 0 or problem.matrix.step:
                    prepare(&batch, problem, item, &scratch)
                decode_group(&batch, problem, item)
                item += batch.n_lanes
    finally:
        release_history(&batch.search.history)
        release(&scratch)
    return scores, paths, log_additions
