"""The trellis: conventional or constrained, for the best path or for the sum over paths, and its count.

    delta(t, j) = b(t, j) + max( delta(t-1, j) + a(j, j)   if both cells are live,
                                 delta(t-1, i) + a(i, j)   for each live (t-1, i), if t is in j's slot )

Each `+ a` is one log-addition; `offer` makes them all. For the sum over paths, read "log of the sum" for max.
A cell that is not live holds NaN, and one that is live but impossible -inf.

The recursion works on a block of LANES states at a time (`_kernels/graph.pxd`). A search starts, advances by any
number of frames and finishes; the band tells it which blocks to compute, and a scorer gives it b.

Cells are float64, and are moved back towards zero when they grow large, so that the comparisons of a long sequence
stay exact to about 1e-10 of its largest score.
"""
cimport numpy as cnp
from libc.math cimport INFINITY, NAN, exp, log

from tchmm._kernels.arrays cimport Problem, read_problem
from tchmm._kernels.band cimport (
    apply_slots, count_frames, follow_slots, follow_survivors, link_blocks, live_lanes, open_band, open_lanes,
    take_band,
)
from tchmm._kernels.cells cimport (
    above, all_lanes, any_lane, at_most, both, choose, counted, flags_of, gather_floats, lane_flags, larger, largest,
    load, minus, neither_nan, plus, rounded, splat, splat_bits, store, times, with_bit,
)
from tchmm._kernels.graph cimport NEIGHBOURS, ONE_STATE, SCATTERED, Arcs, Block, Sources, build_graph, fetch
from tchmm._kernels.history cimport (
    new_history, next_record, record_bytes, release_history, restart_history, write_path,
)
from tchmm._kernels.powers cimport exponential, logarithm, pack, packed_from_log, product, unpacked
from tchmm._kernels.scores cimport Table
from tchmm._kernels.scratch cimport check_limit, new_scratch, note_work, release, take
from tchmm._kernels.vector cimport LANES

from tchmm import limits

cnp.import_array()

cdef double MOST_CELLS = limits.TRELLIS_CELLS
cdef int64_t tallied = 0


def viterbi(log_emissions, log_transitions, slots, log_start, log_end, columns, beam):
    """The best path of one sequence, as (score, states, log-additions); the score is -inf if there is none.

    log_emissions: (T, C) scores b, of which state j reads column columns[j], or j.
    log_transitions: a, as an (N, N) array or `SparseArcs`.
    slots: (N, 2), the first and last frame of entry; None for the conventional trellis.
    log_start, log_end: (N,). beam: how far below its frame's best a cell may be. Any of these may be None.
    """
    cdef Problem problem = read_problem(log_emissions, log_transitions, slots, log_start, log_end, columns, beam, False)
    cdef cnp.npy_intp n_frames = problem.n_frames
    cdef cnp.ndarray path = cnp.PyArray_EMPTY(1, &n_frames, cnp.NPY_INT64, 0)
    cdef Scratch scratch = new_scratch()
    cdef Arcs arcs
    cdef Graph graph
    cdef Table scores
    cdef Search search
    cdef Cursor end
    cdef double score
    search.history = new_history(False)
    try:
        with nogil:
            problem.check_scores(0, n_frames)
            problem.list_arcs(&arcs, 0, &scratch)
            build_graph(&graph, &arcs, False, &scratch)
            problem.copy_ends(&graph, 0, 1)
            scores = problem.table(0, 1, <int32_t*>take(&scratch, graph.n_blocks * LANES * sizeof(int32_t)))
            take_search(&search, graph.n_blocks, 0, BEST_PATH, problem.has_slots, problem.beam, &scratch)
            problem.copy_slots(&search.band, 0, 1)
            start(&search, &graph, splat(n_frames))
            advance(&search, &scores.scorer, n_frames)
            score = finish(&search, 0, 1, graph.n_states, &end)
            if score > -INFINITY:
                write_path(end, &graph, 0, <int64_t*>path.data)
        return score, path, count_additions(&search, 0, 1, graph.n_states)
    finally:
        release_history(&search.history)
        release(&scratch)


# The recursion. `Rules` are constants at each call, which gives each case a loop of its own.

