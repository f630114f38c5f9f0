"""Samples to the scores of a model's states, a step at a time: spectra, the encoder, and the model's own two layers.

Clips and streams take the same path, a piece at a time, so that all its values stay in the cache.
"""
cimport cython
cimport numpy as cnp
from libc.string cimport memcpy, memmove

from tchmm._kernels.encoder cimport (
    BANDS, FEATURES, FRAMES, HIDDEN, MOST_NORMALISED, PIECE, SILENT, Encoder, Memory, Work,
)
from tchmm._kernels.quantised cimport MOST_HIDDEN, Layer, apply_layer, as_hidden, as_values, lay_out, pack_levels
from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take
from tchmm._kernels.spectra cimport Analyser, Complex, Task
from tchmm._kernels.vector cimport LANES, vec, vec_load, vec_max, vec_splat, vec_sum

cnp.import_array()

cdef enum:
    HEARD = 32  # steps in a piece: their frames fill the lanes, and leave room for the silence that ends a clip


cdef struct Hearing:
    Memory memory
    Work work
    float[BANDS * HEARD * FRAMES] powers
    float[PIECE * FEATURES] features
    Complex* transform


@cython.final
cdef class Scorer:
    """hidden, output: (int8 weights, their scale, bias), as the encoder's layers are.

    clarity: weights of a step's features and of their sizes, and a bias. Their sum takes the place of the last score.
    """

    cdef Analyser analyser
    cdef Encoder encoder
    cdef Layer hidden, output
    cdef Scratch tables
    cdef float[2 * FEATURES + 1] clarity

    def __cinit__(self, Analyser analyser not None, Encoder encoder not None, hidden, output, clarity):
        if analyser.filters.shape[0] != BANDS or HEARD + SILENT + encoder.look_ahead > PIECE:
            raise ValueError("the bands or the look-ahead do not fit the encoder")
        if clarity.shape != (2 * FEATURES + 1,):
            raise ValueError("the weights of clarity do not fit the encoder")
        self.analyser, self.encoder, self.clarity = analyser, encoder, clarity.tolist()
        self.hidden = lay_out(hidden, HIDDEN, 1, FEATURES, 63.5 / MOST_NORMALISED, 64, &self.tables)
        self.output = lay_out(output, len(output[0]), 1, HIDDEN, <double>127 / MOST_HIDDEN, 0, &self.tables)

    def __dealloc__(self):
        release(&self.tables)

    cdef Hearing* take_hearing(self, Scratch* scratch) except NULL nogil:
        cdef Hearing* hearing = <Hearing*>take(scratch, sizeof(Hearing))
        hearing.transform = self.analyser.take_room(scratch)
        return hearing

    cdef cnp.ndarray new_scores(self, Py_ssize_t n_steps):
        cdef cnp.npy_intp[2] shape = [n_steps, self.output.n_outputs]
        return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, 0)

    cdef void apply_head(self, const float* features, Py_ssize_t n, Work* work, float* out) noexcept nogil:
        cdef Py_ssize_t t, v
        cdef vec x, total
        pack_levels(features, n * (FEATURES // 4), <float>63.5 / MOST_NORMALISED, 64, work.levels)
        apply_layer(&self.hidden, work.levels, FEATURES // 4, n, as_hidden(work.hidden))
        apply_layer(&self.output, work.hidden, HIDDEN // 4, n, as_values(out))
        for t in range(n):
            total = vec_splat(0.0)
            for v in range(FEATURES // LANES):
                x = vec_load(features + t * FEATURES + v * LANES)
                total += x * vec_load(&self.clarity[v * LANES])
                total += vec_max(x, -x) * vec_load(&self.clarity[FEATURES + v * LANES])
            out[(t + 1) * self.output.n_outputs - 1] = vec_sum(total) + self.clarity[2 * FEATURES]

    cdef float* hear(self, Hearing* hearing, const float* samples, Py_ssize_t n_steps, bint last, float* out,
                     Scratch* scratch) except? NULL nogil:
        """Score the steps that these complete, and return the end of their rows."""
        cdef Task task
        cdef Py_ssize_t n, n_scored
        while n_steps or last:
            n = min(n_steps, HEARD)
            task = Task(samples, n * FRAMES, &hearing.powers[0])
            self.analyser.analyse(&task, hearing.transform, scratch)
            n_scored = self.encoder.run(&hearing.memory, &hearing.work, hearing.powers, n * FRAMES, n,
                                        (last and n == n_steps) * (self.encoder.look_ahead + SILENT),
                                        hearing.features, scratch)
            self.apply_head(hearing.features, n_scored, &hearing.work, out)
            note_work(scratch, n_scored * self.output.n_outputs * HIDDEN // 32)
            last, n_steps = last and n < n_steps, n_steps - n
            samples, out = samples + n * FRAMES * self.analyser.hop, out + n_scored * self.output.n_outputs
        return out

    def of_clips(self, list clips not None):
        """Each clip's samples by themselves, to scores (steps, columns) and where each clip's start."""
        cdef list owned = [as_floats(clip, 1) for clip in clips]
        cdef cnp.npy_intp n_clips = len(owned), n_starts = n_clips + 1, i
        cdef cnp.ndarray starts = cnp.PyArray_ZEROS(1, &n_starts, cnp.NPY_INTP, 0), clip, scores
        cdef Py_ssize_t* firsts = <Py_ssize_t*>starts.data
        cdef Scratch scratch = new_scratch()
        try:
            hearing, samples = self.take_hearing(&scratch), <const float**>take(&scratch, n_clips * sizeof(float*))
            for i in range(n_clips):
                clip = owned[i]
                samples[i] = <const float*>clip.data
                firsts[i + 1] = firsts[i] + self.analyser.count_frames(clip.shape[0]) // FRAMES + SILENT
            scores = self.new_scores(firsts[n_clips])
            with nogil:
                for i in range(n_clips):
                    self.encoder.forget(&hearing.memory)
                    self.hear(hearing, samples[i], firsts[i + 1] - firsts[i] - SILENT, True,
                              <float*>scores.data + firsts[i] * self.output.n_outputs, &scratch)
        finally:
            release(&scratch)
        return scores, starts

    def of_features(self, features):
        """The same scores, from the encoder's (steps, FEATURES) features."""
        cdef cnp.ndarray given = as_floats(features, 2), scores = self.new_scores(len(given))
        cdef Scratch scratch = new_scratch()
        cdef Py_ssize_t n_steps = given.shape[0], piece, first
        if given.shape[1] != FEATURES:
            raise ValueError(f"a step has {FEATURES} features")
        try:
            work = <Work*>take(&scratch, sizeof(Work))
            with nogil:
                for piece in range((n_steps + PIECE - 1) // PIECE):
                    first = piece * PIECE
                    self.apply_head(<float*>given.data + first * FEATURES, min(n_steps - first, PIECE), work,
                                    <float*>scores.data + first * self.output.n_outputs)
                    note_work(&scratch, PIECE * self.output.n_outputs * HIDDEN // 32)
        finally:
            release(&scratch)
        return scores


cdef cnp.ndarray as_floats(values, int n_axes):
    return cnp.PyArray_FROMANY(values, cnp.NPY_FLOAT32, n_axes, n_axes,
                               cnp.NPY_ARRAY_IN_ARRAY | cnp.NPY_ARRAY_FORCECAST)


@cython.final
cdef class ScoreStream:
    """The same scores as `Scorer.of_clips` gives, as soon as their look-ahead has come."""

    cdef Scorer scorer
    cdef Scratch scratch
    cdef Hearing* hearing
    cdef float* waiting
    cdef Py_ssize_t n_waiting, room
    cdef bint busy

    def __cinit__(self, Scorer scorer not None):
        self.scorer, self.hearing = scorer, scorer.take_hearing(&self.scratch)
        self.room = (HEARD * FRAMES - 1) * scorer.analyser.hop + scorer.analyser.window.shape[0]
        self.waiting = <float*>take(&self.scratch, self.room * sizeof(float))
        scorer.encoder.forget(&self.hearing.memory)

    def __dealloc__(self):
        release(&self.scratch)

    cdef int take_in(self, const float* samples, Py_ssize_t n_samples, bint last, float* out) except -1 nogil:
        cdef Py_ssize_t n, n_steps, used
        while n_samples:
            n = min(n_samples, self.room - self.n_waiting)
            memcpy(self.waiting + self.n_waiting, samples, n * sizeof(float))
            samples, n_samples, n = samples + n, n_samples - n, n + self.n_waiting
            n_steps = self.scorer.analyser.count_frames(n) // FRAMES
            out = self.scorer.hear(self.hearing, self.waiting, n_steps, False, out, &self.scratch)
            used = n_steps * FRAMES * self.scorer.analyser.hop
            self.n_waiting = n - used
            memmove(self.waiting, self.waiting + used, self.n_waiting * sizeof(float))
        if last:
            self.scorer.hear(self.hearing, self.waiting, 0, True, out, &self.scratch)
            self.scorer.encoder.forget(&self.hearing.memory)
            self.n_waiting = 0
        return 0

    def feed(self, samples, bint last=False):
        """After the `last` samples of a recording, the stream starts afresh."""
        cdef cnp.ndarray given = as_floats(samples, 1), scores
        cdef Py_ssize_t ahead = self.scorer.encoder.look_ahead, n_steps
        if self.busy:
            raise RuntimeError("a stream belongs to one thread")
        self.busy = True
        try:
            n_steps = self.scorer.analyser.count_frames(self.n_waiting + given.shape[0]) // FRAMES
            n_steps += last * (ahead + SILENT) - max(ahead - self.hearing.memory.n_steps, 0)
            scores = self.scorer.new_scores(max(n_steps, 0))
            with nogil:
                self.take_in(<const float*>given.data, given.shape[0], last, <float*>scores.data)
        finally:
            self.busy = False
        return scores
