"""Samples to band powers in one pass: framing, mean removal, pre-emphasis, window, FFT and filter bank.

Each lane holds one frame, so the transform needs no shuffles and its data stays in the first-level cache.
float32: a band is exact to about 1e-7 of its frame's total power.
"""
from libc.string cimport memcpy, memset

from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take
from tchmm._kernels.vector cimport (
    LANES, vec, vec_gather, vec_load, vec_splat, vec_store, vec_sum, vec_transpose, whole_vectors,
)

import numpy as np


def energy(const float[::1] samples not None):
    """The sum of squares: one quick pass that shows any NaN, infinity or huge sample."""
    cdef vec[4] totals
    cdef vec x
    cdef Py_ssize_t n_blocks = samples.shape[0] // (4 * LANES), block, i
    cdef float total
    for i in range(4):
        totals[i] = vec_splat(0.0)
    for block in range(n_blocks):
        for i in range(4):
            x = vec_load(&samples[(4 * block + i) * LANES])
            totals[i] += x * x
    total = vec_sum(totals[0] + totals[1] + totals[2] + totals[3])
    for i in range(4 * n_blocks * LANES, samples.shape[0]):
        total += samples[i] * samples[i]
    return total


cdef inline Complex rotated(Complex z, const float* twiddle) noexcept nogil:
    cdef vec cos = vec_splat(twiddle[0]), sin = vec_splat(twiddle[1])
    return Complex(z.re * cos - z.im * sin, z.re * sin + z.im * cos)


cdef inline Complex plus(Complex a, Complex b) noexcept nogil:
    return Complex(a.re + b.re, a.im + b.im)


cdef inline Complex minus(Complex a, Complex b) noexcept nogil:
    return Complex(a.re - b.re, a.im - b.im)


cdef inline void butterfly(Complex* z, Py_ssize_t quarter, const float* twiddles, Py_ssize_t turn) noexcept nogil:
    """Two radix-2 stages of decimation in frequency at once."""
    cdef Complex a = z[0], b = z[quarter], c = z[2 * quarter], d = z[3 * quarter]
    cdef Complex even_sum = plus(a, c), even_difference = minus(a, c), odd_sum = plus(b, d)
    cdef Complex turned = Complex(b.im - d.im, d.re - b.re)  # (b - d) * -i
    a, b = plus(even_sum, odd_sum), minus(even_sum, odd_sum)
    c, d = plus(even_difference, turned), minus(even_difference, turned)
    if turn:
        b, c, d = rotated(b, twiddles + 2 * turn), rotated(c, twiddles + turn), rotated(d, twiddles + 3 * turn)
    z[0], z[quarter], z[2 * quarter], z[3 * quarter] = a, b, c, d