cdef struct Rules:
    Goal goal
    bint masked  # by slots or a beam; if not, every transition is taken at every frame
    int n_steps  # 1 or 2 for a block of a chain, with self-loops and that many entries from neighbours; else 0


cdef struct Rivals:  # the terms that a block's cells have been offered so far
    cells best
    cells winner  # the number of its bundle, as bits
    unsigned[3] won  # the same for a chain: the lanes where each bundle is best
    lanes entered  # where the last entry offered is best
    cells additions
    cells tally
    Term* next_term


cdef inline void offer(Rivals* rivals, cells delta, const Bundle* bundles, Py_ssize_t number, lanes allowed,
                       Rules rules) noexcept nogil:
    """delta + a, in the lanes where a transition leaves a live cell and is allowed. If there is none, nothing."""
    cdef cells a = load(bundles[number].weights), term
    allowed = both(allowed, neither_nan(delta, a))
    if rules.masked:
        if not any_lane(allowed):
            return
        rivals.additions = counted(rivals.additions, allowed)
    term = plus(delta, a)
    if TALLYING:  # idle lanes do not count, unless all of them idle: that addition should not have been made
        rivals.tally = counted(rivals.tally, allowed if any_lane(allowed) else all_lanes())
    if rules.masked:
        term = choose(allowed, term, splat(NAN))
    if rules.goal == BEST_PATH and rules.n_steps:
        rivals.won[number] = flags_of(above(term, rivals.best))
        rivals.won[1] &= ~rivals.won[2]
        if number:
            rivals.entered = above(term, rivals.best)
    elif rules.goal == BEST_PATH:
        rivals.winner = choose(above(term, rivals.best), splat_bits(number), rivals.winner)
    elif rules.goal == SUM:
        rivals.next_term[0] = Term(term, bundles + number)
        rivals.next_term += 1
    rivals.best = larger(term, rivals.best)


cdef inline void offer_entries(Rivals* rivals, const Graph* graph, const Block* block, Sources sources,
                               const double* before, lanes in_slot, Rules rules) noexcept nogil:
    cdef Py_ssize_t number
    for number in range(1, block.n_entries + 1):
        offer(rivals, fetch(graph, sources, block.bundles + number, before), block.bundles, number, in_slot, rules)


cdef inline Rivals arrive(const Search* search, const Block* block, Py_ssize_t at, const double* entering, lanes live,
                          lanes in_slot, Rules rules) noexcept nogil:
    """Every way into the states from `at` on: holding a live cell, and then entering one inside its slot."""
    cdef Rivals rivals
    rivals.best, rivals.next_term, rivals.won[1], rivals.won[2] = splat(-INFINITY), search.terms, 0, 0
    rivals.winner = rivals.additions = rivals.tally = splat(0.0)
    rivals.entered = above(rivals.best, rivals.best)
    if block.has_loops:
        offer(&rivals, load(search.latest + at), block.bundles, 0, live, rules)
    if not rules.masked or any_lane(in_slot):
        if block.sources == NEIGHBOURS:
            offer_entries(&rivals, search.graph, block, NEIGHBOURS, entering, in_slot, rules)
        elif block.sources == ONE_STATE:
            offer_entries(&rivals, search.graph, block, ONE_STATE, entering, in_slot, rules)
        else:
            offer_entries(&rivals, search.graph, block, SCATTERED, entering, in_slot, rules)
    if rules.masked:
        store(search.additions + at, plus(load(search.additions + at), rivals.additions))
    if TALLYING:
        store(search.tallies + at, plus(load(search.tallies + at), rivals.tally))
    return rivals


cdef inline Power add_up(Term* terms, const Rivals* rivals) noexcept nogil:
    """The terms' sum, relative to the largest. Each term is left holding its part of the factor."""
    cdef Power total = Power(splat(1e-200), rounded(rivals.best))
    while terms < rivals.next_term:
        terms.value = times(unpacked(minus(terms.value, total.exponent)), load(terms.bundle.weights + LANES))
        total.factor = plus(total.factor, terms.value)
        terms += 1
    return total


