"""A search that lives between calls, and gives up the part of its path that no later frame can change."""
cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t

from tchmm._kernels.arrays cimport Problem, new_problem
from tchmm._kernels.cells cimport splat
from tchmm._kernels.graph cimport Arcs, Graph, build_graph
from tchmm._kernels.history cimport Cursor, forget_before, release_history, step_back, write_path
from tchmm._kernels.scores cimport Table, allow_whole_rows, point_at
from tchmm._kernels.scratch cimport Scratch, note_work, release, take, take_zeros
from tchmm._kernels.vector cimport LANES
from tchmm._viterbi cimport BEST_PATH, Search, advance, count_additions, finish, start, take_search

from tchmm.errors import InputError, LimitError

cnp.import_array()


cdef class OpenSearch:
    """One thread at a time; see `tchmm.Search`. Scores need at least `n_columns`, and without `columns` no more."""

    cdef Problem problem
    cdef Scratch scratch
    cdef Graph graph
    cdef Search search
    cdef Table scores
    cdef Py_ssize_t n_columns
    cdef Cursor* paths
    cdef int64_t* visits  # for each state, the last round of `merge` that found a path in it
    cdef int64_t n_rounds
    cdef readonly Py_ssize_t n_settled
    cdef readonly bint is_full

    def __cinit__(self, Py_ssize_t n_columns, log_transitions, slots, log_start, log_end, columns, beam):
        cdef Arcs arcs
        self.problem = new_problem(False)
        self.problem.n_columns = self.n_columns = n_columns
        self.problem.read_model(log_transitions, slots, log_start, log_end, columns, beam)
        self.problem.list_arcs(&arcs, 0, &self.scratch)
        build_graph(&self.graph, &arcs, False, &self.scratch)
        self.problem.copy_ends(&self.graph, 0, 1)
        self.scores = self.problem.table(0, 1, <int32_t*>take(&self.scratch, self.graph.n_blocks * LANES * 4))
        self.paths = <Cursor*>take(&self.scratch, self.graph.n_states * sizeof(Cursor))
        self.visits = <int64_t*>take_zeros(&self.scratch, 2 * self.graph.n_states)
        take_search(&self.search, self.graph.n_blocks, 0, BEST_PATH, self.problem.has_slots, self.problem.beam,
                    &self.scratch)
        self.problem.copy_slots(&self.search.band, 0, 1)
        start(&self.search, &self.graph, splat(INFINITY))

    def __dealloc__(self):
        release_history(&self.search.history)
        release(&self.scratch)

    @property
    def n_frames(self):
        return self.search.n_frames

    @property
    def n_bytes(self):
        return self.search.history.n_bytes

    def log_additions(self):
        return count_additions(&self.search, 0, 1, self.graph.n_states)

    def advance(self, log_emissions):
        cdef Problem problem = self.problem
        problem.read_scores(problem.measure_scores(log_emissions))
        if problem.n_columns < self.n_columns or (problem.n_columns > self.n_columns and not problem.columns.values):
            raise InputError(f"log_emissions has {problem.n_columns} columns; this search reads {self.n_columns}")
        try:
            with nogil:
                problem.check_scores(0, problem.n_frames)
                point_at(&self.scores, problem.scores.values, problem.is_double, problem.n_columns,
                         self.search.n_frames)
                allow_whole_rows(&self.scores, problem.n_frames, problem.n_columns, not problem.columns.values)
                advance(&self.search, &self.scores.scorer, self.search.n_frames + problem.n_frames)
        except (LimitError, MemoryError):
            self.is_full = True  # it stopped inside a frame
            raise

    cdef Py_ssize_t list_paths(self) noexcept nogil:
        cdef Py_ssize_t i, state, n = 0
        for i in range(self.search.band.n_active):
            for state in range(self.search.band.active[i] * LANES, (self.search.band.active[i] + 1) * LANES):
                if self.search.latest[state] > -INFINITY:
                    self.paths[n] = Cursor(self.search.history.latest, self.search.n_frames - 1, state)
                    n += 1
        return n

    cdef Py_ssize_t merge(self, Py_ssize_t n_paths) except -1 nogil:
        """Follow the paths back a frame at a time until they are one, or nothing is left to settle."""
        cdef Py_ssize_t t = self.search.n_frames - 1, i, n_apart
        while n_paths > 1 and t > self.n_settled:
            t -= 1
            self.n_rounds += 1
            n_apart = 0
            for i in range(n_paths):
                step_back(self.paths + i, &self.graph, t)
                if self.visits[self.paths[i].state] != self.n_rounds:
                    self.visits[self.paths[i].state] = self.n_rounds
                    self.paths[n_apart] = self.paths[i]
                    n_apart += 1
            note_work(&self.scratch, 16 * n_paths)
            n_paths = n_apart
        return n_paths

    cdef cnp.ndarray path_to(self, Cursor end):
        cdef cnp.npy_intp length = max(end.frame + 1 - self.n_settled, 0)
        cdef cnp.ndarray path = cnp.PyArray_EMPTY(1, &length, cnp.NPY_INT64, 0)
        if length:
            write_path(end, &self.graph, self.n_settled, <int64_t*>path.data)
        return path

    def settle(self):
        """The states that all possible paths now agree on, after those given before; None if no path is possible."""
        cdef Py_ssize_t n_paths
        with nogil:
            n_paths = self.merge(self.list_paths())
        if n_paths == 0 and self.search.n_frames:
            return None
        path = self.path_to(self.paths[0] if n_paths == 1 else Cursor(NULL, -1, 0))
        self.n_settled += len(path)
        forget_before(&self.search.history, self.n_settled)
        return path

    def best(self):
        """(score, unsettled states) of the best path that ends now; None if there is none."""
        cdef Cursor end
        cdef double score = finish(&self.search, 0, 1, self.graph.n_states, &end)
        return (score, self.path_to(end)) if score > -INFINITY else None
