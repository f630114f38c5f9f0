import numpy as np
import pytest

from tchmm.kernels import network as kernel

BANDS, DILATIONS = 3, (1, 2, 1)


def random_parameters(rng, width, n_outputs):
    size = width * (9 * BANDS + 1) + 2 * width * (3 * width + 1) + n_outputs * (width + 1)
    return rng.normal(0, 0.3, size).astype(np.float32)


def plain_forward(parameters, width, values):
    """The last layer's output, and the parameters that are left for the head."""
    for layer, d in enumerate(DILATIONS):
        weights, bias, parameters = np.split(parameters, np.cumsum([3 * width * len(values), width]))
        n = values.shape[1] - 2 * d
        stacked = np.concatenate([values[:, k * d : k * d + n] for k in range(3)])
        rectified = np.maximum(weights.reshape(width, -1) @ stacked + bias[:, None], 0)
        values = rectified + values[:, d:-d] if layer else rectified
    return values, parameters


def plain_loss(parameters, width, inputs, labels):
    hidden, head = plain_forward(parameters, width, inputs)
    outputs = head[:-6].reshape(6, width) @ hidden + head[-6:, None]
    log_z = np.logaddexp.reduce(outputs[:5])
    detector = np.logaddexp(0, outputs[5]) - (labels > 0) * outputs[5]
    return (log_z - outputs[labels, np.arange(len(labels))] + 0.1 * log_z**2 + detector).sum()


@pytest.mark.parametrize(("width", "n_steps"), [(1, 1), (4, 7), (5, 8), (7, 17), (6, 48), (3, 101)])
def test_gradients_match_finite_differences(width, n_steps):
    rng = np.random.default_rng(n_steps)
    parameters, labels = random_parameters(rng, width, 6), rng.integers(5, size=n_steps, dtype=np.int32)
    inputs, gradients = rng.normal(size=(3 * BANDS, n_steps + 8)).astype(np.float32), np.empty_like(parameters)
    kernel.Network(parameters, BANDS, width, DILATIONS).learn(inputs, labels, 5, 0.2, gradients)
    nudged = parameters + 1e-7 * np.eye(len(parameters))
    start = plain_loss(parameters.astype(float), width, inputs, labels)
    expected = [(plain_loss(row, width, inputs, labels) - start) / 1e-7 for row in nudged]
    assert gradients == pytest.approx(expected, abs=5e-3, rel=1e-3)


def test_analysis_matches_the_plain_network_in_any_batch():
    rng = np.random.default_rng(0)
    parameters, detector = random_parameters(rng, 5, 0), rng.normal(size=6).astype(np.float32)
    clips = [rng.exponential(size=(BANDS, n)).astype(np.float32) ** 4 for n in (130, 0, 1, 2, 15, 16, 17, 33, 300, 9)]
    network = kernel.Network(parameters, BANDS, 5, DILATIONS)
    features, speech, loudness, rise, starts = network.analyse(clips, detector, np.ones(BANDS, np.float32))
    assert np.isfinite([speech, loudness, rise]).all()
    for clip, start, stop in zip(clips, starts, starts[1:], strict=False):
        inputs = kernel.contrast_many(clip, np.zeros(1, np.intp), np.array(clip.shape[1:], np.intp))
        hidden, _ = plain_forward(parameters, 5, np.pad(inputs, ((0, 0), (5, 5))))
        assert features[start:stop] == pytest.approx(hidden.T, abs=1e-4)
        assert speech[start:stop] == pytest.approx(detector[:5] @ hidden + detector[5], abs=1e-4)


def test_inputs_ignore_the_gain_and_the_silence_around():
    powers = np.random.default_rng(0).exponential(size=(BANDS, 40)).astype(np.float32)
    powers[:, 15:25] *= 100

    def inputs(clip):
        return kernel.contrast_many(clip, np.zeros(1, np.intp), np.array(clip.shape[1:], np.intp))

    assert inputs(np.pad(powers * np.float32(1e-6), ((0, 0), (200, 200))))[:, 100:120] == pytest.approx(
        inputs(powers), abs=1e-3
    )


@pytest.mark.parametrize("shape", [(5, 9), (8, 16), (17, 40)])
def test_muon_moves_along_the_orthogonalised_gradient(shape):
    gradients = np.random.default_rng(0).normal(size=(2, *shape)).astype(np.float32)
    values, momentum = np.ones(gradients[0].size, np.float32), np.zeros(gradients[0].size, np.float32)
    kernel.muon_step(values, gradients.reshape(2, -1), momentum, shape[0], 0.5, 0.1)
    left, singular, right = np.linalg.svd(gradients.sum(axis=0), full_matrices=False)
    singular /= np.linalg.norm(singular)
    for _ in range(3):
        singular = 3.4445 * singular - 4.775 * singular**3 + 2.0315 * singular**5
    assert values == pytest.approx(0.95 - 0.5 * (left * singular @ right).ravel(), abs=1e-4)


def test_adam_first_moves_each_value_by_its_rate():
    values, momentum, power = np.zeros((3, 4), np.float32)
    kernel.adam_step(values, np.array([[1, -20, 300, 0]], np.float32), momentum, power, 0.5)
    assert values == pytest.approx([-0.5, 0.5, -0.5, 0], abs=1e-3)