cdef inline lane_flags* step_block(const Search* search, const Block* block, Py_ssize_t at, lane_flags* pointers,
                                   Rules rules) noexcept nogil:
    """`spare` holds a block's emission scores, and gets its cells. Returns the end of its back-pointers."""
    cdef cells now = splat(search.n_frames)
    cdef lanes live = live_lanes(&search.band, at, now) if rules.masked else all_lanes()
    cdef lanes in_slot = open_lanes(&search.band, at, now) if rules.masked else all_lanes()
    cdef Rivals rivals = arrive(search, block, at, search.latest, live, in_slot, rules)
    cdef cells delta, b = load(search.spare + at)
    cdef int bit, n_bits = block.n_bits if rules.goal == BEST_PATH else 0
    if rules.goal == SUM:
        delta = pack(product(add_up(search.terms, &rivals), exponential(b)))
    else:
        delta = plus(rivals.best, b)
    store(search.spare + at, choose(live, delta, splat(NAN)) if rules.masked else delta)
    for bit in range(n_bits):
        pointers[bit] = rivals.won[bit + 1] if rules.n_steps else flags_of(with_bit(rivals.winner, bit))
    return pointers + n_bits


cdef inline lane_flags* step_chain(const Search* search, Py_ssize_t first, Py_ssize_t stop, lane_flags* pointers,
                                   Rules rules) noexcept nogil:
    """Blocks of a chain, described by constants in place of the graph's tables."""
    cdef const Bundle* own = search.graph.blocks[first].bundles
    cdef Bundle[3] bundles
    cdef Block block = Block(&bundles[0], rules.n_steps, NEIGHBOURS, True, rules.n_steps, 0, 0)
    cdef int k
    for k in range(rules.n_steps + 1):
        bundles[k].source = own[k].source - LANES
    for first in range(first, stop):
        for k in range(rules.n_steps + 1):
            bundles[k] = Bundle(own[k].weights, bundles[k].source + LANES)
        pointers = step_block(search, &block, first * LANES, pointers, rules)
        own += rules.n_steps + 1
    return pointers


cdef inline void step(const Search* shared, lane_flags* pointers, Rules rules) noexcept nogil:
    """One frame."""
    cdef Search search = shared[0]  # copies stay in registers while cells are stored
    cdef Graph graph = shared.graph[0]
    cdef const Block* block
    cdef Py_ssize_t i = 0, first, stop
    search.graph = &graph
    while i < search.band.n_active:
        first = search.band.active[i] if rules.masked else i
        block, stop = graph.blocks + first, first + 1
        if rules.goal != SUM and block.n_steps and not rules.masked:
            stop = block.chain_stop
        if rules.goal != SUM and block.n_steps == 1:
            pointers = step_chain(&search, first, stop, pointers, Rules(rules.goal, rules.masked, 1))
        elif rules.goal != SUM and block.n_steps == 2:
            pointers = step_chain(&search, first, stop, pointers, Rules(rules.goal, rules.masked, 2))
        else:
            pointers = step_block(&search, block, first * LANES, pointers, rules)
        i += stop - first


cdef void first_step(const Search* search) noexcept nogil:
    cdef Py_ssize_t i, at
    cdef cells delta
    for i in range(search.band.n_active):
        at = search.band.active[i] * LANES
        delta = plus(load(search.graph.start + at), load(search.spare + at))
        if search.goal >= SUM:
            delta = pack(exponential(delta))
        store(search.spare + at, choose(live_lanes(&search.band, at, splat(0.0)), delta, splat(NAN)))


