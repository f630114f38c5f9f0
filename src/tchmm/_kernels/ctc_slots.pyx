"""A text's slots: from rough times, and from how far a path leads chance.

A better path leaves the known one and rejoins it, and is cheaper in between. If it enters a state at frame t, and the
known one does at frame e, then such a detour spans both t and e. On a detour, frames meet tokens that are not their
own, and so cost what chance does (`ctc_chance.pyx`). A slot therefore ends where the known path has a safe lead over
chance in every span that holds both frames. Where that path is poor, the slots reach out on either side until its
lead has made up for the loss.
"""
from libc.math cimport log
from libc.stdint cimport int32_t, uint8_t

from tchmm._kernels.ctc_anchors cimport mark_repeats
from tchmm._kernels.ctc_text cimport odds_of_skip, pause_before
from tchmm._kernels.scratch cimport take

cdef enum:
    STRETCH = 32  # frames whose lead is judged together
    MOST_SKIPPED = 64  # tokens that count as a loss in one stretch; a detour would have to skip the rest of a book too

cdef double TRUSTED_SHARE = 0.75  # of a lead: real text is more like itself than drawn tokens are
cdef double LEAST_LOG_ODDS = 4  # against a detour anywhere in the recording


cdef struct Stretch:
    double highest  # the path's lead since the first frame, as a log of odds: at its highest before this stretch
    double lowest  # and at its lowest from here on
    bint is_perfect  # no detour can save anything here


cdef int take_slots(Slots* slots, const Text* text, Scratch* scratch) except -1 nogil:
    slots.first = <int32_t*>take(scratch, text.n_states * sizeof(int32_t))
    slots.last = <int32_t*>take(scratch, text.n_states * sizeof(int32_t))
    return 0


cdef int slots_of_lines(Slots* slots, const Text* text, const int64_t* windows, Py_ssize_t n_frames,
                        Scratch* scratch) except -1 nogil:
    """`windows` has each line's first and last frame. A gap may be entered in the window of either neighbour."""
    cdef Py_ssize_t line, pause, state
    take_slots(slots, text, scratch)
    for line in range(text.n_lines + 1):
        pause = pause_before(text, line)
        for state in range(pause, pause + 2):
            slots.first[state] = windows[2 * line - 2] if line else 0
            slots.last[state] = windows[2 * line + 1] if line < text.n_lines else n_frames - 1
        for state in range(pause + 2, pause_before(text, line + 1) if line < text.n_lines else 0):
            slots.first[state], slots.last[state] = windows[2 * line], windows[2 * line + 1]
    return 0


cdef void add_up_leads(Stretch* stretches, Py_ssize_t n, const Text* text, const Frames* frames, const Chance* chance,
                       Path path, const uint8_t* repeated) noexcept nogil:
    cdef Py_ssize_t i, t, stop, token = 0, n_skipped
    cdef double lead, cost
    cdef bint unique
    stretches[0].highest = stretches[0].lowest = 0
    for i in range(n):
        lead, cost, unique, stop = 0, 0, not repeated[token], min((i + 1) * STRETCH, frames.n_frames)
        n_skipped = (text.n_states - 2 - path.states[stop - 1]) // 2 if i == n - 1 else 0
        for t in range(i * STRETCH, stop):
            lead += chance.costs[t]
            cost += path.costs[t]
            n_skipped += max(path.states[t] - (path.states[t - 1] if t else 0) - 1, 0) // 2
        while token + 1 < text.n_tokens and text.states[token + 1] <= path.states[stop - 1]:
            token += 1
            unique &= not repeated[token]
        lead = max((lead - cost) * chance.sharpness, -1e9) - odds_of_skip(text, min(n_skipped, MOST_SKIPPED))
        if lead > 0:  # over a repeated passage, its other copy would lead as far
            lead *= TRUSTED_SHARE * unique
        stretches[i].is_perfect = cost == 0 and not n_skipped
        stretches[i + 1].lowest = stretches[i].lowest + lead
        stretches[i + 1].highest = max(stretches[i].highest, stretches[i + 1].lowest)
    for i in range(n - 1, -1, -1):
        stretches[i].lowest = min(stretches[i].lowest, stretches[i + 1].lowest)


cdef void add_piece(Doubts* doubts, const Text* text, Path path, Py_ssize_t first, Py_ssize_t last,
                    Py_ssize_t n_frames) noexcept nogil:
    """Those frames, as a piece of their own or as more of the last one."""
    if doubts.n_pieces and first <= doubts.pieces[doubts.n_pieces - 1].last_frame:
        doubts.n_pieces -= 1
        first = doubts.pieces[doubts.n_pieces].first_frame
    doubts.pieces[doubts.n_pieces] = Piece(
        path.states[first] if first else 0, path.states[last] if last < n_frames - 1 else text.n_states - 1, first,
        last, first == 0, last == n_frames - 1)
    doubts.n_pieces += 1


cdef int find_doubts(Doubts* doubts, const Text* text, const Frames* frames, const Chance* chance, Path path,
                     Slots allowed, Scratch* scratch) except -1 nogil:
    """The slots, and the pieces of the path that a detour within them could improve."""
    cdef Py_ssize_t n = (frames.n_frames + STRETCH - 1) // STRETCH, i, t, state = 0, early = 0, late = 0, first, last
    cdef Stretch* stretches = <Stretch*>take(scratch, (n + 1) * sizeof(Stretch))
    cdef double margin = log(n) + LEAST_LOG_ODDS
    cdef Slots slots
    take_slots(&slots, text, scratch)
    doubts[0] = Doubts(slots, <Piece*>take(scratch, n * sizeof(Piece)), 0, 0)
    add_up_leads(stretches, n, text, frames, chance, path, mark_repeats(text, chance.surprise, scratch))
    for i in range(n):
        while early < i and stretches[early + 1].highest + margin <= stretches[i].lowest:
            early += 1
        late = max(late, i + 1)
        while late < n and stretches[late].lowest < stretches[i + 1].highest + margin:
            late += 1
        first, last = max(early * STRETCH - 1, 0), min(late * STRETCH, frames.n_frames - 1)
        if not stretches[i].is_perfect:
            add_piece(doubts, text, path, first, last, frames.n_frames)
        for state in range(state, path.states[(i + 1) * STRETCH - 1] + 1 if i + 1 < n else text.n_states):
            slots.first[state], slots.last[state] = first, last
        state = path.states[min((i + 1) * STRETCH, frames.n_frames) - 1] + 1
    t = 0
    for state in range(text.n_states if allowed.first != NULL else 0):
        while t < frames.n_frames - 1 and path.states[t] < state:
            t += 1  # the known path stays inside, even where it skips a line outside that line's window
        slots.first[state] = min(max(slots.first[state], allowed.first[state]), t)
        slots.last[state] = max(min(slots.last[state], allowed.last[state]), t)
    for i in range(doubts.n_pieces):
        first, last = doubts.pieces[i].first_frame, doubts.pieces[i].last_frame
        for state in range(doubts.pieces[i].first_state, doubts.pieces[i].last_state + 1):
            doubts.n_cells += min(slots.last[state], last) - max(slots.first[state], first) + 1
    return 0
