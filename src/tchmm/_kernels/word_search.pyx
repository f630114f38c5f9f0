"""The words on a network's best path, in clips or in a stream, with the likelihood ratios that speak for each."""
cimport cython
cimport numpy as cnp
from libc.math cimport INFINITY, copysign, fabs, sqrt
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from tchmm._kernels.chains cimport BACKGROUND, OTHER_SPEECH, Network
from tchmm._kernels.scratch cimport Scratch, check_memory, new_scratch, release, take
from tchmm._kernels.walk cimport Link, Walk, oldest_step, scores_at, start_walk, take_step, take_walk, trace_word
from tchmm._viterbi cimport count_additions

cnp.import_array()

cpdef enum Field:  # of a word's row; after them come its rivals' scores, a word each, and then its states' durations
    CLIP  # in a stream, the log-additions so far
    WORD
    FIRST
    STOP
    OPENS  # whether it leaves node 0
    # Log likelihood ratios, as means of its states' means:
    OVER_SPEECH
    OVER_BACKGROUND
    SHORTFALL  # against the best score of each step
    ROOT_TOTAL  # the signed root of its path's score
    CLARITY
    HURRIED  # the share of its states that last one step
    WEAKEST  # the mean ratio over speech in its worst STRETCH of steps, or in all if it has fewer
    # Log odds of speech:
    BEFORE  # just before a sentence, or since the last word
    AFTER  # just after a sentence
    ELSEWHERE  # the same two, at any distance
    N_FIELDS

cdef enum:
    STRETCH = 10  # steps: a short word, which may be all that tells a phrase from another
    NEAR = 10  # steps beside a word in which speech counts against it
    RIVAL_REACH = 3  # steps from a sentence's end, within which a rival of its last word must end

cdef float MOST_ODDS = 8  # of speech at one step, either way: a click is no utterance, and a gap ends one
cdef float FAINT_ODDS = 3  # that babble reaches: beside a word, only what is clearer counts


cdef struct Found:
    double* rows
    Py_ssize_t n_rows
    Py_ssize_t room
    Py_ssize_t width
    int32_t* durations


cdef int take_found(Found* found, Network network, Scratch* scratch) except -1 nogil:
    found[0] = Found(NULL, 0, 0, N_FIELDS + network.n_words + network.most_states, NULL)
    found.durations = <int32_t*>take(scratch, network.most_states * sizeof(int32_t))
    return 0


cdef double* add_row(Found* found, Scratch* scratch) except NULL nogil:
    cdef double* rows = found.rows
    if found.n_rows == found.room:
        found.room = 2 * found.room + 8
        found.rows = <double*>take(scratch, found.room * found.width * sizeof(double))
        if found.n_rows:
            memcpy(found.rows, rows, found.n_rows * found.width * sizeof(double))
    found.n_rows += 1
    return found.rows + (found.n_rows - 1) * found.width