cdef inline int advance_by_rules(Search* search, Scorer* scorer, Py_ssize_t until, Rules rules) except -1 nogil:
    cdef Band* band = &search.band
    cdef char* record = NULL
    cdef Py_ssize_t t
    cdef bint changed
    for t in range(search.n_frames, until):
        changed = rules.masked and t > 0 and (
            follow_survivors(band, search.latest, t) if search.prunes
            else t >= band.next_change and follow_slots(band, t))
        if changed:
            kill(search.spare, band.replaced, band.n_replaced)
            search.history.epoch = NULL
        if rules.goal == BEST_PATH:
            record = next_record(&search.history, search.graph, band, t)
        scorer.score(scorer, t, band.active, band.n_active, search.spare)
        if t:
            step(search, <lane_flags*>record, rules)
        else:
            first_step(search)
        search.latest, search.spare, search.n_frames = search.spare, search.latest, t + 1
        if changed:
            kill(search.spare, band.replaced, band.n_replaced)
        if rules.masked and search.prunes:
            prune(search)
        if t & 31 == 31 and recentre(search, band.active, band.n_active) and rules.goal == SUM:
            search.history.epoch = NULL
        if rules.goal == SUM and search.goal == SUMS_KEPT:
            keep_sums(search, t)
        note_work(search.scratch, 16 + 4 * band.n_active * (search.graph.most_entries + 1))
    return 0


cdef int advance(Search* search, Scorer* scorer, Py_ssize_t until) except -1 nogil:
    """Compute the frames before `until`."""
    if search.band.has_slots or search.prunes:
        if search.goal == BEST_SCORE:
            return advance_by_rules(search, scorer, until, Rules(BEST_SCORE, True, 0))
        if search.goal == BEST_PATH:
            return advance_by_rules(search, scorer, until, Rules(BEST_PATH, True, 0))
        return advance_by_rules(search, scorer, until, Rules(SUM, True, 0))
    if search.goal == BEST_SCORE:
        return advance_by_rules(search, scorer, until, Rules(BEST_SCORE, False, 0))
    if search.goal == BEST_PATH:
        return advance_by_rules(search, scorer, until, Rules(BEST_PATH, False, 0))
    return advance_by_rules(search, scorer, until, Rules(SUM, False, 0))


cdef inline double step_aged(const Search* shared, const Words* words, const float* scores, float reference,
                             lane_flags* pointers, Rules rules) noexcept nogil:
    """Last block first, so that each still finds the frame before in its neighbour."""
    cdef Search search = shared[0]
    cdef cells now = splat(search.n_frames), peak = splat(-INFINITY), own, before, delta
    cdef lanes live = all_lanes(), in_slot = all_lanes(), reached
    cdef Rivals rivals
    cdef Py_ssize_t index, at
    for index in range(search.graph.n_blocks - 1, -1, -1):
        at = index * LANES
        own, before = load(words.entries + at), load(words.entries + at - 1)
        if rules.masked:
            live = live_lanes(&search.band, at, minus(now, own))
            in_slot = open_lanes(&search.band, at, minus(now, before))
        rivals = arrive(&search, search.graph.blocks + index, at, search.latest, live, in_slot, rules)
        delta, pointers[index] = rivals.best, rivals.won[1]
        reached = above(delta, splat(-INFINITY))
        if any_lane(reached):
            delta = plus(delta, minus(gather_floats(scores, words.columns + at), splat(reference)))
            peak = larger(delta, peak)
            store(words.entries + at, choose(rivals.entered, before, own))
        store(search.latest + at, choose(reached, delta, splat(NAN)) if rules.masked else delta)
    return largest(peak)


cdef double step_words(Search* search, const Words* words, const float* scores, float reference,
                       lane_flags* pointers) noexcept nogil:
    """One frame of chains that may be entered at any time, and its best cell. b is a score less `reference`.

    Each cell carries the frame at which its path entered the chain, and slots count frames from there.
    """
    cdef double best
    if search.band.has_slots or search.prunes:
        best = step_aged(search, words, scores, reference, pointers, Rules(BEST_PATH, True, 1))
    else:
        best = step_aged(search, words, scores, reference, pointers, Rules(BEST_PATH, False, 1))
    search.n_frames += 1
    if search.prunes:
        prune(search)
    return best


cdef Power sum_into(Search* search, Py_ssize_t index, const double* entering, lanes live) noexcept nogil:
    """`arrive` and `add_up` for the backward pass, whose slots are already applied to `entering`."""
    cdef const Block* block = search.graph.blocks + index
    cdef Rivals rivals
    if search.band.has_slots or search.prunes:
        rivals = arrive(search, block, index * LANES, entering, live, live, Rules(SUM, True, 0))
    else:
        rivals = arrive(search, block, index * LANES, entering, live, live, Rules(SUM, False, 0))
    search.n_terms = rivals.next_term - search.terms
    return add_up(search.terms, &rivals)


