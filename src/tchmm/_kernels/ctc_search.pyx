"""One piece of a text's trellis, on the engine."""
from libc.math cimport INFINITY

from tchmm._kernels.cells cimport LOOKUP_SIZE, splat
from tchmm._kernels.ctc_frames cimport copy_rows
from tchmm._kernels.ctc_text cimport build_text_graph
from tchmm._kernels.graph cimport Graph
from tchmm._kernels.history cimport Cursor, new_history, release_history, write_path
from tchmm._kernels.scores cimport Table, allow_whole_rows, point_at
from tchmm._kernels.scratch cimport Scratch, new_scratch, release, take
from tchmm._viterbi cimport BEST_PATH, Search, advance, count_additions, finish, start, take_search

cdef enum:
    TILE_VALUES = 2_048  # converted at a time


cdef int feed(Search* search, const Frames* frames, const Text* text, const float* chance_costs, Piece piece,
              Scratch* scratch) except -1 nogil:
    """Advance through the piece. Frames that the engine cannot read in place are converted, a few at a time."""
    cdef Py_ssize_t step = max(frames.width, text.filler_column + 1), n_rows = TILE_VALUES // step + 1
    cdef Py_ssize_t first = piece.first_frame, stop, t
    cdef bint is_double = frames.value_bytes == 8
    cdef double filler
    cdef Table table
    table.places, table.n_whole, table.block_step = text.columns + piece.first_state, 0, 0
    if frames.value_bytes > 2 and not text.n_lines:
        point_at(&table, frames.values + first * frames.n_columns * frames.value_bytes, is_double, frames.n_columns, 0)
        allow_whole_rows(&table, frames.n_frames - first, frames.n_columns, False)
        return advance(search, &table.scorer, piece.last_frame + 1 - first)
    cdef char* rows = <char*>take(scratch, (n_rows * step + LOOKUP_SIZE) * (8 if is_double else 4))
    while first <= piece.last_frame:
        stop = min(first + n_rows, piece.last_frame + 1)
        copy_rows(frames, first, stop, rows, step)
        for t in range(first, stop if text.n_lines else 0):
            filler = frames.peaks[t] - max(chance_costs[t], 0)
            if is_double:
                (<double*>rows)[(t - first) * step + text.filler_column] = filler
            else:
                (<float*>rows)[(t - first) * step + text.filler_column] = filler
        point_at(&table, rows, is_double, step, first - piece.first_frame)
        allow_whole_rows(&table, n_rows + LOOKUP_SIZE // step + 1, step, False)
        advance(search, &table.scorer, stop - piece.first_frame)
        first = stop
    return 0


cdef int search_piece(Outcome* found, const Frames* frames, const Text* text, const float* chance_costs, Piece piece,
                      Slots slots, double beam, int64_t* path) except -1 nogil:
    """Write the best path, if there is one, into its frames of `path`. A negative beam is none."""
    cdef Scratch scratch = new_scratch()
    cdef Graph graph
    cdef Search search
    cdef Cursor end
    cdef Py_ssize_t state, t
    cdef double score
    search.history = new_history(False)
    try:
        build_text_graph(&graph, text, piece, slots, &scratch)
        take_search(&search, graph.n_blocks, 0, BEST_PATH, slots.first != NULL, beam, &scratch)
        for state in range(graph.n_states if slots.first != NULL else 0):
            search.band.slot_first[state] = max(slots.first[piece.first_state + state] - piece.first_frame, 0)
            search.band.slot_last[state] = slots.last[piece.first_state + state] - piece.first_frame
        start(&search, &graph, splat(piece.last_frame + 1 - piece.first_frame))
        feed(&search, frames, text, chance_costs, piece, &scratch)
        score = finish(&search, 0, 1, graph.n_states, &end)
        if score > -INFINITY:
            write_path(end, &graph, 0, path + piece.first_frame)
            for t in range(piece.first_frame, piece.last_frame + 1):
                path[t] += piece.first_state
        found[0] = Outcome(score, count_additions(&search, 0, 1, graph.n_states))
    finally:
        release_history(&search.history)
        release(&scratch)
    return 0
