"""Tokens to the states and transitions that `ctc_text.pxd` describes."""
from tchmm._kernels.graph cimport Arcs, build_graph, take_arcs
from tchmm._kernels.scratch cimport take, take_zeros
from tchmm._kernels.vector cimport LANES

# What passing over speech or text costs, as logs of odds.
cdef double FILLER = 6  # to enter; its frames then cost what chance does
cdef double SKIPPED_TOKEN = 1
cdef double LONG_SKIP = 24
cdef double LONG_SKIPPED_TOKEN = 0.25


cdef Py_ssize_t free_column(const Text* text, Py_ssize_t blank, Py_ssize_t n_columns, Scratch* scratch) except -1 nogil:
    cdef float* used = take_zeros(scratch, n_columns + 1)
    cdef Py_ssize_t token, column = 0
    for token in range(text.n_tokens):
        used[text.tokens[token]] = 1
    while used[column] or column == blank:
        column += 1
    return column


cdef int lay_out(Text* text, Py_ssize_t blank, Py_ssize_t n_columns, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t state, token, line = 0
    text.n_states = pause_before(text, text.n_lines) + 2 if text.n_lines else 2 * text.n_tokens + 1
    text.filler_column = free_column(text, blank, n_columns, scratch) if text.n_lines else -1
    text.columns = <int32_t*>take(scratch, (text.n_states + LANES) * sizeof(int32_t))
    text.states = <int32_t*>take(scratch, text.n_tokens * sizeof(int32_t))
    for state in range(text.n_states + LANES):
        text.columns[state] = blank
    for token in range(text.n_tokens):
        line += line < text.n_lines and token == text.line_starts[line]
        text.states[token] = 2 * token + 1 + line
        text.columns[text.states[token]] = text.tokens[token]
    for line in range(text.n_lines + 1 if text.n_lines else 0):
        text.columns[pause_before(text, line) + 1] = text.filler_column
    return 0


cdef Py_ssize_t frames_needed(const Text* text) noexcept nogil:
    cdef Py_ssize_t token, count = text.n_tokens
    for token in range(text.n_tokens):
        count += is_doubled(text, token)
    return count


cdef double odds_of_skip(const Text* text, double n_tokens) noexcept nogil:
    """The cost of a skip is a line's benefit of the doubt, which it needs less the better the model hears the rest.

    Long skips come cheaper. Otherwise a text that was never spoken would gain by every line that fits by luck.
    """
    cdef double each = max(SKIPPED_TOKEN * (1 - text.agreement ** 4), LONG_SKIPPED_TOKEN)
    return min(each * n_tokens, LONG_SKIP + LONG_SKIPPED_TOKEN * n_tokens)


cdef inline double skipping(const Text* text, Py_ssize_t first_line, Py_ssize_t stop) noexcept nogil:
    return odds_of_skip(text, text.line_starts[stop] - text.line_starts[first_line]) / text.sharpness


cdef double cost_of_moves(const Text* text, const int64_t* path, Py_ssize_t n_frames) noexcept nogil:
    """What a path pays for its skips and fillers."""
    cdef Py_ssize_t t, n_fillers = 0, n_passed = 0, before  # lines whose first token is not ahead
    cdef double total = 0
    if not text.n_lines:
        return 0
    for t in range(n_frames):
        n_fillers += (text.columns[path[t]] == text.filler_column) & (
            t == 0 or text.columns[path[t - 1]] != text.filler_column)
        before = n_passed
        while n_passed < text.n_lines and pause_before(text, n_passed) + 2 <= path[t]:
            n_passed += 1
        if n_passed > before:
            total += skipping(text, before, n_passed - (path[t] < pause_before(text, n_passed)))
    return total + skipping(text, n_passed, text.n_lines) + n_fillers * FILLER / text.sharpness


cdef struct Listing:  # of a piece's arcs, state by state
    Arcs* arcs  # NULL to count them only
    Py_ssize_t n_arcs
    Py_ssize_t first_state
    Py_ssize_t last_state


cdef inline void add(Listing* listing, Py_ssize_t source, Py_ssize_t state, double cost) noexcept nogil:
    if listing.first_state <= source and state <= listing.last_state:
        if listing.arcs != NULL:
            listing.arcs.sources[listing.n_arcs] = source - listing.first_state
            listing.arcs.weights[listing.n_arcs] = 0.0 - cost
            listing.arcs.starts[state - listing.first_state + 1] = listing.n_arcs + 1
        listing.n_arcs += 1


cdef void list_gap(Listing* listing, const Text* text, Slots slots, Py_ssize_t line) noexcept nogil:
    """Each skip takes a frame, so they come in lengths of 1, 2, 4, ... lines.

    Only those that the slots allow are made: any other would keep its source live for nothing.
    """
    cdef Py_ssize_t pause = pause_before(text, line), longest = 0, length = 1, state, source
    while length <= line and (
            slots.first == NULL or slots.first[pause] <= slots.last[pause_before(text, line - length) + 2]):
        longest, length = length, 2 * length
    for state in range(pause, pause + 2):
        length = longest
        while length:
            source = pause_before(text, line - length) + state - pause
            if state == pause:
                add(listing, source - 1, state, skipping(text, line - length, line))
            add(listing, source, state, skipping(text, line - length, line))
            length //= 2
        for source in range(pause - 1, state):
            add(listing, source, state, 0 if state == pause else FILLER / text.sharpness)
        add(listing, state, state, 0)


cdef Py_ssize_t last_token_before(const Text* text, Py_ssize_t state) noexcept nogil:
    """Or 0, if there is none."""
    cdef Py_ssize_t low = 0, high = text.n_tokens
    while high - low > 1:
        if text.states[(low + high) // 2] < state:
            low = (low + high) // 2
        else:
            high = (low + high) // 2
    return low


cdef inline Py_ssize_t list_arcs(Arcs* arcs, const Text* text, Piece piece, Slots slots) noexcept nogil:
    """For each token, those into the blank or the gap before it, and then those into itself."""
    cdef Listing listing = Listing(arcs, 0, piece.first_state, piece.last_state)
    cdef Py_ssize_t token, state, before
    for token in range(last_token_before(text, piece.first_state), text.n_tokens + 1):
        before = text.states[token - 1] if token else -1
        state = text.states[token] if token < text.n_tokens else text.n_states
        if before >= piece.last_state:
            break
        if state - before == 3:
            list_gap(&listing, text, slots, before + 1 - 2 * token)
        else:
            add(&listing, before, before + 1, 0)
            add(&listing, before + 1, before + 1, 0)
        if token < text.n_tokens and not is_doubled(text, token):
            add(&listing, before, state, 0)
        if state - before == 3:
            add(&listing, state - 2, state, 0)
        add(&listing, state - 1, state, 0)
        add(&listing, state, state, 0)
    return listing.n_arcs


cdef Py_ssize_t count_arcs(const Text* text) noexcept nogil:
    """Those of the conventional trellis."""
    if not text.n_lines:
        return 6 * text.n_tokens - frames_needed(text) + (text.n_tokens == 0)
    return list_arcs(NULL, text, Piece(0, text.n_states - 1, 0, 0, True, True), Slots(NULL, NULL))


cdef inline void set_weight(double* weights, Piece piece, Py_ssize_t state, double cost) noexcept nogil:
    if piece.first_state <= state <= piece.last_state:
        weights[state - piece.first_state] = 0.0 - cost


cdef void open_ends(Graph* graph, const Text* text, Piece piece, Slots slots) noexcept nogil:
    """A text of lines may start and end in any gap, by skipping the rest."""
    cdef Py_ssize_t line, pause, state
    for state in range(2 if piece.opens and not text.n_lines else 1):
        set_weight(graph.start, piece, piece.first_state + state, 0)
    for state in range(2 if piece.closes and not text.n_lines else 1):
        set_weight(graph.end, piece, piece.last_state - state, 0)
    for line in range(text.n_lines + 1 if text.n_lines and (piece.opens or piece.closes) else 0):
        pause = pause_before(text, line)
        for state in range(pause, min(pause + 3, text.n_states) if piece.opens else 0):
            if slots.first == NULL or slots.first[state] == 0:
                set_weight(graph.start, piece, state,
                           skipping(text, 0, line) + (state == pause + 1) * FILLER / text.sharpness)
        for state in range(pause - 1, pause + 2 if piece.closes else -1):
            if line == text.n_lines or slots.first == NULL or slots.last[pause + 2] >= piece.last_frame:
                set_weight(graph.end, piece, state, skipping(text, line, text.n_lines))


cdef int build_text_graph(Graph* graph, const Text* text, Piece piece, Slots slots, Scratch* scratch) except -1 nogil:
    """The graph's state 0 is the piece's first. It serves only for these slots."""
    cdef Py_ssize_t n_states = piece.last_state - piece.first_state + 1
    cdef Arcs arcs
    take_arcs(&arcs, n_states, list_arcs(NULL, text, piece, slots) if text.n_lines else 3 * n_states, scratch)
    list_arcs(&arcs, text, piece, slots)
    build_graph(graph, &arcs, False, scratch)
    open_ends(graph, text, piece, slots)
    return 0
