# The trellis for users' own arrays of scores. A small call takes microseconds, so its checks are compiled too.

from tchmm import limits
from tchmm.errors import InputError, LimitError, NoPathError

cdef double LARGEST_SCORE = 1e100  # no sum of such scores overflows
cdef Py_ssize_t MOST_CELLS = limits.TRELLIS_CELLS
cdef Py_ssize_t MOST_STATES = limits.TRELLIS_STATES

cdef enum Fault:
    SOUND
    BAD_SCORE
    PROBABILITIES
    NEEDS_START


cdef struct Problem:  # one call's arrays; a step is 0 where all items share the array
    Py_ssize_t n_items
    Py_ssize_t n_frames
    Py_ssize_t n_states
    const char* scores
    bint is_double
    const int64_t* lengths
    const double* transitions
    Py_ssize_t transitions_step
    const int64_t* slots
    Py_ssize_t slots_step
    const double* start
    Py_ssize_t start_step
    const double* end
    Py_ssize_t end_step
    double* best_scores
    int64_t* log_additions
    int64_t* paths


cdef cnp.ndarray as_array(value, str name):
    cdef cnp.ndarray array
    try:
        array = value if cnp.PyArray_CheckExact(value) else cnp.PyArray_FROM_O(value)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be a rectangular array of numbers") from error
    if cnp.PyArray_SIZE(array) > MOST_CELLS:
        raise LimitError(f"{name} holds {array.size:,} values; the limit is {MOST_CELLS:,}")
    return array


