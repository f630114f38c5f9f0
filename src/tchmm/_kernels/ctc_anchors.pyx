"""Runs of tokens: those that the text has once and the greedy decoding has too, and those that the text repeats."""
from libc.math cimport ceil, log
from libc.stdint cimport int64_t, uint64_t
from libc.string cimport memset

from tchmm._kernels.ctc_text cimport frames_needed, is_doubled
from tchmm._kernels.scratch cimport take

ctypedef fused token_id:
    int32_t
    int64_t

cdef enum:
    LONGEST_RUN = 64
    CLUSTER = 5  # anchors
    CLUSTER_TOKENS = 16
    # A run is long enough if the odds against finding it in the text by chance are e to these powers.
    ANCHOR_ODDS = 5
    REPEAT_ODDS = 24  # more than a language's common words and phrases reach

cdef uint64_t MIXER = 0x9E3779B97F4A7C15


cdef struct Index:  # of the text's runs of one length, by hash; a collision can only cost time
    Py_ssize_t length
    Py_ssize_t n_runs
    uint64_t* hashes
    uint8_t* repeated  # for each run
    int32_t* table  # the first token of a run, or -1
    int shift


cdef uint64_t* hash_runs(const token_id* tokens, Py_ssize_t n_tokens, Py_ssize_t length,
                         Scratch* scratch) except NULL nogil:
    cdef uint64_t* hashes = <uint64_t*>take(scratch, n_tokens * sizeof(uint64_t))
    cdef uint64_t rolling = 0, oldest = 1
    cdef Py_ssize_t i, _power
    for _power in range(length):
        oldest *= MIXER
    for i in range(n_tokens):
        rolling = (rolling + <uint64_t>tokens[i]) * MIXER
        if i + 1 >= length:
            hashes[i + 1 - length] = rolling
            rolling -= <uint64_t>tokens[i + 1 - length] * oldest
    return hashes


cdef inline int32_t* place_of(const Index* index, uint64_t key) noexcept nogil:
    cdef uint64_t at = key >> index.shift
    while index.table[at] >= 0 and index.hashes[index.table[at]] != key:
        at = (at + 1) & (<uint64_t>-1 >> index.shift)
    return index.table + at


cdef int index_runs(Index* index, const Text* text, double surprise, double odds, Scratch* scratch) except -1 nogil:
    cdef Py_ssize_t run, size = 2
    cdef int32_t* place
    index.length = <Py_ssize_t>min(ceil((log(text.n_tokens) + odds) / max(surprise, 1e-3)), <double>LONGEST_RUN)
    index.n_runs, index.shift = max(text.n_tokens - index.length + 1, 0), 63
    while size < 4 * index.n_runs:
        size, index.shift = 2 * size, index.shift - 1
    index.hashes = hash_runs(<int64_t*>text.tokens, text.n_tokens, index.length, scratch)
    index.table = <int32_t*>memset(take(scratch, size * sizeof(int32_t)), -1, size * sizeof(int32_t))
    index.repeated = <uint8_t*>memset(take(scratch, text.n_tokens), 0, text.n_tokens)
    for run in range(index.n_runs):
        place = place_of(index, index.hashes[run])
        if place[0] < 0:
            place[0] = run
        else:
            index.repeated[run] = index.repeated[place[0]] = True
    return 0