# Between frames.

cdef void kill(double* row, const int32_t* blocks, Py_ssize_t n_blocks) noexcept nogil:
    cdef Py_ssize_t i
    for i in range(n_blocks):
        store(row + blocks[i] * LANES, splat(NAN))


cdef inline cells peaks(const double* row, const int32_t* blocks, Py_ssize_t n_blocks) noexcept nogil:
    cdef cells peak = splat(-INFINITY)
    cdef Py_ssize_t i
    for i in range(n_blocks):
        peak = larger(load(row + blocks[i] * LANES), peak)
    return peak


cdef void prune(Search* search) noexcept nogil:
    """Drop the cells that are impossible, or more than the beam below the best."""
    cdef double best = largest(peaks(search.latest, search.band.active, search.band.n_active))
    cdef double least = best - search.beam if search.goal < SUM else packed_from_log(logarithm(best) - search.beam)
    cdef cells floor = splat(max(min(least, best), -1e308)), delta
    cdef Py_ssize_t i
    for i in range(search.band.n_active):
        delta = load(search.latest + search.band.active[i] * LANES)
        store(search.latest + search.band.active[i] * LANES, choose(at_most(floor, delta), delta, splat(NAN)))


cdef bint recentre(Search* search, const int32_t* blocks, Py_ssize_t n_blocks) noexcept nogil:
    """If the best cell has passed a million, move all by a whole number to near zero."""
    cdef cells peak = peaks(search.latest, blocks, n_blocks), size
    cdef Py_ssize_t i
    if not search.lanes_apart:
        peak = splat(largest(peak))
    size = larger(peak, minus(splat(0.0), peak))
    cdef lanes large = both(above(size, splat(1e6)), above(splat(INFINITY), size))
    if not any_lane(large):
        return False
    peak = choose(large, rounded(peak), splat(0.0))
    for i in range(n_blocks):
        store(search.latest + blocks[i] * LANES, minus(load(search.latest + blocks[i] * LANES), peak))
    search.offset = plus(search.offset, peak)
    return True


cdef int keep_sums(Search* search, Py_ssize_t t) except -1 nogil:
    cdef double* record = <double*>next_record(&search.history, search.graph, &search.band, t)
    cdef Py_ssize_t i
    search.history.epoch.offset = (<double*>&search.offset)[0]
    for i in range(search.band.n_active):
        store(record + i * LANES, load(search.latest + search.band.active[i] * LANES))
    return 0


cdef lanes reached_lanes(const Search* search, Py_ssize_t index) noexcept nogil:
    """The cells of a block that the coming frame can reach, for scorers that can spare the others."""
    cdef const Block* block = search.graph.blocks + index
    cdef Py_ssize_t number, at = index * LANES
    cdef cells now = splat(search.n_frames), n_ways = splat(0.0), delta
    cdef lanes allowed = all_lanes()
    if search.n_frames == 0:
        n_ways = counted(n_ways, above(load(search.graph.start + at), splat(-INFINITY)))
    for number in range(block.n_entries + 1):
        delta = fetch(search.graph, block.sources if number else NEIGHBOURS, block.bundles + number, search.latest)
        n_ways = counted(n_ways, both(allowed, neither_nan(delta, load(block.bundles[number].weights))))
        allowed = open_lanes(&search.band, at, now)
    return both(above(n_ways, splat(0.0)), live_lanes(&search.band, at, now))


# Starting and finishing.

cdef int take_search(Search* search, Py_ssize_t n_blocks, Py_ssize_t most_entries, Goal goal, bint has_slots,
                     double beam, Scratch* scratch) except -1 nogil:
    """Room for graphs of up to that size. A negative beam is none. The caller releases the history."""
    cdef Py_ssize_t n = n_blocks * LANES
    search.goal, search.prunes, search.beam, search.lanes_apart = goal, beam >= 0, beam, False
    search.scratch, search.graph, search.history = scratch, NULL, new_history(goal == SUMS_KEPT)
    search.latest = <double*>take(scratch, (n + 2 * LANES) * sizeof(double)) + LANES
    search.spare = <double*>take(scratch, (n + 2 * LANES) * sizeof(double)) + LANES
    search.additions = <double*>take(scratch, n * sizeof(double)) if has_slots or search.prunes else NULL
    search.tallies = <double*>take(scratch, n * sizeof(double)) if TALLYING else NULL
    search.terms = <Term*>take(scratch, (most_entries + 1) * sizeof(Term)) if goal >= SUM else NULL
    return take_band(&search.band, n_blocks, has_slots, scratch)