cdef cnp.ndarray as_numbers(value, str name, int type_number):
    """`value` as an aligned C array of a type, in this machine's byte order; float32 may stay as it is."""
    cdef cnp.ndarray array = as_array(value, name)
    if type_number == cnp.NPY_FLOAT32 and cnp.PyArray_TYPE(array) != cnp.NPY_FLOAT32:
        type_number = cnp.NPY_FLOAT64
    if cnp.PyArray_TYPE(array) == type_number and cnp.PyArray_ISCARRAY_RO(array) and cnp.PyArray_ISNOTSWAPPED(array):
        return array
    if not cnp.PyArray_ISINTEGER(array):
        if type_number == cnp.NPY_INT64 and cnp.PyArray_SIZE(array):
            raise InputError(f"{name} must be integers (frame numbers), not {array.dtype}")
        if not cnp.PyArray_ISFLOAT(array):
            raise InputError(f"{name} must be real numbers, not {array.dtype}")
    return cnp.PyArray_FROM_OTF(array, type_number, cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


cdef Py_ssize_t item_step(cnp.ndarray array, str name, const Problem* problem, Py_ssize_t n_columns,
                          bint batched) except -1:
    """Check for shape (N, n_columns), or (N,) if n_columns is 0, with an optional axis of items in front."""
    cdef int n_axes = 2 if n_columns else 1, lead = array.ndim - n_axes
    if lead == 0 or (batched and lead == 1 and array.shape[0] == problem.n_items):
        if array.shape[lead] == problem.n_states and (n_columns == 0 or array.shape[lead + 1] == n_columns):
            return lead * problem.n_states * max(n_columns, 1)
    shape = (problem.n_states, n_columns)[:n_axes]
    wanted = f"{shape} or {(problem.n_items, *shape)}" if batched else shape
    raise InputError(f"{name} has shape {(<object>array).shape}; log_emissions with {shape[0]} states needs {wanted}")


cdef Fault check_scores(const floating* values, Py_ssize_t n_rows, Py_ssize_t n_columns) noexcept nogil:
    """Find NaN and +inf, and rows that all look like a softmax's output."""
    cdef Py_ssize_t i = 0, row, n = n_rows * n_columns
    cdef dvec limit = dvec_splat(LARGEST_SCORE), zero = dvec_splat(0.0), one = dvec_splat(1.0), n_sound = zero
    cdef double total = 0.0
    cdef bint fractional = False
    while i + 2 * DLANES <= n:
        n_sound += (dvec_if_greater(limit, load_scores(values + i, 1), one, zero)
                    + dvec_if_greater(limit, load_scores(values + i + DLANES, 1), one, zero))
        i += 2 * DLANES
    for row in range(DLANES):
        total += (<double*>&n_sound)[row]
    for i in range(i, n):
        total += values[i] < LARGEST_SCORE
    if total != n:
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
    if check_scores(values, 1, n) == BAD_SCORE:
        refuse(BAD_SCORE, name)
    for i in range(n):
        if not 0 <= values[i] <= 1:
            return 0
        positive |= values[i] > 0
    return refuse(PROBABILITIES, name) if positive else 0


cdef struct Graph:
    State* states
    Arc* arcs
    Py_ssize_t capacity
    const double* dense  # the matrix, if its states have many sources that lie close together; else NULL


cdef int build_graph(Graph* graph, const Problem* problem, Py_ssize_t item, Scratch* scratch) except -1 nogil:
    """List the transitions that exist in an item's matrix."""
    cdef Py_ssize_t n = problem.n_states, i, j, k, n_arcs = n, spans = 0
    cdef const double* matrix = problem.transitions + item * problem.transitions_step
    cdef bint backward = False
    cdef State* state
    for i in range(n * n):
        n_arcs += matrix[i] != -INFINITY
    if n_arcs > graph.capacity:
        graph.capacity = max(n_arcs, 2 * graph.capacity)
        graph.arcs = <Arc*>take(scratch, graph.capacity * sizeof(Arc))
    n_arcs = 0
    for j in range(n):
        state = graph.states + j
        state.stay, state.arcs, k = matrix[j * n + j], graph.arcs + n_arcs, 0
        for i in range(n):
            if matrix[i * n + j] != -INFINITY and i != j:
                state.arcs[k] = Arc(matrix[i * n + j], i, i)
                k += 1
        if k == 0:
            state.arcs[0], k = Arc(-INFINITY, j, j), 1
        backward |= state.arcs[k - 1].source > j
        spans += state.arcs[k - 1].source - state.arcs[0].source + 1
        state.n_arcs = k
        n_arcs += k
    graph.dense = matrix if n >= DENSE_TILE and n_arcs >= 8 * n and 2 * spans <= 3 * n_arcs else NULL
    if backward and problem.start == NULL:
        with gil:
            refuse(NEEDS_START, "log_transitions")
    for j in range(n):
        state = graph.states + j
        state.start = 0.0 if j == 0 else -INFINITY
        state.end = 0.0 if j == n - 1 or backward else -INFINITY
        if problem.start != NULL:
            state.start = problem.start[item * problem.start_step + j]
        if problem.end != NULL:
            state.end = problem.end[item * problem.end_step + j]
    return note_work(scratch, n * n)


cdef inline void write_paths(const Trellis* trellis, const Band* band, Py_ssize_t n_lanes, int64_t* paths,
                             Py_ssize_t n_frames) noexcept nogil:
    """Each step back waits for the one before, so the lanes take turns."""
    cdef Py_ssize_t[DLANES] states, lengths
    cdef Py_ssize_t t, lane
    cdef const int32_t* pointers = trellis.pointers
    cdef const BandRow* rows = band.rows
    for lane in range(n_lanes):
        states[lane] = trellis.best_ends[lane]
        lengths[lane] = band.lengths[lane] if trellis.best_scores[lane] != -INFINITY else 0
    for t in range(n_frames - 1, -1, -1):
        for lane in range(n_lanes):
            paths[lane * n_frames + t] = states[lane] if t < lengths[lane] else -1
            if 0 < t < lengths[lane]:
                states[lane] = pointers[rows[states[lane]].trace + t * n_lanes + lane]


cdef int solve(const Problem* problem, bint batched, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t n = problem.n_states, item = 0, lane, n_lanes, j, length
    cdef Py_ssize_t item_bytes = problem.n_frames * n * (8 if problem.is_double else 4)
    cdef bint shared = not (problem.transitions_step or problem.start_step or problem.end_step)
    cdef Graph graph = Graph(<State*>take(scratch, n * sizeof(State)), NULL, 0, NULL)
    cdef Slot* slots = <Slot*>take(scratch, n * sizeof(Slot))
    cdef const int64_t* given
    cdef const char* values
    cdef Scores scores = Scores(NULL, problem.is_double, 0, n, 1)
    cdef Band band
    cdef Trellis trellis
    cdef Fault fault
    take_band(&band, n, scratch)
    take_trellis(&trellis, n, scratch)
    while item < problem.n_items:
        if item == 0 or not shared:
            build_graph(&graph, problem, item, scratch)
            trellis.matrix = graph.dense
        n_lanes = DLANES if shared and graph.dense == NULL and item + DLANES <= problem.n_items else 1
        clear_band(&band, n, problem.slots != NULL)
        for lane in range(item, item + n_lanes):
            length = problem.n_frames if problem.lengths == NULL else problem.lengths[lane]
            values = problem.scores + lane * item_bytes
            if problem.is_double:
                fault = check_scores(<const double*>values, length, n)
            else:
                fault = check_scores(<const float*>values, length, n)
            if fault != SOUND:
                with gil:
                    refuse(fault, f"log_emissions[{lane}]" if batched else "log_emissions")
            if lane > item and length == band.lengths[band.n_lanes - 1] and not problem.slots_step:
                problem.log_additions[lane] = repeat_lane(&band).log_additions
                continue
            if band.constrained:
                given = problem.slots + lane * problem.slots_step
                for j in range(n):
                    slots[j] = Slot(min(given[2 * j], length), min(given[2 * j + 1], length))
            problem.log_additions[lane] = add_lane(&band, graph.states, slots, length).log_additions
        close_band(&band)
        scores.values = problem.scores + item * item_bytes
        scores.lane_step = problem.n_frames * n if n_lanes > 1 else 0
        sweep(&trellis, graph.states, &band, &scores, problem.paths != NULL, scratch)
        for lane in range(n_lanes):
            problem.best_scores[item + lane] = trellis.best_scores[lane]
        if problem.paths != NULL and n_lanes == 1:
            write_paths(&trellis, &band, 1, problem.paths + item * problem.n_frames, problem.n_frames)
        elif problem.paths != NULL:
            write_paths(&trellis, &band, DLANES, problem.paths + item * problem.n_frames, problem.n_frames)
        item += n_lanes
    return 0


cdef cnp.ndarray describe_scores(Problem* problem, log_emissions, bint batched):
    cdef cnp.ndarray scores = as_array(log_emissions, "log_emissions")
    if scores.ndim != 2 + batched or scores.shape[batched] == 0 or scores.shape[batched + 1] == 0:
        wanted = "(items, frames, states)" if batched else "(frames, states)"
        raise InputError(f"log_emissions has shape {(<object>scores).shape}; it needs {wanted}, with at least one "
                         "frame and one state")
    problem.n_items = scores.shape[0] if batched else 1
    problem.n_frames, problem.n_states = scores.shape[batched], scores.shape[batched + 1]
    if problem.n_states > MOST_STATES:
        raise LimitError(f"log_emissions has {problem.n_states:,} states; the limit is {MOST_STATES:,}")
    scores = as_numbers(scores, "log_emissions", cnp.NPY_FLOAT32)
    problem.scores, problem.is_double = scores.data, cnp.PyArray_TYPE(scores) == cnp.NPY_FLOAT64
    problem.lengths, problem.slots, problem.start, problem.end, problem.paths = NULL, NULL, NULL, NULL, NULL
    problem.slots_step = problem.start_step = problem.end_step = 0
    return scores


cdef int check_and_solve(Problem* problem, log_transitions, slots, log_start, log_end, bint batched) except -1:
    cdef cnp.ndarray transitions = as_numbers(log_transitions, "log_transitions", cnp.NPY_FLOAT64), entry, start, end
    cdef Scratch scratch = new_scratch()
    cdef Py_ssize_t i
    problem.transitions_step = item_step(transitions, "log_transitions", problem, problem.n_states, batched)
    check_log_weights(transitions, "log_transitions")
    problem.transitions = <const double*>transitions.data
    if slots is not None:
        entry = as_numbers(slots, "slots", cnp.NPY_INT64)
        problem.slots_step = item_step(entry, "slots", problem, 2, batched)
        problem.slots = <const int64_t*>entry.data
        for i in range(cnp.PyArray_SIZE(entry)):
            if problem.slots[i] < 0:
                raise InputError(f"the slot of state {i // 2 % problem.n_states} is negative; frames count from 0")
    if log_start is not None:
        start = as_numbers(log_start, "log_start", cnp.NPY_FLOAT64)
        problem.start_step = item_step(start, "log_start", problem, 0, batched)
        check_log_weights(start, "log_start")
        problem.start = <const double*>start.data
    if log_end is not None:
        end = as_numbers(log_end, "log_end", cnp.NPY_FLOAT64)
        problem.end_step = item_step(end, "log_end", problem, 0, batched)
        check_log_weights(end, "log_end")
        problem.end = <const double*>end.data
    try:
        with nogil:
            solve(problem, batched, &scratch)
    finally:
        release(&scratch)
    return 0


def best_path(log_emissions, log_transitions, slots, log_start, log_end):
    """(score, path, log-additions) of one sequence; see `tchmm.viterbi`."""
    cdef Problem problem
    cdef double score
    cdef int64_t log_additions
    cdef cnp.ndarray scores = describe_scores(&problem, log_emissions, False)
    cdef cnp.ndarray path = cnp.PyArray_EMPTY(1, scores.shape, cnp.NPY_INT64, 0)
    problem.best_scores, problem.log_additions, problem.paths = &score, &log_additions, <int64_t*>path.data
    check_and_solve(&problem, log_transitions, slots, log_start, log_end, False)
    if score == -INFINITY:
        raise NoPathError
    return score, path, log_additions


def best_paths(log_emissions, log_transitions, slots, log_start, log_end, lengths, bint traced):
    """(scores, paths or None, log-additions) of a batch; see `tchmm.viterbi_batch`."""
    cdef Problem problem
    cdef cnp.ndarray scores = describe_scores(&problem, log_emissions, True), paths = None, frames
    cdef cnp.ndarray best = cnp.PyArray_EMPTY(1, scores.shape, cnp.NPY_FLOAT64, 0)
    cdef cnp.ndarray log_additions = cnp.PyArray_EMPTY(1, scores.shape, cnp.NPY_INT64, 0)
    cdef Py_ssize_t item
    if lengths is not None:
        frames = as_numbers(lengths, "lengths", cnp.NPY_INT64).copy()  # another thread cannot change a copy
        if frames.ndim != 1 or frames.shape[0] != problem.n_items:
            raise InputError(f"lengths has shape {(<object>frames).shape}; it needs ({problem.n_items},)")
        problem.lengths = <const int64_t*>frames.data
        for item in range(problem.n_items):
            if not 1 <= problem.lengths[item] <= problem.n_frames:
                raise InputError(f"lengths[{item}] is {problem.lengths[item]}; it must be 1 to {problem.n_frames}")
    if traced:
        paths = cnp.PyArray_EMPTY(2, scores.shape, cnp.NPY_INT64, 0)
        problem.paths = <int64_t*>paths.data
    problem.best_scores, problem.log_additions = <double*>best.data, <int64_t*>log_additions.data
    check_and_solve(&problem, log_transitions, slots, log_start, log_end, True)
    return best, paths, log_additions


def scale_slots(const double[:, ::1] fractions, Py_ssize_t n_frames, double alpha, Py_ssize_t[:, ::1] slots):
    """Fill (N, 2) `slots` from (N, 2) `fractions`; see `tchmm.scale_slots`."""
    slots_in_frames(&fractions[0, 0], fractions.shape[0], n_frames, alpha, <Slot*>&slots[0, 0])


def real_numbers(value, str name):
    """`value` as a C array of float64, or an `InputError` that names it."""
    return as_numbers(value, name, cnp.NPY_FLOAT64)