cdef void transform(Complex* z, Py_ssize_t n, const float* twiddles) noexcept nogil:
    """FFT of n = 2^k points in place, leaving them in bit-reversed order. twiddles[k] = exp(-i pi k / n)."""
    cdef Py_ssize_t size = n, quarter, block, k, step = 4
    cdef Complex a
    while size >= 4:
        quarter = size // 4
        for block in range(n // size):
            butterfly(z + block * size, quarter, twiddles, 0)
            for k in range(1, quarter):
                butterfly(z + block * size + k, quarter, twiddles, k * step)
        size, step = quarter, step * 4
    if size == 2:
        for k in range(n // 2):
            a = z[2 * k]
            z[2 * k], z[2 * k + 1] = plus(a, z[2 * k + 1]), minus(a, z[2 * k + 1])


cdef class Analyser:
    """window: (L,). hop: samples between frames. filters: (bands, n_fft / 2 + 1), with n_fft = 2^k >= L."""

    def __cinit__(self, const float[::1] window not None, Py_ssize_t hop, float pre_emphasis,
                  const float[:, ::1] filters not None):
        half = filters.shape[1] - 1
        if not (half >= 4 and half & (half - 1) == 0 and 0 < hop <= window.shape[0] <= 2 * half and filters.shape[0]):
            raise ValueError("window, hop and filters disagree in size")
        self.window, self.hop, self.pre_emphasis, self.filters, self.half = window, hop, pre_emphasis, filters, half
        self.twiddles = np.exp(-1j * np.pi * np.arange(2 * half) / half).astype(np.complex64).view(np.float32)
        order = np.zeros(1, np.intp)
        while len(order) < half:
            order = np.concatenate([2 * order, 2 * order + 1])
        self.reversed_bits = np.append(order, 0)
        used = np.asarray(filters) != 0
        self.first_bins, self.end_bins = used.argmax(axis=1), half + 1 - np.fliplr(used).argmax(axis=1)

    def powers(self, samples):
        """(bands, frames), for every whole frame in `samples`."""
        return self.powers_of([samples])[0]

    def powers_of(self, list clips not None):
        """`powers` of each clip. The GIL is given up once for all, as threads lose time each time they pass it."""
        cdef Py_ssize_t n_clips = len(clips), i, n_frames
        cdef Scratch scratch = new_scratch()
        cdef const float[::1] samples
        cdef float[:, ::1] out
        cdef Task* tasks
        cdef Complex* z
        clips, results = clips.copy(), []  # they own the memory meanwhile
        try:
            tasks = <Task*>take(&scratch, n_clips * sizeof(Task))
            for i in range(n_clips):
                samples = clips[i]
                n_frames = self.count_frames(len(samples))
                results.append(np.empty((self.filters.shape[0], n_frames), np.float32))
                out = results[i]
                tasks[i] = Task(&samples[0], n_frames, &out[0, 0])
            with nogil:
                z = self.take_room(&scratch)
                for i in range(n_clips):
                    self.analyse(tasks + i, z, &scratch)
        finally:
            release(&scratch)
        return results

    cdef Py_ssize_t count_frames(self, Py_ssize_t n_samples) noexcept nogil:
        return (n_samples - self.window.shape[0]) // self.hop + 1 if n_samples >= self.window.shape[0] else 0

    cdef Complex* take_room(self, Scratch* scratch) except NULL nogil:
        """For the transform, the spectrum, and a last group of frames that does not fill the lanes."""
        return <Complex*>take(scratch, (3 * self.half + 1 + self.window.shape[0]) * sizeof(vec))

    cdef int analyse(self, const Task* task, Complex* z, Scratch* scratch) except -1 nogil:
        cdef Py_ssize_t length = self.window.shape[0], group, frame, band, n_lanes
        cdef vec* spectrum = <vec*>(z + self.half)
        cdef const float* source
        cdef vec power
        for group in range(whole_vectors(task.n_frames)):
            frame = group * LANES
            source, n_lanes = task.samples + frame * self.hop, min(task.n_frames - frame, LANES)
            if n_lanes < LANES:
                source = <float*>memcpy(memset(spectrum + self.half + 1, 0, length * sizeof(vec)), source,
                                        ((n_lanes - 1) * self.hop + length) * sizeof(float))
            self.load_frames(source, <vec*>z)
            transform(z, self.half, &self.twiddles[0])
            self.power_spectrum(z, spectrum)
            for band in range(self.filters.shape[0]):
                power = band_power(self, spectrum, band)
                if n_lanes == LANES:
                    vec_store(task.out + band * task.n_frames + frame, power)
                else:
                    memcpy(task.out + band * task.n_frames + frame, &power, n_lanes * sizeof(float))
            note_work(scratch, 64 * self.half)
        return 0

    cdef void load_frames(self, const float* samples, vec* x) noexcept nogil:
        cdef Py_ssize_t length = self.window.shape[0], hop = self.hop, block, i
        cdef const float* window = &self.window[0]
        cdef vec total = vec_splat(0.0), emphasis = vec_splat(self.pre_emphasis), origin, part, before, now, offset
        cdef vec[LANES] columns
        # Summing differences from the first sample keeps a constant signal exactly silent.
        origin = vec_gather(samples, hop)
        for block in range(length // LANES):
            vec_transpose(samples + block * LANES, hop, columns)
            part = vec_splat(0.0)  # so that no block waits for the sum of the one before
            for i in range(LANES):
                x[block * LANES + i] = columns[i] - origin
                part += columns[i] - origin
            total += part
        for i in range(length // LANES * LANES, length):
            x[i] = vec_gather(samples + i, hop) - origin
            total += x[i]
        offset = total * vec_splat((1.0 - self.pre_emphasis) / length)
        before = x[0]
        for i in range(length):
            now = x[i]
            x[i] = (now - emphasis * before - offset) * vec_splat(window[i])
            before = now
        memset(x + length, 0, (2 * self.half - length) * sizeof(vec))

    cdef void power_spectrum(self, const Complex* z, vec* spectrum) noexcept nogil:
        """Untangle the transform of the even samples + i * the odd ones into that of the real frame."""
        cdef Py_ssize_t k, half = self.half
        cdef const Py_ssize_t* order = &self.reversed_bits[0]
        cdef const float* twiddles = &self.twiddles[0]
        cdef Complex a, b, even, odd
        for k in range(half // 2 + 1):
            a, b = z[order[k]], z[order[half - k]]
            even = Complex(a.re + b.re, a.im - b.im)
            odd = rotated(Complex(a.im + b.im, b.re - a.re), twiddles + 2 * k)
            a, b = plus(even, odd), minus(even, odd)
            spectrum[k], spectrum[half - k] = a.re * a.re + a.im * a.im, b.re * b.re + b.im * b.im


cdef inline vec band_power(Analyser analyser, const vec* spectrum, Py_ssize_t band) noexcept nogil:
    cdef vec total = vec_splat(0.0)
    cdef Py_ssize_t k
    for k in range(analyser.first_bins[band], analyser.end_bins[band]):
        total += vec_splat(analyser.filters[band, k]) * spectrum[k]
    return total * vec_splat(0.25)  # `even` and `odd` are each twice their size
