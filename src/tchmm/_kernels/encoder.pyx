"""The pretrained encoder: mel band powers to a vector for every step of three frames, with no look at the whole clip.

    inputs = each frame's compressed powers above the noise floor, and their mean, over the recent peak level
    x      = stem(inputs at three steps)
    x      = x, delayed + narrow(rectified(widen(normalised(each channel filtered in time))))     for each block
    output = normalised(x), and detail(the normalised inputs of three blocks)

Where the lower blocks hear no speech, the upper ones rest: one layer, a quarter of the work, stands in for each.
`pretraining/` has the same in plain NumPy and PyTorch. A step's result does not depend on the chunks that it came in.
"""
cimport cython
cimport numpy as cnp
from libc.math cimport sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from tchmm._kernels.quantised cimport (
    MOST_HIDDEN, Outputs, apply_layer, as_hidden, as_values, keep, lay_out, pack_levels,
)
from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take
from tchmm._kernels.vector cimport (
    LANES, vec, vec_exp, vec_if_greater, vec_load, vec_log, vec_max, vec_min, vec_splat, vec_store, vec_sum,
)

import numpy as np

cnp.import_array()

cdef float COMPRESSION = 0.15
cdef float LEVEL_DECAY = 0.98, FLOOR_FALL = 0.3, FLOOR_RISE = 0.015
cdef float FIRST_FLOOR = 0.75  # of the first step, which in a trimmed clip is already speech
cdef float INPUT_GAIN = 50.0


