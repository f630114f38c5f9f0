"""Align a text with a CTC model's scores: which searches to run on the engine, and with which slots.

A draft follows the greedy decoding where that is the text, and is searched for in between. A second search then runs
in the slots that the draft's lead over chance leaves open (`ctc_slots.pyx`).

Costs are never negative, so a beam as wide as the draft's cost cannot lose the best path. If the trellis is small, or
the slots would save nothing, the second search has that beam or none, and its result is proved.
"""
cimport numpy as cnp
from libc.math cimport INFINITY, fabs
from libc.stdint cimport int64_t

from tchmm._kernels.arrays cimport as_numbers
from tchmm._kernels.ctc_anchors cimport Anchors, find_anchors
from tchmm._kernels.ctc_chance cimport Chance, choose_sharpness, count_tokens, price_frames
from tchmm._kernels.ctc_frames cimport Frames, cost_at, probability, survey
from tchmm._kernels.ctc_search cimport Outcome, search_piece
from tchmm._kernels.ctc_slots cimport Doubts, Path, find_doubts, slots_of_lines
from tchmm._kernels.ctc_text cimport Piece, Slots, Text, cost_of_moves, count_arcs, frames_needed, lay_out
from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take

from tchmm import limits
from tchmm.errors import InputError, LimitError, NoPathError

cnp.import_array()

cdef enum:  # these choose the quickest way
    FEW_STATES = 96  # one search of all of them takes less than finding anchors
    SMALL_TRELLIS = 4_000_000  # cells; it is always proved
    WIDE_PIECE = 1_000  # states; a draft's piece gets a beam if it is both wide and large
    LARGE_PIECE = 20_000_000  # cells

cdef double DRAFT_BEAM = 100  # as a log of odds: a cost, times the sharpness of `ctc_chance.pyx`
cdef double STATES_PER_COST = 2  # about how many a beam keeps, for each such unit
cdef Py_ssize_t MOST_TOKENS = limits.TEXT_TOKENS
cdef Py_ssize_t MOST_FRAMES = limits.ALIGNED_FRAMES
cdef Py_ssize_t MOST_COLUMNS = limits.CTC_COLUMNS


cdef struct Job:
    Frames frames
    Text text
    Chance chance
    Slots allowed  # by the caller's rough times
    Doubts doubts
    Scratch scratch
    Path path  # the best so far
    double score
    int64_t log_additions
    bint proved


cdef int search(Job* job, Piece piece, Slots slots, double beam) except -1 nogil:
    """Put a piece's best path in its place, if it has one. A negative beam is none."""
    cdef Py_ssize_t t, column
    cdef Outcome found
    search_piece(&found, &job.frames, &job.text, job.chance.costs, piece, slots, beam, job.path.states)
    job.log_additions += found.log_additions
    note_work(&job.scratch, 4 * found.log_additions)
    job.score = found.score
    for t in range(piece.first_frame, piece.last_frame + 1 if found.score > -INFINITY and not job.proved else 0):
        column = job.text.columns[job.path.states[t]]
        job.path.costs[t] = (
            max(job.chance.costs[t], 0) if column == job.text.filler_column else cost_at(&job.frames, t, column))
    return found.score > -INFINITY


cdef int search_all(Job* job, double beam) except -1 nogil:
    job.proved = True
    return search(job, Piece(0, job.text.n_states - 1, 0, job.frames.n_frames - 1, True, True), job.allowed, beam)


cdef double cost_of_path(const Job* job) noexcept nogil:
    cdef double total = 0
    cdef Py_ssize_t t
    for t in range(job.frames.n_frames):
        total += job.path.costs[t]
    return total + cost_of_moves(&job.text, job.path.states, job.frames.n_frames)


cdef inline double sharpness(Job* job) except -1 nogil:
    if not job.chance.sharpness:
        choose_sharpness(&job.chance, &job.frames, &job.scratch)
    return job.chance.sharpness


