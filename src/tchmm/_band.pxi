# Which cells of a trellis are live, and how many log-additions they take.

cdef struct Arc:  # a transition into a state from another
    double weight
    Py_ssize_t source
    double source_number  # the same, ready for a lane


cdef struct State:
    double stay  # the self-loop's weight, -inf without one
    double start
    double end
    Arc* arcs  # by ascending source; never empty: a state that nothing enters has one arc of -inf from itself
    Py_ssize_t n_arcs


cdef struct Slot:  # frames, both inclusive
    Py_ssize_t first
    Py_ssize_t last


cdef struct BandRow:  # one state's part of the band of up to DLANES sequences
    dvec first_entry
    dvec last_entry
    Slot live  # in any lane
    Slot hull  # `live`, widened until both ends ascend with the state: the states of a frame are then one range
    Py_ssize_t trace  # frame t's back-pointers are at trace + t * n_lanes


cdef struct Load:
    int64_t log_additions
    int64_t cells


cdef struct Band:
    BandRow* rows
    Slot* live  # of the sequence added last
    Py_ssize_t n_states
    Py_ssize_t n_lanes
    Py_ssize_t[DLANES] lengths
    Py_ssize_t n_frames
    Load load  # of the sequence added last
    Py_ssize_t n_pointers  # that a traced sweep stores
    bint constrained


cdef inline Py_ssize_t overlap(Py_ssize_t first, Py_ssize_t last, Slot slot) noexcept nogil:
    return max(min(last, slot.last) - max(first, slot.first) + 1, 0)


cdef int take_band(Band* band, Py_ssize_t n_states, Scratch* scratch) except -1 nogil:
    band.rows = <BandRow*>take(scratch, n_states * sizeof(BandRow))
    band.live = <Slot*>take(scratch, n_states * sizeof(Slot))
    return 0


cdef void clear_band(Band* band, Py_ssize_t n_states, bint constrained) noexcept nogil:
    cdef Py_ssize_t j
    band.n_states, band.constrained, band.n_lanes, band.n_frames = n_states, constrained, 0, 0
    for j in range(n_states):
        band.rows[j].first_entry = band.rows[j].last_entry = dvec_splat(0.0)
        band.rows[j].live = Slot(PY_SSIZE_T_MAX, -1)


cdef Load add_lane(Band* band, const State* states, const Slot* slots, Py_ssize_t n_frames) noexcept nogil:
    """Give the next lane to a sequence, and tally the work of its own cells, whatever the other lanes hold.

    A state is live from its first entry (frame 0 if paths may start there) until the frame before its
    successors' last entry (the last frame if paths may end there). Unconstrained, every cell is live.
    """
    cdef Slot* live = band.live
    cdef BandRow* row
    cdef Slot slot = Slot(0, n_frames - 1)
    cdef Load load = Load(0, 0)
    cdef Py_ssize_t j, k, source, lane = band.n_lanes
    for j in range(band.n_states):
        live[j] = Slot(0, n_frames - 1)
    if band.constrained:
        for j in range(band.n_states):
            if states[j].start == -INFINITY:
                live[j].first = slots[j].first
            if states[j].end == -INFINITY:
                live[j].last = -1
        for j in range(band.n_states):
            for k in range(states[j].n_arcs):
                source = states[j].arcs[k].source
                if source != j:
                    live[source].last = max(live[source].last, min(slots[j].last, n_frames - 1) - 1)
    for j in range(band.n_states):
        row = band.rows + j
        if band.constrained:
            slot = Slot(slots[j].first, min(slots[j].last, n_frames - 1))
            (<double*>&row.first_entry)[lane] = slot.first
            (<double*>&row.last_entry)[lane] = slot.last
        if live[j].first <= live[j].last:
            row.live = Slot(min(row.live.first, live[j].first), max(row.live.last, live[j].last))
            load.cells += live[j].last - live[j].first + 1
            if states[j].stay != -INFINITY:
                load.log_additions += live[j].last - live[j].first
        for k in range(states[j].n_arcs):
            source = states[j].arcs[k].source
            if source != j:
                load.log_additions += overlap(live[source].first + 1, live[source].last + 1, slot)
    band.lengths[lane] = n_frames
    band.n_frames = max(band.n_frames, n_frames)
    band.n_lanes += 1
    band.load = load
    return load


cdef Load repeat_lane(Band* band) noexcept nogil:
    """`add_lane` for a sequence with the length and slots of the one before."""
    cdef Py_ssize_t j, lane = band.n_lanes
    cdef double* first
    cdef double* last
    for j in range(band.n_states if band.constrained else 0):
        first, last = <double*>&band.rows[j].first_entry, <double*>&band.rows[j].last_entry
        first[lane], last[lane] = first[lane - 1], last[lane - 1]
    band.lengths[lane] = band.lengths[lane - 1]
    band.n_lanes += 1
    return band.load


cdef void close_band(Band* band) noexcept nogil:
    """Finish a band whose lanes are all added."""
    cdef Py_ssize_t j, earliest = PY_SSIZE_T_MAX, latest = -1, n_pointers = 0
    cdef BandRow* row
    for j in range(band.n_states - 1, -1, -1):
        earliest = min(earliest, band.rows[j].live.first)
        band.rows[j].hull.first = earliest
    for j in range(band.n_states):
        row = band.rows + j
        latest = max(latest, row.live.last)
        row.hull.last = latest
        if row.live.first <= row.live.last:
            row.trace = n_pointers - row.live.first * band.n_lanes
            # A store is always DLANES wide. An odd number of cache lines keeps the states in different cache sets.
            n_pointers += (((row.live.last - row.live.first) * band.n_lanes + DLANES + 15) // 16 | 1) * 16
    band.n_pointers = n_pointers


cdef inline void advance_states(const Band* band, Py_ssize_t t, Py_ssize_t* bottom, Py_ssize_t* top) noexcept nogil:
    """Move range(bottom, top) on from an earlier frame so that it holds the states live at frame t."""
    while top[0] < band.n_states and band.rows[top[0]].hull.first <= t:
        top[0] += 1
    while bottom[0] < top[0] and band.rows[bottom[0]].hull.last < t:
        bottom[0] += 1


cdef void slots_in_frames(const double* fractions, Py_ssize_t n_states, Py_ssize_t n_frames, double alpha,
                          Slot* slots) noexcept nogil:
    """Turn (n_states, 2) shares of a sequence into slots that leave a path whenever n_frames >= n_states."""
    cdef Py_ssize_t j, spare = max(n_frames - n_states, 0)
    cdef double margin, first, last
    for j in range(n_states):
        margin = alpha * (fractions[2 * j + 1] - fractions[2 * j])
        # The 1e-9 keeps rounding from moving a bound that is a whole frame, such as 0.07 * 100.
        first = floor((fractions[2 * j] - margin) * n_frames + 1e-9)
        last = ceil((fractions[2 * j + 1] + margin) * n_frames - 1e-9)
        slots[j].first = <Py_ssize_t>min(first, <double>(j + spare)) if first > j else j
        slots[j].last = <Py_ssize_t>min(last, <double>(j + spare)) if last > j else j
        if j:
            slots[j].first = max(slots[j].first, slots[j - 1].first + 1)
    for j in range(n_states - 2, -1, -1):
        slots[j].last = min(slots[j].last, slots[j + 1].last - 1)
    for j in range(n_states):
        slots[j].last = max(slots[j].last, slots[j].first)
