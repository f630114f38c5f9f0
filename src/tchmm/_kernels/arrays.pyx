"""Users' arrays: checked, and handed to a search. A small call takes microseconds, so its checks are compiled too."""
cimport cython
from cython cimport floating
from libc.math cimport INFINITY, fabs
from libc.string cimport memset

from tchmm._kernels.cells cimport above, counted, cells, largest, load, minus, splat, widen
from tchmm._kernels.graph cimport reverse_arcs, take_arcs
from tchmm._kernels.scores cimport allow_whole_rows, point_at
from tchmm._kernels.scratch cimport check_memory, new_scratch, note_work, release
from tchmm._kernels.vector cimport LANES, vec_load, whole_vectors

import numpy as np

from tchmm import checks, limits
from tchmm.errors import InputError, LimitError

cnp.import_array()

cdef double LARGEST_SCORE = checks.LARGEST_SCORE
cdef Py_ssize_t MOST_VALUES = limits.ARRAY_VALUES
cdef Py_ssize_t MOST_STATES = limits.TRELLIS_STATES
cdef Py_ssize_t MOST_ARCS = limits.TRANSITIONS

cdef enum Fault:
    SOUND
    BAD_SCORE
    PROBABILITIES
    NEEDS_START


cdef cnp.ndarray as_array(value, str name):
    cdef cnp.ndarray array
    try:
        array = value if cnp.PyArray_CheckExact(value) else cnp.PyArray_FROM_O(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers") from error
    if cnp.PyArray_SIZE(array) > MOST_VALUES:
        raise LimitError(f"{name} holds {array.size:,} values; the limit is {MOST_VALUES:,}")
    return array


cdef cnp.ndarray as_numbers(value, str name, int type_number):
    """`value` as an aligned C array of a type, in this machine's byte order. Float32 stands for any that fits it."""
    cdef cnp.ndarray array = as_array(value, name)
    if type_number == cnp.NPY_FLOAT32 and cnp.PyArray_TYPE(array) not in (cnp.NPY_FLOAT32, cnp.NPY_FLOAT16):
        type_number = cnp.NPY_FLOAT64
    if cnp.PyArray_TYPE(array) == type_number and cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_ISNOTSWAPPED(array):
        return array
    if not cnp.PyArray_ISINTEGER(array):
        if type_number == cnp.NPY_INT64 and cnp.PyArray_SIZE(array):
            raise InputError(f"{name} must be integers, not {array.dtype}")
        if not cnp.PyArray_ISFLOAT(array):
            raise InputError(f"{name} must be real numbers, not {array.dtype}")
    check_memory(cnp.PyArray_SIZE(array) * (4.0 if type_number == cnp.NPY_FLOAT32 else 8.0), "a converted array",
                 "pass floats in C order")
    return cnp.PyArray_FROM_OTF(array, type_number, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


def real_numbers(value, str name):
    """`value` as a C array of float64, or an `InputError` that names it."""
    return as_numbers(value, name, cnp.NPY_FLOAT64)


cdef Fault find_fault(const floating* values, Py_ssize_t n_rows, Py_ssize_t n_columns) noexcept nogil:
    """Find NaN and +inf, and rows that all look like a softmax's output."""
    cdef Py_ssize_t i, row, n = n_rows * n_columns, n_vectors = n // LANES
    cdef cells n_sound = splat(0.0), x
    cdef double total
    cdef bint fractional = False
    for i in range(n_vectors):
        if floating is double:
            x = load(values + i * LANES)
        else:
            x = widen(vec_load(values + i * LANES))
        n_sound = counted(n_sound, above(splat(LARGEST_SCORE), x))
    if largest(minus(splat(n_vectors), n_sound)) > 0:
        return BAD_SCORE
    for i in range(n_vectors * LANES, n):
        if not values[i] < LARGEST_SCORE:
            return BAD_SCORE
    for row in range(n_rows):
        total = 0.0
        for i in range(row * n_columns, (row + 1) * n_columns):
            if values[i] < 0:
                return SOUND
            total += values[i]
            fractional |= 0 < values[i] < 1
        if fabs(total - 1.0) > 1e-4:
            return SOUND
    return PROBABILITIES if fractional else SOUND


cdef int refuse(Fault fault, str name) except -1:
    if fault == BAD_SCORE:
        raise InputError(f"{name} holds NaN, +inf or a value above {LARGEST_SCORE:g}; use -inf for what is impossible")
    if fault == PROBABILITIES:
        raise InputError(f"{name} holds plain probabilities; pass their logarithms, numpy.log(...)")
    raise InputError(f"{name} has backward transitions, so log_start must say where a path may start")


cdef int check_log_weights(cnp.ndarray array, str name) except -1:
    """Logarithms of probabilities are never positive, so values that all lie in [0, 1] were not logarithms."""
    cdef const double* values = <const double*>array.data
    cdef Py_ssize_t i, n = cnp.PyArray_SIZE(array)
    cdef bint positive = False
    if find_fault(values, 1, n) == BAD_SCORE:
        refuse(BAD_SCORE, name)
    for i in range(n):
        if not 0 <= values[i] <= 1:
            return 0
        positive |= values[i] > 0
    return refuse(PROBABILITIES, name) if positive else 0


def check_graph_size(n_states, n_arcs):
    for size, most, what in ((n_states, MOST_STATES, "states"), (n_arcs, MOST_ARCS, "transitions")):
        if size > most:
            raise LimitError(f"log_transitions has {size:,} {what}; the limit is {most:,}")


@cython.final
cdef class SparseArcs:
    """Transitions by destination, as the arrays of a CSC matrix in canonical form. Nothing else gets past here."""

    def __cinit__(self, starts, sources, weights):
        cdef cnp.ndarray given = as_numbers(sources, "the sources", cnp.NPY_INT64)
        # Copies: another thread cannot change those once they are checked.
        self.starts = as_numbers(starts, "the starts", cnp.NPY_INT64).copy()
        self.weights = as_numbers(weights, "log_transitions", cnp.NPY_FLOAT64)
        self.sources = given.clip(-1, MOST_STATES).astype("int32")
        cdef Py_ssize_t n_states = cnp.PyArray_SIZE(self.starts) - 1, n_arcs = cnp.PyArray_SIZE(given), j, k, before
        cdef Arcs arcs = Arcs(n_states, <int64_t*>self.starts.data, <int32_t*>self.sources.data,
                              <double*>self.weights.data)
        check_graph_size(n_states, n_arcs)
        if n_states < 1 or arcs.starts[0] or not arcs.starts[n_states] == n_arcs == cnp.PyArray_SIZE(self.weights):
            raise InputError("log_transitions needs at least one state, and index arrays that agree in size")
        check_log_weights(self.weights, "log_transitions")
        for j in range(n_states):
            before = -1
            if not arcs.starts[j] <= arcs.starts[j + 1] <= n_arcs:
                raise InputError("the index pointers of log_transitions do not ascend")
            for k in range(arcs.starts[j], arcs.starts[j + 1]):
                if not (before < arcs.sources[k] < n_states and arcs.weights[k] > -INFINITY):
                    raise InputError(f"the transitions into state {j} are out of order or out of range")
                before = arcs.sources[k]
        self.arcs = arcs

    @property
    def shape(self):
        return self.arcs.n_states, self.arcs.n_states


def sort_arcs(Py_ssize_t n_states, sources, targets, weights):
    """`SparseArcs` from transitions in any order. One of -inf is none."""
    cdef cnp.ndarray rows = as_numbers(sources, "the indices", cnp.NPY_INT64).flatten()
    cdef cnp.ndarray columns = as_numbers(targets, "the indices", cnp.NPY_INT64).flatten()
    cdef cnp.ndarray values = as_numbers(weights, "log_transitions", cnp.NPY_FLOAT64).flatten()
    cdef const int64_t* source = <const int64_t*>rows.data
    cdef const int64_t* target = <const int64_t*>columns.data
    cdef Py_ssize_t n = values.shape[0], k, j, at = 0
    cdef cnp.ndarray starts
    cdef Scratch scratch = new_scratch()
    cdef Arcs leaving, arcs
    check_graph_size(n_states, n)
    if not rows.shape[0] == columns.shape[0] == n or n_states < 1:
        raise InputError("log_transitions needs at least one state, and index arrays that agree in size")
    try:
        take_arcs(&leaving, n_states, n, &scratch)
        memset(leaving.starts, 0, (n_states + 1) * sizeof(int64_t))
        for k in range(n):
            if not (0 <= source[k] < n_states and 0 <= target[k] < n_states):
                raise InputError(f"log_transitions holds {source[k]} → {target[k]}, outside its {n_states} states")
            leaving.starts[source[k]] += 1
        for j in range(n_states):
            leaving.starts[j + 1] += leaving.starts[j]
        for k in range(n):
            j = leaving.starts[source[k]] = leaving.starts[source[k]] - 1
            leaving.sources[j], leaving.weights[j] = target[k], (<double*>values.data)[k]
        reverse_arcs(&leaving, &arcs, &scratch)
        starts = np.zeros(n_states + 1, np.int64)
        for j in range(n_states):
            for k in range(arcs.starts[j], arcs.starts[j + 1]):
                if k > arcs.starts[j] and arcs.sources[k] == arcs.sources[k - 1]:
                    raise InputError(f"log_transitions holds {arcs.sources[k]} → {j} more than once; keep one, as "
                                     "adding their logarithms would multiply them")
                (<int64_t*>rows.data)[at], (<double*>values.data)[at] = arcs.sources[k], arcs.weights[k]
                at += arcs.weights[k] != -INFINITY
            (<int64_t*>starts.data)[j + 1] = at
    finally:
        release(&scratch)
    return SparseArcs(starts, rows[:at], values[:at])


@cython.final
@cython.no_gc
cdef class Problem:
    """One call's arguments, for one sequence or for a batch of items."""

    cdef cnp.ndarray measure_scores(self, log_emissions):
        cdef cnp.ndarray scores = as_array(log_emissions, "log_emissions")
        cdef int lead = self.batched
        if scores.ndim != 2 + lead or scores.shape[lead] == 0 or scores.shape[lead + 1] == 0:
            wanted = "(items, frames, states)" if lead else "(frames, states)"
            raise InputError(f"log_emissions has shape {(<object>scores).shape}; it needs {wanted}, with at least one "
                             "frame and one state")
        self.n_items = scores.shape[0] if lead else 1
        self.n_frames, self.n_columns = scores.shape[lead], scores.shape[lead + 1]
        return scores

    cdef int read_scores(self, cnp.ndarray scores) except -1:
        self.owners[0] = scores = as_numbers(scores, "log_emissions", cnp.NPY_FLOAT32)
        self.is_double = cnp.PyArray_TYPE(scores) == cnp.NPY_FLOAT64
        self.scores = Given(scores.data, self.n_frames * self.n_columns * cnp.PyArray_ITEMSIZE(scores))
        return 0

    cdef Given read(self, value, str name, int type_number, Py_ssize_t width) except *:
        """Check for shape (N, width), or (N,) if width is 0, with an optional axis of items in front."""
        cdef cnp.ndarray array = as_numbers(value, name, type_number)
        cdef int n_axes = 2 if width else 1, lead = array.ndim - n_axes
        if not ((lead == 0 or (self.batched and lead == 1 and array.shape[0] == self.n_items))
                and array.shape[lead] == self.n_states and (width == 0 or array.shape[lead + 1] == width)):
            shape = (self.n_states, width)[:n_axes]
            wanted = f"{shape} or {(self.n_items, *shape)}" if self.batched else shape
            raise InputError(f"{name} has shape {(<object>array).shape}; a model with {shape[0]} states needs {wanted}")
        if type_number == cnp.NPY_FLOAT64:
            check_log_weights(array, name)
        self.owners.append(array)
        return Given(array.data, lead * self.n_states * max(width, 1) * 8)

    cdef int read_model(self, log_transitions, slots, log_start, log_end, columns, beam) except -1:
        """Without `columns`, there is a state for each of `n_columns`."""
        cdef Py_ssize_t i, n_states = self.n_columns
        cdef const int64_t* numbers
        cdef cnp.ndarray array
        if columns is not None:
            array = as_numbers(columns, "columns", cnp.NPY_INT64).copy()  # another thread cannot change a copy
            n_states, numbers = array.shape[array.ndim - 1] if array.ndim else 1, <const int64_t*>array.data
            for i in range(cnp.PyArray_SIZE(array)):
                if not 0 <= numbers[i] < self.n_columns:
                    raise InputError(f"state {i % n_states} reads column {numbers[i]}, but log_emissions has columns "
                                     f"0 to {self.n_columns - 1}")
        self.n_states = max(n_states, 1)
        if columns is not None:
            self.columns = self.read(array, "columns", cnp.NPY_INT64, 0)
        if type(log_transitions) is SparseArcs:
            self.sparse = log_transitions
            if self.sparse.arcs.n_states != n_states:
                raise InputError(f"log_transitions has shape {self.sparse.shape}; a model with {n_states} states needs "
                                 f"{(n_states, n_states)}, or columns= to say which scores each state reads")
        elif n_states * n_states > MOST_ARCS:
            raise LimitError(f"a dense log_transitions for {n_states:,} states is past the limit of {MOST_ARCS:,} "
                             "transitions; pass a scipy.sparse array")
        else:
            self.matrix = self.read(log_transitions, "log_transitions", cnp.NPY_FLOAT64, n_states)
        if slots is not None:
            self.slots, self.has_slots = self.read(slots, "slots", cnp.NPY_INT64, 2), True
            numbers = <const int64_t*>self.slots.values
            for i in range(2 * n_states * (self.n_items if self.slots.step else 1)):
                if numbers[i] < 0:
                    raise InputError(f"the slot of state {i // 2 % n_states} is negative; frames count from 0")
        if log_start is not None:
            self.start = self.read(log_start, "log_start", cnp.NPY_FLOAT64, 0)
        if log_end is not None:
            self.end = self.read(log_end, "log_end", cnp.NPY_FLOAT64, 0)
        self.beam = -1 if beam is None else INFINITY if isinstance(beam, float) and beam == INFINITY else (
            checks.real_number(beam, "beam", 0))
        return 0

    cdef int check_scores(self, Py_ssize_t item, Py_ssize_t n_frames) except -1 nogil:
        cdef const char* values = self.scores.values + item * self.scores.step
        cdef Fault fault
        if self.is_double:
            fault = find_fault(<const double*>values, n_frames, self.n_columns)
        else:
            fault = find_fault(<const float*>values, n_frames, self.n_columns)
        if fault != SOUND:
            with gil:
                refuse(fault, f"log_emissions[{item}]" if self.batched else "log_emissions")
        return 0

    cdef int list_arcs(self, Arcs* arcs, Py_ssize_t item, Scratch* scratch) except -1 nogil:
        cdef const double* matrix
        cdef Py_ssize_t n = self.n_states, i, j, n_arcs = 0, at = 0
        if self.matrix.values == NULL:
            arcs[0] = self.sparse.arcs
        else:
            matrix = <const double*>(self.matrix.values + item * self.matrix.step)
            for i in range(n * n):
                n_arcs += matrix[i] > -INFINITY
            take_arcs(arcs, n, n_arcs, scratch)
            for j in range(n):
                for i in range(n):
                    if matrix[i * n + j] > -INFINITY and at < n_arcs:
                        arcs.sources[at], arcs.weights[at] = i, matrix[i * n + j]
                        at += 1
                arcs.starts[j + 1] = at
                note_work(scratch, 4 * n)
        self.has_backward_arcs = False
        for j in range(n):
            self.has_backward_arcs |= arcs.starts[j] < arcs.starts[j + 1] and arcs.sources[arcs.starts[j + 1] - 1] > j
        if self.has_backward_arcs and self.start.values == NULL:
            with gil:
                refuse(NEEDS_START, "log_transitions")
        return 0

    cdef void copy_ends(self, Graph* graph, Py_ssize_t item, Py_ssize_t n_lanes) noexcept nogil:
        """By default a path starts in the first state; it ends in the last, or anywhere if it can go back."""
        cdef Py_ssize_t lane, j, own
        for lane in range(n_lanes):
            own = min(item + lane, self.n_items - 1)
            for j in range(self.n_states):
                if self.start.values != NULL:
                    graph.start[j * n_lanes + lane] = (<const double*>(self.start.values + own * self.start.step))[j]
                elif j == 0:
                    graph.start[lane] = 0
                if self.end.values != NULL:
                    graph.end[j * n_lanes + lane] = (<const double*>(self.end.values + own * self.end.step))[j]
                elif j == self.n_states - 1 or self.has_backward_arcs:
                    graph.end[j * n_lanes + lane] = 0

    cdef void copy_slots(self, Band* band, Py_ssize_t item, Py_ssize_t n_lanes) noexcept nogil:
        cdef Py_ssize_t lane, j
        cdef const int64_t* given
        for lane in range(n_lanes if self.has_slots else 0):
            given = <const int64_t*>(self.slots.values + min(item + lane, self.n_items - 1) * self.slots.step)
            for j in range(self.n_states):
                band.slot_first[j * n_lanes + lane] = given[2 * j]
                band.slot_last[j * n_lanes + lane] = given[2 * j + 1]

    cdef Table table(self, Py_ssize_t item, Py_ssize_t n_lanes, int32_t* places) noexcept nogil:
        """`places` has room for whole blocks of states."""
        cdef Py_ssize_t lane, j, own, n = self.n_states * n_lanes
        cdef Table table
        cdef bint in_order = n_lanes == 1 and self.columns.values == NULL
        for lane in range(n_lanes):
            own = min(item + lane, self.n_items - 1)
            for j in range(self.n_states):
                places[j * n_lanes + lane] = (own - item) * self.n_frames * self.n_columns + (
                    j if self.columns.values == NULL
                    else (<const int64_t*>(self.columns.values + own * self.columns.step))[j])
        for j in range(n, whole_vectors(n) * LANES):
            places[j] = 0
        table.places, table.n_whole, table.block_step = places, n // LANES if in_order else 0, LANES
        point_at(&table, self.scores.values + item * self.scores.step if item else self.scores.values, self.is_double,
                 self.n_columns, 0)
        table.side_by_side = n_lanes > 1 and self.columns.values == NULL
        if n_lanes == 1 and self.n_frames:
            allow_whole_rows(&table, self.n_frames, self.n_columns, in_order)
        return table


cdef Problem new_problem(bint batched):
    cdef Problem problem = Problem.__new__(Problem)
    problem.owners, problem.batched, problem.n_items = [None], batched, 1
    return problem


cdef Problem read_problem(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, bint batched):
    cdef Problem problem = new_problem(batched)
    cdef cnp.ndarray scores = problem.measure_scores(log_emissions)
    problem.read_model(log_transitions, slots, log_start, log_end, columns, beam)
    problem.read_scores(scores)  # last, as it may make a large copy
    return problem