cdef inline Piece between(const Job* job, const Anchors* anchors, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    """From one anchor to another. Past the first and the last lie the ends of the trellis."""
    cdef Piece piece = Piece(0, job.text.n_states - 1, 0, job.frames.n_frames - 1, left < 0, right >= anchors.count)
    if not piece.opens:
        piece.first_state = job.text.states[anchors.tokens[left]]
        piece.first_frame = job.frames.heard_at[anchors.heard[left]]
    if not piece.closes:
        piece.last_state = job.text.states[anchors.tokens[right]]
        piece.last_frame = job.frames.heard_at[anchors.heard[right]]
    return piece


cdef void follow_greedy(Job* job, const Anchors* anchors, Py_ssize_t left, Py_ssize_t right) noexcept nogil:
    """Between these anchors the greedy decoding is the text, so its frames are a path that costs nothing."""
    cdef Py_ssize_t t, token = anchors.tokens[left] - 1, heard = anchors.heard[left], blank = job.frames.blank
    cdef Py_ssize_t previous = blank, best
    for t in range(job.frames.heard_at[heard], job.frames.heard_at[anchors.heard[right]] + 1):
        best = job.frames.best[t]
        token += (best != previous) & (best != blank)
        job.path.states[t], job.path.costs[t], previous = job.text.states[token] + (best == blank), 0, best


cdef int draft(Job* job, const Anchors* anchors) except -1 nogil:
    """Find some path through the anchors, or round those that leave none. False if there is none at all."""
    cdef Py_ssize_t left = -1, right, reach
    cdef double n_states, beam
    cdef Piece piece
    while left < anchors.count:
        right = left
        while 0 <= right < anchors.count - 1 and anchors.tokens[right + 1] == anchors.tokens[right] + 1 and (
                anchors.heard[right + 1] == anchors.heard[right] + 1):
            right += 1
        if right > left:
            follow_greedy(job, anchors, left, right)
        left, right, reach = right, right + 1, 1
        piece = between(job, anchors, left, right)
        n_states = piece.last_state - piece.first_state
        beam = DRAFT_BEAM / sharpness(job) if n_states > WIDE_PIECE and (
            n_states * (piece.last_frame - piece.first_frame) > LARGE_PIECE) else -1
        job.proved = piece.opens and piece.closes and beam < 0
        while not search(job, piece, job.allowed, beam):
            if job.proved:
                return False
            left, right, reach, beam = left - reach, right + reach, 2 * reach, -1
            piece = between(job, anchors, left, right)
            job.proved = piece.opens and piece.closes
        left = right
    return True


cdef inline bint is_brief(const Job* job) noexcept nogil:
    return not job.text.n_lines and job.text.n_states <= FEW_STATES


cdef int find_path(Job* job, bint exact) except -1 nogil:
    cdef double n_frames = job.frames.n_frames, n_cells = n_frames * job.text.n_states, cost, beam_states
    cdef Py_ssize_t i
    cdef Anchors anchors
    if is_brief(job):
        return search_all(job, -1)
    find_anchors(&anchors, &job.frames, &job.text, job.chance.surprise, job.allowed, &job.scratch)
    job.text.agreement = anchors.n_covered / max(min(job.text.n_tokens, job.frames.n_heard), 1.0)
    if n_cells <= SMALL_TRELLIS and 2 * anchors.count < job.text.n_tokens:  # the beam would be no narrower
        return search_all(job, -1)
    job.path.costs = <double*>take(&job.scratch, job.frames.n_frames * sizeof(double))
    if not draft(job, &anchors) or job.proved:
        return 0
    cost = cost_of_path(job)
    if cost == 0:  # every frame has its best score
        job.score, job.proved = job.frames.ceiling, True
        return 0
    cost += 1e-6 * (1 + cost + fabs(job.frames.ceiling))  # for rounding
    if n_cells <= SMALL_TRELLIS:
        return search_all(job, cost)
    beam_states = STATES_PER_COST * cost * sharpness(job)
    if not exact:
        if job.chance.costs == NULL:
            price_frames(&job.chance, &job.frames, &job.scratch)
        find_doubts(&job.doubts, &job.text, &job.frames, &job.chance, job.path, job.allowed, &job.scratch)
        if job.doubts.n_cells < min(n_cells / 2, beam_states * n_frames):
            for i in range(job.doubts.n_pieces):
                search(job, job.doubts.pieces[i], job.doubts.slots, -1)
            job.score = job.frames.ceiling - cost_of_path(job)
            return 0
    return search_all(job, cost if 2 * beam_states < job.text.n_states else -1)


cdef int prepare(Job* job, const int64_t* windows) except -1 nogil:
    lay_out(&job.text, job.frames.blank, job.frames.n_columns, &job.scratch)
    survey(&job.frames, not is_brief(job), &job.scratch)
    job.path.states = <int64_t*>take(&job.scratch, job.frames.n_frames * sizeof(int64_t))
    job.log_additions, job.allowed, job.chance.costs = 0, Slots(NULL, NULL), NULL
    if not is_brief(job):
        count_tokens(&job.chance, &job.frames, &job.text, &job.scratch)
    if job.text.n_lines:
        job.text.sharpness = sharpness(job)
        price_frames(&job.chance, &job.frames, &job.scratch)
    if windows != NULL:
        slots_of_lines(&job.allowed, &job.text, windows, job.frames.n_frames, &job.scratch)
    return 0


cdef void read_path(const Job* job, int64_t* starts, int64_t* ends, double* confidences) noexcept nogil:
    cdef Py_ssize_t token, state, first, t = 0
    cdef double total
    for token in range(job.text.n_tokens):
        state, total = job.text.states[token], 0
        while t < job.frames.n_frames and job.path.states[t] < state:
            t += 1
        first = t
        while t < job.frames.n_frames and job.path.states[t] == state:
            total += probability(&job.frames, t, job.text.columns[state])
            t += 1
        starts[token], ends[token] = first if t > first else -1, t if t > first else -1
        confidences[token] = total / max(t - first, 1)


cdef cnp.ndarray slots_of_tokens(const Job* job):
    cdef cnp.npy_intp[2] shape = [job.text.n_tokens, 2]
    cdef cnp.ndarray slots = cnp.PyArray_EMPTY(2, shape, cnp.NPY_INT64, 0)
    cdef Py_ssize_t token
    for token in range(job.text.n_tokens):
        (<int64_t*>slots.data)[2 * token] = job.doubts.slots.first[job.text.states[token]]
        (<int64_t*>slots.data)[2 * token + 1] = job.doubts.slots.last[job.text.states[token]]
    return slots


cdef cnp.ndarray read_scores(Frames* frames, cnp.ndarray log_probs, Py_ssize_t blank):
    if log_probs.ndim != 2 or not cnp.PyArray_SIZE(log_probs):
        raise InputError(f"log_probs has shape {(<object>log_probs).shape}; it needs (frames, tokens), with at least "
                         "one of each. Align the recordings of a batch one by one")
    frames.n_frames, frames.n_columns = log_probs.shape[0], log_probs.shape[1]
    if frames.n_frames > MOST_FRAMES:
        raise LimitError(f"log_probs has {frames.n_frames:,} frames; the limit is {MOST_FRAMES:,}. Align it in parts")
    if frames.n_columns > MOST_COLUMNS:
        raise LimitError(f"log_probs has {frames.n_columns:,} columns; the limit is {MOST_COLUMNS:,}")
    if not -frames.n_columns <= blank < frames.n_columns:
        raise InputError(f"blank is {blank}, but log_probs has columns 0 to {frames.n_columns - 1}")
    if not (cnp.PyArray_TYPE(log_probs) == cnp.NPY_FLOAT16 and cnp.PyArray_ISCARRAY_RO(log_probs)):
        log_probs = as_numbers(log_probs, "log_probs", cnp.NPY_FLOAT32)
    frames.values, frames.value_bytes = log_probs.data, cnp.PyArray_ITEMSIZE(log_probs)
    frames.blank = blank + frames.n_columns * (blank < 0)
    return log_probs


cdef int read_tokens(Job* job, tokens) except -1:
    cdef cnp.ndarray given = as_numbers(tokens, "tokens", cnp.NPY_INT64)
    cdef Py_ssize_t n = cnp.PyArray_SIZE(given), i
    if n > MOST_TOKENS:
        raise LimitError(f"the text has {n:,} tokens; the limit is {MOST_TOKENS:,}. Align it in parts")
    cdef int64_t* own = <int64_t*>take(&job.scratch, n * sizeof(int64_t))  # another thread cannot change a copy
    for i in range(n):
        own[i] = (<const int64_t*>given.data)[i]
        if own[i] == job.frames.blank:
            raise InputError(f"token {i} is {own[i]}, the blank; leave blanks and padding out of the text, or pass the "
                             "model's own blank=")
        if not 0 <= own[i] < job.frames.n_columns:
            raise InputError(f"token {i} is {own[i]}, but log_probs has columns 0 to {job.frames.n_columns - 1}; use "
                             "the model's own ids, and scores of shape (frames, tokens)")
    job.text.tokens, job.text.n_tokens = own, n
    return 0


def align(log_probs, tokens, Py_ssize_t blank, const int64_t[::1] line_starts, const int64_t[:, ::1] windows,
          bint exact):
    """(starts, ends, confidences, score, log-additions, those of the conventional trellis, slots or None).

    line_starts: from 0, ascending, and then the number of tokens; None for one list.
    windows: (lines, 2), the first and last frame of each, both ascending; or None.
    """
    cdef Job job
    cdef cnp.ndarray _scores = read_scores(&job.frames, log_probs, blank), starts, ends, confidences
    cdef cnp.npy_intp n_tokens
    job.scratch, job.text.n_lines = new_scratch(), 0
    try:
        read_tokens(&job, tokens)
        if line_starts is not None and job.text.n_tokens:
            job.text.line_starts, job.text.n_lines = &line_starts[0], line_starts.shape[0] - 1
        elif frames_needed(&job.text) > job.frames.n_frames:
            raise NoPathError(f"the text is too long for the audio: its {job.text.n_tokens:,} tokens need "
                              f"{frames_needed(&job.text):,} frames, with a blank between repeated ones, and there are "
                              f"{job.frames.n_frames:,}. If part of it was not spoken, pass it as a list of lines")
        n_tokens = job.text.n_tokens
        starts = cnp.PyArray_EMPTY(1, &n_tokens, cnp.NPY_INT64, 0)
        ends = cnp.PyArray_EMPTY(1, &n_tokens, cnp.NPY_INT64, 0)
        confidences = cnp.PyArray_EMPTY(1, &n_tokens, cnp.NPY_FLOAT64, 0)
        try:
            with nogil:
                prepare(&job, &windows[0, 0] if windows is not None else NULL)
                find_path(&job, exact)
                if job.score > -INFINITY:
                    read_path(&job, <int64_t*>starts.data, <int64_t*>ends.data, <double*>confidences.data)
        except LimitError as error:  # the engine's remedies are not this caller's
            cause = "a proof needs too much of the trellis" if exact else "text and scores agree too little for slots"
            raise LimitError(f"{cause}: {str(error).partition(';')[0]}. Check the text, the ids and blank=; pass the "
                             "text as lines, with rough times= if you have them; or align it in parts") from None
        if job.score == -INFINITY:
            raise NoPathError("no complete path: every path of the text meets a score of -inf in log_probs")
        return (starts, ends, confidences, job.score, job.log_additions,
                count_arcs(&job.text) * (job.frames.n_frames - 1), None if job.proved else slots_of_tokens(&job))
    finally:
        release(&job.scratch)
