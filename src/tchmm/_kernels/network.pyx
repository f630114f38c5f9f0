"""A small time-delay network from band powers to the features that the robust recognizer's states score.

Every layer is a rectified convolution over three steps; all but the first add their input back. Arrays are
(channels, steps) float32, so that steps fill the lanes. One flat vector holds the parameters: for each layer its
(width, 3, inputs) weights and then its bias; for training, the (outputs, width) weights and bias of a head follow.
"""
from libc.math cimport INFINITY, powf, sqrtf
from libc.stdint cimport int32_t
from libc.string cimport memcpy, memset

from tchmm._kernels.linear cimport Inputs, Linear, apply_linear
from tchmm._kernels.scratch cimport Scratch, new_scratch, note_work, release, take, take_zeros
from tchmm._kernels.vector cimport (
    LANES, vec, vec_exp, vec_if_greater, vec_load, vec_log, vec_max, vec_min, vec_splat, vec_store, vec_sum,
    whole_vectors,
)

import numpy as np

include "contrast.pxi"

cdef enum:
    TAPS = 3
    MOST_LAYERS = 8
    WIDEST_DILATION = 16


cdef inline Py_ssize_t row_length(Py_ssize_t n_steps) noexcept nogil:
    """Room for whole vectors past the end, in an odd number of cache lines so that rows fall in different sets."""
    return ((n_steps + 2 * LANES + 15) // 16 | 1) * 16


cdef void convolve(const Linear* layer, const float* values, Py_ssize_t dilation, Py_ssize_t stride,
                   Py_ssize_t n_steps, float* out) noexcept nogil:
    cdef Inputs inputs = Inputs(values, LANES, dilation, stride)
    apply_linear(layer, &inputs, whole_vectors(n_steps), out, stride)


cdef void add_rows(const float* a, const float* b, Py_ssize_t n_rows, Py_ssize_t stride, Py_ssize_t n_steps,
                   float* out) noexcept nogil:
    cdef Py_ssize_t row, v, at
    for row in range(n_rows):
        for v in range(whole_vectors(n_steps)):
            at = row * stride + v * LANES
            vec_store(out + at, vec_load(a + at) + vec_load(b + at))


include "gradients.pxi"
include "optimiser.pxi"


cdef class Network:
    """The layers' shape over a vector of `parameters`, which training may change in place between calls."""

    cdef const float[::1] parameters
    cdef Linear[MOST_LAYERS] layers
    cdef Py_ssize_t[MOST_LAYERS] dilations
    cdef Py_ssize_t n_layers, n_bands, width, n_trunk
    cdef readonly Py_ssize_t context  # steps that an output sees to either side

    def __cinit__(self, const float[::1] parameters not None, Py_ssize_t n_bands, Py_ssize_t width, dilations):
        cdef Py_ssize_t n_inputs = INPUTS_A_BAND * n_bands
        if not (0 < len(dilations) <= MOST_LAYERS and 0 < n_bands <= 256 and 0 < width <= 4096
                and 0 < min(dilations) <= max(dilations) <= WIDEST_DILATION):
            raise ValueError("the network's sizes are out of range")
        self.parameters, self.n_bands, self.width = parameters, n_bands, width
        for dilation in dilations:
            if self.n_trunk + width * (TAPS * n_inputs + 1) > parameters.shape[0]:
                raise ValueError("the network has too few parameters for its sizes")
            weights = &parameters[self.n_trunk]
            self.layers[self.n_layers] = Linear(weights, weights + width * TAPS * n_inputs, width, TAPS, n_inputs, 0)
            self.dilations[self.n_layers] = dilation
            self.n_layers += 1
            self.n_trunk += width * (TAPS * n_inputs + 1)
            self.context += dilation
            n_inputs = width

    cdef void forward(self, float** values, float** rectified, Py_ssize_t stride, Py_ssize_t n_steps) noexcept nogil:
        """values[0] to values[n_layers]. A layer's output t is centred on its input t + dilation."""
        cdef Py_ssize_t i
        for i in range(self.n_layers):
            n_steps -= 2 * self.dilations[i]
            convolve(self.layers + i, values[i], self.dilations[i], stride, n_steps, rectified[i])
            if i:
                add_rows(rectified[i], values[i] + self.dilations[i], self.width, stride, n_steps, values[i + 1])

    def analyse(self, list clips not None, const float[::1] detector not None, const float[::1] to_power not None):
        """Run (bands, frames) powers through the layers, each clip by itself, with silence on either side.

        detector: (width + 1,), the weights and bias of the log odds of speech.
        to_power: (bands,), the weights that sum band powers to the waveform's.
        Returns features (steps, width); those log odds, loudness and rise (steps,); and where each clip's steps
        start (clips + 1,). A clip has a step for every two frames, and one more at each end.
        """
        cdef Py_ssize_t n_clips = len(clips), i, t, c, stride, n_steps, most = 0, at
        cdef const float[:, ::1] powers
        cdef Py_ssize_t[::1] starts = np.zeros(n_clips + 1, np.intp)
        cdef Scratch scratch = new_scratch()
        cdef Powers* sources
        cdef float* values[MOST_LAYERS + 1]
        cdef float[:, ::1] features
        cdef float[:, ::1] tracks
        cdef float* work
        cdef float* floors
        cdef float* hidden
        cdef Linear speech
        if detector.shape[0] != self.width + 1 or to_power.shape[0] != self.n_bands:
            raise ValueError("the detector or the bands do not fit the network")
        speech = Linear(&detector[0], &detector[self.width], 1, 1, self.width, -INFINITY)
        clips = clips.copy()  # owns the memory while the GIL is released
        try:
            sources = <Powers*>take(&scratch, n_clips * sizeof(Powers))
            for i in range(n_clips):
                powers = clips[i]
                if powers is None or powers.shape[0] != self.n_bands:
                    raise ValueError(f"clip {i} does not have {self.n_bands} bands")
                sources[i] = Powers(&powers[0, 0], self.n_bands, powers.shape[1], powers.shape[1])
                starts[i + 1] = starts[i] + powers.shape[1] // 2 + 2
                most = max(most, powers.shape[1] // 2 + 2)
            features = np.empty((starts[n_clips], self.width), np.float32)
            tracks = np.zeros((3, starts[n_clips]), np.float32)
            with nogil:
                stride = row_length(most + 2 * self.context)
                floors = take_zeros(&scratch, self.n_bands)
                work = take_zeros(&scratch, (self.n_bands + 2) * row_length(2 * most))
                values[0] = take_zeros(&scratch, (INPUTS_A_BAND * self.n_bands + 2 * self.width) * stride)
                for i in range(n_clips):
                    at, n_steps = starts[i], starts[i + 1] - starts[i]
                    stride = row_length(n_steps + 2 * self.context)
                    for c in range(self.n_layers):  # two buffers take turns
                        values[c + 1] = values[0] + (INPUTS_A_BAND * self.n_bands + c % 2 * self.width) * stride
                    memset(values[0], 0, INPUTS_A_BAND * self.n_bands * stride * sizeof(float))
                    contrast(sources + i, work, values[0] + self.context + 1, stride, floors)
                    measure_levels(sources + i, values[0] + self.context + 1, stride, floors, &to_power[0],
                                   &tracks[1, at + 1], &tracks[2, at + 1])
                    self.forward(values, values + 1, stride, n_steps + 2 * self.context)
                    hidden = values[self.n_layers]
                    convolve(&speech, hidden, 0, stride, n_steps, values[0])
                    memcpy(&tracks[0, at], values[0], n_steps * sizeof(float))
                    for t in range(n_steps):
                        for c in range(self.width):
                            features[at + t, c] = hidden[c * stride + t]
                    note_work(&scratch, n_steps * self.n_trunk // 16)
        finally:
            release(&scratch)
        return np.asarray(features), *np.asarray(tracks), np.asarray(starts)

    def learn(self, const float[:, ::1] inputs not None, const int32_t[::1] labels not None, Py_ssize_t n_classes,
              float normaliser_weight, float[::1] gradients not None):
        """Fill `gradients` for the loss summed over one long run of inputs, and return its cross-entropy part.

        The head has a row for each class, where class 0 is the background, and a last row that detects speech.
        labels: the class of each step, but for the first and last `context`.
        """
        cdef Py_ssize_t n_steps = labels.shape[0], n_all = inputs.shape[1], i, width = self.width, dilation
        cdef Py_ssize_t margin = 2 * WIDEST_DILATION, stride = row_length(n_all + margin)
        if not (n_steps == n_all - 2 * self.context > 0 and inputs.shape[0] == self.layers[0].n_inputs
                and gradients.shape[0] == self.parameters.shape[0] == self.n_trunk + (n_classes + 1) * (width + 1)
                and 0 <= np.min(labels) <= np.max(labels) < n_classes):
            raise ValueError("inputs, labels and parameters disagree in size")
        cdef const float* weights = &self.parameters[self.n_trunk]
        cdef Linear head = Linear(weights, weights + (n_classes + 1) * width, n_classes + 1, 1, width, -INFINITY)
        cdef Scratch scratch = new_scratch()
        cdef float* values[MOST_LAYERS + 1]
        cdef float* rectified[MOST_LAYERS]
        cdef float* memory
        cdef float* outputs
        cdef float* slopes
        cdef float* gated
        cdef float* earlier
        cdef double loss
        try:
            with nogil:
                memory = take_zeros(
                    &scratch, (inputs.shape[0] + (2 * self.n_layers + 2) * width + head.n_rows + 1) * stride)
                # Steps before a row's start are read too: they are the zeros that end the row before it.
                slopes = memory + stride
                gated, earlier = slopes + width * stride, slopes + 2 * width * stride
                outputs = slopes + 3 * width * stride
                values[0] = outputs + head.n_rows * stride
                for i in range(inputs.shape[0]):
                    memcpy(values[0] + i * stride, &inputs[i, 0], n_all * sizeof(float))
                for i in range(self.n_layers):
                    values[i + 1] = values[0] + (inputs.shape[0] + 2 * i * width) * stride
                    rectified[i] = values[i + 1] - (i > 0) * width * stride
                self.forward(values, rectified, stride, n_all)
                convolve(&head, values[self.n_layers], 0, stride, n_steps, outputs)
                loss = loss_slopes(outputs, stride, n_classes, &labels[0], n_steps, normaliser_weight)
                parameter_slopes(&head, outputs, values[self.n_layers], 0, stride, n_steps, &gradients[self.n_trunk])
                input_slopes(&head, outputs, 0, stride, n_steps, slopes, &scratch)
                for i in range(self.n_layers - 1, -1, -1):
                    dilation = self.dilations[i]
                    gate(slopes, rectified[i], width, stride, n_steps, gated)
                    parameter_slopes(self.layers + i, gated, values[i], dilation, stride, n_steps,
                                     &gradients[self.layers[i].weights - &self.parameters[0]])
                    if i:
                        n_steps += 2 * dilation
                        input_slopes(self.layers + i, gated, dilation, stride, n_steps, earlier, &scratch)
                        add_rows(earlier, slopes - dilation, width, stride, n_steps, earlier)
                        slopes, earlier = earlier, slopes
        finally:
            release(&scratch)
        return loss