cdef void reverse_rows(Found* found, Py_ssize_t first) noexcept nogil:
    cdef Py_ssize_t i, k
    cdef double* a
    cdef double* b
    for i in range((found.n_rows - first) // 2):
        a, b = found.rows + (first + i) * found.width, found.rows + (found.n_rows - 1 - i) * found.width
        for k in range(found.width):
            a[k], b[k] = b[k], a[k]


cdef cnp.ndarray table_of(const Found* found):
    cdef cnp.npy_intp[2] shape = [found.n_rows, found.width]
    cdef cnp.ndarray table = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    if found.n_rows:
        memcpy(table.data, found.rows, found.n_rows * found.width * sizeof(double))
    return table


cdef double speech_in(const Walk* walk, int64_t first, int64_t stop, float least_odds) noexcept nogil:
    """The log odds, beyond the least, of the stretch that is most like speech."""
    cdef float most = 0, run = 0, odds
    cdef int64_t t
    for t in range(max(first, oldest_step(walk)), min(stop, walk.n_steps)):
        odds = walk.peaks[t & walk.mask] - scores_at(walk, t)[<int>BACKGROUND] - least_odds
        run = max(run + min(max(odds, -MOST_ODDS), MOST_ODDS), 0)
        most = max(most, run)
    return most


cdef void weigh_states(const Walk* walk, const int32_t* columns, const int32_t* durations, Py_ssize_t n_states,
                       int64_t t, double* row) noexcept nogil:
    cdef Py_ssize_t j, n = 0
    cdef const float* scores
    cdef double own, speech, background, best, clarity, total = 0, leads = 0, weakest = INFINITY
    cdef double[STRETCH] earlier_leads
    memset(earlier_leads, 0, sizeof(earlier_leads))
    memset(row + <int>OVER_SPEECH, 0, (BEFORE - OVER_SPEECH) * sizeof(double))
    for j in range(n_states):
        own = speech = background = best = clarity = 0
        for _ in range(durations[j]):
            scores = scores_at(walk, t)
            own += scores[columns[j]]
            speech += scores[<int>OTHER_SPEECH]
            background += scores[<int>BACKGROUND]
            best += max(scores[<int>BACKGROUND], walk.peaks[t & walk.mask])
            clarity += scores[walk.n_columns - 1]
            total += scores[columns[j]] - max(scores[<int>BACKGROUND], scores[<int>OTHER_SPEECH])
            leads += <double>scores[columns[j]] - scores[<int>OTHER_SPEECH]
            t, n = t + 1, n + 1
            if n >= STRETCH:
                weakest = min(weakest, leads - earlier_leads[n % STRETCH])
            earlier_leads[n % STRETCH] = leads
        row[<int>OVER_SPEECH] += (own - speech) / durations[j] / n_states
        row[<int>OVER_BACKGROUND] += (own - background) / durations[j] / n_states
        row[<int>SHORTFALL] += (own - best) / durations[j] / n_states
        row[<int>CLARITY] += clarity / durations[j] / n_states
        row[<int>HURRIED] += <double>(durations[j] == 1) / n_states
    row[<int>ROOT_TOTAL] = copysign(sqrt(fabs(total)), total)
    row[<int>WEAKEST] = weakest / STRETCH if n >= STRETCH else leads / n


cdef void list_rivals(const Walk* walk, Py_ssize_t n_words, int64_t first, int64_t stop, double* out) noexcept nogil:
    """Each word's best path, of those that leave it between these steps."""
    cdef Py_ssize_t word
    cdef int64_t t
    for word in range(n_words):
        out[word] = -INFINITY
    for t in range(max(first, oldest_step(walk)), min(stop, walk.n_steps)):
        for word in range(n_words):
            out[word] = max(out[word], walk.exits[(t & walk.mask) * n_words + word])


cdef int list_words(const Walk* walk, Network network, Link link, int64_t known, int64_t reach, int64_t clip,
                    Found* found, Scratch* scratch) except -1 nogil:
    """The words up to `link`, in order: whole sentences that end after the step `known`."""
    cdef Py_ssize_t n_before = found.n_rows, n_whole = found.n_rows, j
    cdef int64_t first, before, after
    cdef bint opens, closes
    cdef Link earlier
    cdef double* row
    while link.stop > known or (link.stop and found.n_rows > n_whole):
        first = trace_word(walk, network, link, found.durations)
        if first < 0:
            break
        row = add_row(found, scratch)
        row[<int>CLIP], row[<int>WORD], row[<int>FIRST], row[<int>STOP] = clip, link.chain.word, first, link.stop
        opens, closes = link.chain.source == 0, found.n_rows == n_whole + 1
        row[<int>OPENS] = opens
        weigh_states(walk, network.columns + link.chain.gate + 1, found.durations, link.chain.last - link.chain.gate,
                     first, row)
        earlier = walk.links[(first & walk.mask) * network.n_nodes + link.chain.source]
        before, after = 0 if opens else earlier.stop, walk.n_steps if closes else link.stop
        row[<int>BEFORE] = speech_in(walk, first - NEAR if opens else before, first, FAINT_ODDS)
        row[<int>AFTER] = speech_in(walk, link.stop, min(link.stop + NEAR, after), FAINT_ODDS)
        row[<int>ELSEWHERE] = max(speech_in(walk, before, first, FAINT_ODDS),
                                  speech_in(walk, link.stop, after, FAINT_ODDS))
        # A rival that ended later than a word inside a sentence would gain from the steps of the next.
        list_rivals(walk, network.n_words, link.stop - 1 - reach, link.stop + reach * closes, row + <int>N_FIELDS)
        for j in range(network.most_states):
            row[N_FIELDS + network.n_words + j] = found.durations[j]
        link, n_whole = earlier, found.n_rows if opens else n_whole
    found.n_rows = n_whole
    reverse_rows(found, n_before)
    return 0


cdef Link best_ending(const Walk* walk, Network network) noexcept nogil:
    cdef Link link = Link(0, NULL)
    cdef double best = -INFINITY
    cdef Py_ssize_t node
    for node in range(network.n_nodes):
        if walk.nodes[node] + network.ends[node] > best:
            best = walk.nodes[node] + network.ends[node]
            link = walk.links[(walk.n_steps & walk.mask) * network.n_nodes + node]
    return link


def decode(Network network not None, const float[:, ::1] scores not None, const Py_ssize_t[::1] starts not None,
           beam, bint alone):
    """A row for each word of each clip; and each clip's log-additions and `speech_in` it.

    alone: whether a clip holds one word, so that its rivals count wherever they end.
    """
    cdef cnp.npy_intp[2] shape = [max(starts.shape[0] - 1, 0), 2]
    cdef cnp.ndarray clips = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT64, 0)
    cdef double* about = <double*>clips.data
    cdef double width = -1 if beam is None else beam
    cdef Py_ssize_t i, n, longest = 0
    cdef Scratch scratch = new_scratch()
    cdef Found found
    cdef Walk walk
    for i in range(shape[0]):
        if not 0 <= starts[i] <= starts[i + 1] <= scores.shape[0]:
            raise ValueError("a clip lies outside the scores")
        longest = max(longest, starts[i + 1] - starts[i])
    try:
        with nogil:
            take_walk(&walk, network, longest + 1, scores.shape[1], width, &scratch)
            take_found(&found, network, &scratch)
            walk.mask = (<int64_t>1 << 62) - 1
            for i in range(shape[0]):
                walk.scores, n = &scores[starts[i], 0], starts[i + 1] - starts[i]
                start_walk(&walk, network)
                while walk.n_steps < n:
                    take_step(&walk, network)
                list_words(&walk, network, best_ending(&walk, network), 0, n if alone else RIVAL_REACH, i, &found,
                           &scratch)
                about[2 * i] = count_additions(&walk.search, 0, 1, network.graph.n_states)
                about[2 * i + 1] = speech_in(&walk, 0, n, 0)
        return table_of(&found), clips
    finally:
        release(&scratch)