cdef void restart(Search* search, const Graph* graph) noexcept nogil:
    """Clear the cells and the count."""
    cdef Py_ssize_t index
    search.graph, search.n_frames, search.offset = graph, 0, splat(0.0)
    for index in range(-1, graph.n_blocks + 1):
        store(search.latest + index * LANES, splat(NAN))
        store(search.spare + index * LANES, splat(NAN))
    for index in range(graph.n_blocks):
        if search.additions != NULL:
            store(search.additions + index * LANES, splat(0.0))
        if TALLYING:
            store(search.tallies + index * LANES, splat(0.0))


cdef int start(Search* search, const Graph* graph, cells n_frames) except -1 nogil:
    """Begin a sequence whose slots are in the band. `n_frames` is infinite in a stream."""
    cdef Py_ssize_t index
    cdef double longest = largest(n_frames), n_computed, n_cells = 0, n_bytes = 256
    if search.prunes and (search.band.first_link == NULL or graph != search.graph):
        link_blocks(&search.band, graph, search.scratch)
    restart(search, graph)
    if search.band.has_slots:
        apply_slots(&search.band, graph, n_frames)
    open_band(&search.band, graph)
    cdef bint recorded = search.goal == BEST_PATH or search.goal == SUMS_KEPT
    if not search.prunes and longest < INFINITY and (recorded or longest * graph.n_states > MOST_CELLS):
        for index in range(graph.n_blocks):
            n_computed = count_frames(&search.band, index, longest)
            n_cells += n_computed * min(graph.n_states - index * LANES, LANES)
            n_bytes += n_computed * record_bytes(&search.history, graph, index) + 8
        if n_cells > MOST_CELLS:
            check_limit(n_cells, "TRELLIS_CELLS", "the trellis", "live cells", "narrow it with slots or a beam")
    return restart_history(&search.history, n_bytes) if recorded else 0


cdef double finish(const Search* search, Py_ssize_t first, Py_ssize_t step, Py_ssize_t stop,
                   Cursor* cursor) noexcept nogil:
    """The score of the paths that end now in range(first, stop, step); `cursor` gets the best one's last cell."""
    cdef Py_ssize_t j = first
    cdef double best = -INFINITY, total = 0, score, offset = (<const double*>&search.offset)[first % LANES]
    cursor[0] = Cursor(search.history.latest, search.n_frames - 1, first)
    while j < stop:
        if search.graph.end[j] > -INFINITY:
            score = (logarithm(search.latest[j]) if search.goal >= SUM else search.latest[j]) + search.graph.end[j]
            if search.goal >= SUM and score > -INFINITY:
                total = total * exp(best - score) + 1 if score > best else total + exp(score - best)
            if score > best:
                best, cursor.state = score, j
        j += step
    return best + log(total) + logarithm(offset) if search.goal >= SUM else best + offset


cdef int64_t count_additions(const Search* search, Py_ssize_t first, Py_ssize_t step, Py_ssize_t stop) noexcept nogil:
    """The log-additions made so far into the states of range(first, stop, step)."""
    cdef int64_t count = 0
    while first < stop:
        if search.additions == NULL:
            count += search.graph.n_incoming[first] * max(search.n_frames - 1, 0)
        else:
            count += <int64_t>search.additions[first]
        if TALLYING:
            note_tally(<int64_t>search.tallies[first])
        first += step
    return count


cdef void note_tally(int64_t additions) noexcept nogil:
    global tallied
    tallied += additions


def take_tally():
    """The additions made for the counts reported since the last call; None unless built with TCHMM_TALLY."""
    global tallied
    made, tallied = tallied, 0
    return made if TALLYING else None