cdef void read_step(Memory* memory, const float* powers, Py_ssize_t stride, int32_t* out) noexcept nogil:
    """One step's inputs from (BANDS, FRAMES) powers whose rows are `stride` apart; from silence if that is NULL."""
    cdef float[FRAMES + 1][INPUT_WORDS] rows
    cdef Py_ssize_t band, frame, at
    cdef vec x, mean, floor, total = vec_splat(0.0), zero = vec_splat(0.0), tiny = vec_splat(1e-30)
    cdef vec[FRAMES] compressed
    memset(rows, 0, sizeof(rows))
    for band in range(BANDS if powers != NULL else 0):
        for frame in range(FRAMES):
            rows[frame][band] = powers[band * stride + frame]
    for band in range(INPUT_WORDS // LANES):
        at, mean = band * LANES, zero
        for frame in range(FRAMES):
            x = vec_load(&rows[frame][at])
            x = vec_if_greater(x, tiny, vec_exp(vec_splat(COMPRESSION) * vec_log(vec_max(x, tiny))), zero)
            compressed[frame] = x
            mean += x * vec_splat(1.0 / FRAMES)
        floor = vec_load(memory.floors + at) if memory.n_steps else vec_splat(FIRST_FLOOR) * mean
        floor += vec_min(vec_splat(FLOOR_FALL) * (mean - floor), vec_splat(FLOOR_RISE) * (mean - floor))
        floor = vec_if_greater(floor, tiny, floor, zero)  # or long silence would end in slow denormal numbers
        vec_store(memory.floors + at, floor)
        for frame in range(FRAMES):
            vec_store(&rows[frame][at], compressed[frame] - floor)
        vec_store(&rows[FRAMES][at], mean)
        total += mean
    memory.level = max(vec_sum(total) / BANDS, LEVEL_DECAY * memory.level, 1e-6)
    memory.n_steps += 1
    pack_levels(&rows[0][0], INPUT_WORDS, INPUT_GAIN / memory.level, 0, out)


cdef inline float inverse_size(const float* row) noexcept nogil:
    cdef vec squares = vec_splat(0.0)
    cdef Py_ssize_t v
    for v in range(WIDTH // LANES):
        squares += vec_load(row + v * LANES) * vec_load(row + v * LANES)
    return 1 / sqrtf(vec_sum(squares) / WIDTH + <float>1e-6)


cdef inline void pack_normalised(const float* rows, Py_ssize_t n, int32_t* out, Py_ssize_t stride) noexcept nogil:
    """In two loops, so that no row waits for its square root."""
    cdef float[PIECE] gains
    cdef Py_ssize_t t
    for t in range(n):
        gains[t] = inverse_size(rows + t * WIDTH) * (<float>63.5 / MOST_NORMALISED)
    for t in range(n):
        pack_levels(rows + t * WIDTH, WORDS, gains[t], 64, out + t * stride)


cdef void run_block(const Block* block, const float* rows, Py_ssize_t n, Work* work, float* out) noexcept nogil:
    """`rows` starts BLOCK_TAPS - 1 steps early."""
    cdef const float* taps = block.taps
    cdef Py_ssize_t pair, v, at
    cdef int tap
    cdef vec first, second, weight
    for pair in range((n + 1) // 2):  # two steps share their loads; an odd one's partner is not used
        for v in range(WIDTH // LANES):
            first = second = vec_splat(0.0)
            at = 2 * pair * WIDTH + v * LANES
            for tap in range(BLOCK_TAPS):
                weight = vec_load(taps + tap * WIDTH + v * LANES)
                first += weight * vec_load(rows + at + tap * WIDTH)
                second += weight * vec_load(rows + at + (tap + 1) * WIDTH)
            vec_store(out + at, first)
            vec_store(out + at + WIDTH, second)
    pack_normalised(out, n, work.levels, WORDS)
    apply_layer(&block.widen, work.levels, WORDS, n, as_hidden(work.hidden))
    apply_layer(&block.narrow, work.hidden, HIDDEN // 4, n,
                Outputs(out, rows + (BLOCK_TAPS - 1 - block.ahead) * WIDTH, NULL))


cdef void run_upper_block(const Block* block, const float* rows, Py_ssize_t n, Work* work, float* out) noexcept nogil:
    cdef Py_ssize_t first = 0, stop
    for stop in range(1, n + 1):
        if stop < n and work.awake[stop] == work.awake[first]:
            continue
        if work.awake[first]:
            run_block(block, rows + first * WIDTH, stop - first, work, out + first * WIDTH)
        else:
            if not block.gives_features:
                first = max(first, stop - (BLOCK_TAPS - 1))  # no later step's filter reaches further back
            apply_layer(&block.stand_in, work.lower + first * WORDS, WORDS, stop - first,
                        as_values(out + first * WIDTH))
        first = stop


@cython.final
cdef class Encoder:
    """stem, and each block's widen and narrow: (int8 weights (outputs, inputs), their scale, bias (outputs,)).

    blocks: (taps, steps that it looks ahead, widen, narrow) for each.
    detail: a layer too. sources: for each of its inputs, the block that reads it and its delay in steps.
    stand_ins: a layer for each of the last blocks, which are the upper ones.
    waking: weights of the lower blocks' normalised output, and a bias. A positive sum wakes the upper blocks.
    """

    def __cinit__(self, stem, list blocks not None, detail, list sources not None, list stand_ins not None,
                  waking):
        cdef Block* block
        if len(blocks) > MOST_BLOCKS:
            raise ValueError("the encoder's sizes are out of range")
        if len(stand_ins) > len(blocks) or waking.shape != (WIDTH + 1,):
            raise ValueError("the stand-ins or the weights of waking do not fit the encoder")
        self.n_lower, self.waking = len(blocks) - len(stand_ins), waking.tolist()
        self.stem = lay_out(stem, WIDTH, STEM_TAPS * (FRAMES + 1), BANDS, INPUT_GAIN, 0, &self.tables)
        self.look_ahead = STEM_TAPS // 2
        for taps, ahead, widen, narrow in blocks:
            if taps.shape != (BLOCK_TAPS, WIDTH) or not 0 <= ahead < BLOCK_TAPS:
                raise ValueError("a block's taps do not fit the encoder")
            block = self.blocks + self.n_blocks
            block.taps, block.ahead = <const float*>keep(taps.astype(np.float32), &self.tables), ahead
            block.widen = lay_out(widen, HIDDEN, 1, WIDTH, 63.5 / MOST_NORMALISED, 64, &self.tables)
            block.narrow = lay_out(narrow, WIDTH, 1, HIDDEN, <float>127 / MOST_HIDDEN, 0, &self.tables)
            if self.n_blocks >= self.n_lower:
                stand_in = stand_ins[self.n_blocks - self.n_lower]
                block.stand_in = lay_out(stand_in, WIDTH, 1, WIDTH, 63.5 / MOST_NORMALISED, 64, &self.tables)
            self.n_blocks += 1
            block.gives_features = self.n_blocks in [len(blocks), *[reader for reader, _ in sources]]
            self.look_ahead += ahead
        if len(sources) != SOURCES or not all(0 <= b < len(blocks) and 0 <= delay < BLOCK_TAPS for b, delay in sources):
            raise ValueError("the sources of the details do not fit the encoder")
        for s in range(SOURCES):
            self.source_blocks[s], self.source_delays[s] = sources[s]
        self.detail = lay_out(detail, DETAILS, SOURCES, WIDTH, 63.5 / MOST_NORMALISED, 64, &self.tables)

    def __dealloc__(self):
        release(&self.tables)

    cdef void wake(self, Memory* memory, const float* rows, Py_ssize_t n, Work* work) noexcept nogil:
        """From the lower blocks' last n rows. The first steps describe the time before the recording, and rest."""
        cdef Py_ssize_t t, v, step
        cdef vec total
        for t in range(n):
            step, total = memory.n_steps - n + t, vec_splat(0.0)
            for v in range(WIDTH // LANES):
                total += vec_load(rows + t * WIDTH + v * LANES) * vec_load(&self.waking[v * LANES])
            if step >= self.look_ahead and vec_sum(total) * inverse_size(rows + t * WIDTH) + self.waking[WIDTH] > 0:
                memory.awake_until = step + 1 + LINGER
            work.awake[t] = step < memory.awake_until
        pack_normalised(rows, n, work.lower, WORDS)

    cdef float* run_piece(self, Memory* memory, Work* work, Py_ssize_t n) noexcept nogil:
        """From the inputs in `work.levels`, after those of earlier steps, to the last block's rows.

        The details are left in `work.details`.
        """
        cdef Py_ssize_t b, s, early = (BLOCK_TAPS - 1) * WIDTH
        cdef float* rows = work.rows[0]
        memcpy(work.levels, memory.inputs, sizeof(memory.inputs))
        memcpy(memory.inputs, work.levels + n * INPUT_WORDS, sizeof(memory.inputs))
        apply_layer(&self.stem, work.levels, INPUT_WORDS, n, as_values(rows + early))
        for b in range(self.n_blocks):
            memcpy(rows, memory.earlier[b], early * sizeof(float))
            memcpy(memory.earlier[b], rows + n * WIDTH, early * sizeof(float))
            for s in range(SOURCES):
                if self.source_blocks[s] == b:
                    pack_normalised(rows + early - self.source_delays[s] * WIDTH, n, work.sources + s * WORDS,
                                    SOURCES * WORDS)
            if b == self.n_lower:
                self.wake(memory, rows + early, n, work)
            if b < self.n_lower:
                run_block(self.blocks + b, rows, n, work, work.rows[(b + 1) % 2] + early)
            else:
                run_upper_block(self.blocks + b, rows, n, work, work.rows[(b + 1) % 2] + early)
            rows = work.rows[(b + 1) % 2]
        apply_layer(&self.detail, work.sources, SOURCES * WORDS, n, as_values(work.details))
        return rows + early

    cdef void forget(self, Memory* memory) noexcept nogil:
        memset(memory, 0, sizeof(Memory) - (MOST_BLOCKS - self.n_blocks) * sizeof(memory.earlier[0]))

    cdef int run(self, Memory* memory, Work* work, const float* powers, Py_ssize_t stride, Py_ssize_t n_heard,
                 Py_ssize_t n_silent, float* out, Scratch* scratch) except -1 nogil:
        """Take n_heard steps of powers and then silent ones; write the outputs that they complete, and count those."""
        cdef Py_ssize_t done = 0, n_written = 0, n, t, v
        cdef const float* rows
        cdef vec x, gain, most = vec_splat(MOST_NORMALISED)
        while done < n_heard + n_silent:
            n = min(n_heard + n_silent - done, PIECE)
            for t in range(n):
                read_step(memory, powers + (done + t) * FRAMES if done + t < n_heard else NULL, stride,
                          work.levels + (t + STEM_TAPS - 1) * INPUT_WORDS)
            rows = self.run_piece(memory, work, n)
            for t in range(max(self.look_ahead - (memory.n_steps - n), 0), n):
                gain = vec_splat(inverse_size(rows + t * WIDTH))
                for v in range(FEATURES // LANES):
                    x = gain * vec_load(rows + t * WIDTH + v * LANES) if v < WIDTH // LANES else vec_load(
                        work.details + t * DETAILS + v * LANES - WIDTH)
                    vec_store(out + v * LANES, vec_min(vec_max(x, -most), most))
                out += FEATURES
                n_written += 1
            done += n
            note_work(scratch, n * self.n_blocks * WIDTH * HIDDEN // 16)
        return n_written

    def encode(self, list clips not None, bint as_scored=False):
        """Each clip's (BANDS, frames) powers by itself, to features (steps, FEATURES) and where each clip's start.

        as_scored: whether each also gets the silent steps that recognition scores after it.
        """
        cdef list powers = [checked_powers(clip) for clip in clips]
        cdef Py_ssize_t n_clips = len(powers), n_silent = SILENT * as_scored, i
        cdef cnp.ndarray starts = np.zeros(n_clips + 1, np.intp), clip, features
        cdef Py_ssize_t* firsts = <Py_ssize_t*>starts.data
        cdef Scratch scratch = new_scratch()
        cdef Memory* memory
        cdef Work* work
        try:
            memory, work = <Memory*>take(&scratch, sizeof(Memory)), <Work*>take(&scratch, sizeof(Work))
            values = <const float**>take(&scratch, n_clips * sizeof(float*))
            lengths = <Py_ssize_t*>take(&scratch, n_clips * sizeof(Py_ssize_t))
            for i in range(n_clips):
                clip = powers[i]
                values[i], lengths[i] = <const float*>clip.data, clip.shape[1]
                firsts[i + 1] = firsts[i] + lengths[i] // FRAMES + n_silent
            features = np.empty((firsts[n_clips], FEATURES), np.float32)
            with nogil:
                for i in range(n_clips):
                    self.forget(memory)
                    self.run(memory, work, values[i], lengths[i], lengths[i] // FRAMES, self.look_ahead + n_silent,
                             <float*>features.data + firsts[i] * FEATURES, &scratch)
        finally:
            release(&scratch)
        return features, starts


cdef cnp.ndarray checked_powers(powers):
    cdef cnp.ndarray array = cnp.PyArray_FROM_OTF(powers, cnp.NPY_FLOAT32,
                                                  cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)
    if array.ndim != 2 or array.shape[0] != BANDS:
        raise ValueError(f"the encoder needs powers of shape ({BANDS}, frames)")
    return array