@cython.final
cdef class WordStream:
    """It gives up a sentence when the best of all paths has said it and is back at node 0, which no word enters.

    A later path may do better with another sentence over the same steps; that one is given too.
    One that began `n_kept` or more steps earlier is forgotten, but the search goes on as if it were not.
    """

    cdef Network network
    cdef Scratch scratch
    cdef Walk walk
    cdef Found found
    cdef float* kept_scores
    cdef int64_t known
    cdef readonly int64_t n_kept
    cdef bint busy

    def __cinit__(self, Network network not None, Py_ssize_t n_columns, Py_ssize_t most_steps, beam):
        cdef double n_steps = <double>max(most_steps, network.most_states) + 2 * NEAR
        check_memory(2 * n_steps * max(n_columns, 1) * sizeof(float), "the stream's scores", "use fewer words")
        cdef int64_t n_kept = 1 << int(max(n_steps, 32)).bit_length()
        take_walk(&self.walk, network, n_kept, n_columns, -1 if beam is None else beam, &self.scratch)
        self.walk.scores = self.kept_scores = <float*>take(&self.scratch, n_kept * n_columns * sizeof(float))
        self.network, self.n_kept, self.walk.mask = network, n_kept, n_kept - 1
        take_found(&self.found, network, &self.scratch)
        start_walk(&self.walk, network)

    def __dealloc__(self):
        release(&self.scratch)

    cdef int give_up(self, Link link) except -1 nogil:
        if link.stop > self.known:
            count = count_additions(&self.walk.search, 0, 1, self.network.graph.n_states)
            list_words(&self.walk, self.network, link, self.known, RIVAL_REACH, count, &self.found, &self.scratch)
            self.known = link.stop
        return 0

    def scores(self, int64_t first, int64_t stop):
        """Of those of these steps that are still kept."""
        first, stop = max(first, oldest_step(&self.walk)), min(stop, self.walk.n_steps)
        cdef cnp.npy_intp[2] shape = [max(stop - first, 0), self.walk.n_columns]
        cdef cnp.ndarray kept = cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, 0)
        cdef Py_ssize_t t
        for t in range(shape[0]):
            memcpy(<float*>kept.data + t * shape[1], scores_at(&self.walk, first + t), shape[1] * sizeof(float))
        return kept

    def feed(self, cnp.ndarray scores not None, bint last=False):
        """The rows of the sentences that these steps settle, or None. The `last` end the sentence in progress."""
        cdef Walk* walk = &self.walk
        cdef Py_ssize_t t, n = walk.n_columns
        if not (scores.ndim == 2 and scores.shape[1] == n and cnp.PyArray_TYPE(scores) == cnp.NPY_FLOAT32
                and cnp.PyArray_ISCARRAY_RO(scores)):
            raise ValueError("the scores do not fit the network")
        if self.busy:
            raise RuntimeError("a stream belongs to one thread")
        self.busy, self.found.n_rows = True, 0
        try:
            with nogil:
                for t in range(scores.shape[0]):
                    memcpy(self.kept_scores + (walk.n_steps & walk.mask) * n, <float*>scores.data + t * n,
                           n * sizeof(float))
                    take_step(walk, self.network)
                    if walk.nodes[0] >= walk.best:
                        self.give_up(walk.links[(walk.n_steps & walk.mask) * self.network.n_nodes])
                if last:
                    self.give_up(best_ending(walk, self.network))
            return table_of(&self.found) if self.found.n_rows else None
        finally:
            self.busy = False