cdef int keep_longest_chain(Anchors* anchors, Scratch* scratch) except -1 nogil:
    """Their places ascend already. Keep the most anchors whose tokens do too."""
    cdef int32_t* tails = <int32_t*>take(scratch, anchors.count * sizeof(int32_t))  # of the best chain of each length
    cdef int32_t* before = <int32_t*>take(scratch, anchors.count * sizeof(int32_t))
    cdef Py_ssize_t i, low, high, length = 0
    for i in range(anchors.count):
        low, high = length if length and anchors.tokens[tails[length - 1]] < anchors.tokens[i] else 0, length
        while low < high:
            if anchors.tokens[tails[(low + high) // 2]] < anchors.tokens[i]:
                low = (low + high) // 2 + 1
            else:
                high = (low + high) // 2
        tails[low], before[i], length = i, tails[low - 1] if low else -1, max(length, low + 1)
    for i in range(length - 1, 0, -1):
        tails[i - 1] = before[tails[i]]
    for i in range(length):
        anchors.tokens[i], anchors.heard[i] = anchors.tokens[tails[i]], anchors.heard[tails[i]]
    anchors.count = length
    return 0


cdef void drop_strays(Anchors* anchors) noexcept nogil:
    """A common word can match in the wrong place, so keep only the anchors that lie in a cluster."""
    cdef Py_ssize_t i, last, kept = 0, stop = 0
    for i in range(anchors.count):
        last = i + CLUSTER - 1
        if last < anchors.count and max(anchors.tokens[last] - anchors.tokens[i],
                                        anchors.heard[last] - anchors.heard[i]) <= CLUSTER_TOKENS:
            stop = last + 1
        if i < stop:
            anchors.tokens[kept], anchors.heard[kept] = anchors.tokens[i], anchors.heard[i]
            kept += 1
    anchors.count = kept


cdef int make_room(Anchors* anchors, const Frames* frames, const Text* text, Scratch* scratch) except -1 nogil:
    """Where two anchors have fewer frames between them than the tokens need, drop both."""
    cdef int32_t* idle = <int32_t*>take(scratch, anchors.count * sizeof(int32_t))  # spare frames before each
    cdef Py_ssize_t i, token = 0, earliest = 0, kept = 0, spare, n_spare = frames.n_frames - frames_needed(text)
    for i in range(anchors.count):
        while token < anchors.tokens[i]:
            token += 1
            earliest += 1 + is_doubled(text, token)
        spare = frames.heard_at[anchors.heard[i]] - earliest
        if kept and spare < idle[kept - 1]:
            kept -= 1
        elif 0 <= spare <= n_spare:
            anchors.tokens[kept], anchors.heard[kept], idle[kept] = token, anchors.heard[i], spare
            kept += 1
    anchors.count = kept
    return 0


cdef int find_anchors(Anchors* anchors, const Frames* frames, const Text* text, double surprise, Slots allowed,
                      Scratch* scratch) except -1 nogil:
    """Each is the middle token of a run."""
    cdef Index index
    cdef Py_ssize_t i, run, token, frame
    index_runs(&index, text, surprise, ANCHOR_ODDS, scratch)
    cdef const uint64_t* heard = hash_runs(<int32_t*>frames.heard, frames.n_heard, index.length, scratch)
    anchors.tokens = <int32_t*>take(scratch, frames.n_heard * sizeof(int32_t))
    anchors.heard, anchors.count = <int32_t*>take(scratch, frames.n_heard * sizeof(int32_t)), 0
    run = -1
    for i in range(frames.n_heard - index.length + 1):
        run += 1  # most runs follow the one before
        if run >= index.n_runs or index.hashes[run] != heard[i]:
            run = place_of(&index, heard[i])[0]
        if run >= 0 and not index.repeated[run]:
            token, frame = run + index.length // 2, frames.heard_at[i + index.length // 2]
            if allowed.first == NULL or allowed.first[text.states[token]] <= frame <= allowed.last[text.states[token]]:
                anchors.tokens[anchors.count], anchors.heard[anchors.count] = token, i + index.length // 2
                anchors.count += 1
    keep_longest_chain(anchors, scratch)
    drop_strays(anchors)
    anchors.n_covered = 0
    for i in range(anchors.count):
        anchors.n_covered += min(anchors.tokens[i] - anchors.tokens[i - 1], index.length) if i else index.length
    return 0 if text.n_lines else make_room(anchors, frames, text, scratch)


cdef uint8_t* mark_repeats(const Text* text, double surprise, Scratch* scratch) except NULL nogil:
    """For each token, whether it lies in a passage that the text has twice."""
    cdef Index index
    cdef Py_ssize_t token, covered = 0
    index_runs(&index, text, surprise, REPEAT_ODDS, scratch)
    for token in range(text.n_tokens):
        if index.repeated[token]:
            covered = token + index.length
        index.repeated[token] = token < covered
    return index.repeated
