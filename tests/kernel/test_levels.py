import numpy as np
import pytest
from interrupts import assert_interrupted, needs_a_timer

from tchmm.kernels import levels

SPANS = np.array([(0, 3), (0, 1), (1, 3), (2, 3)], np.intp)


def arguments(durations, n_dimensions=2):
    """Whole numbers, so that every sum is exact, and many responses equal their level."""
    rng, durations = np.random.default_rng(0), np.array(durations, np.int32)

    def draw(*shape):
        return rng.integers(-3, 4, shape).astype(np.float32)

    return {
        "frames": draw(durations.sum(), n_dimensions),
        "durations": durations,
        "spans": SPANS,
        "filters": draw(8, 16),
        "dilations": np.array([1, 2, 3, 40], np.intp),
        "levels": 2 * draw(n_dimensions, 4, 4, 16),
    }


def plain_shares(frames, durations, spans, filters, dilations, levels):
    shares = np.zeros((len(durations), len(spans), *levels.shape))
    for i, sequence in enumerate(np.split(frames, durations.sum(axis=1).cumsum()[:-1])):
        entries = np.append(0, durations[i].cumsum())
        for j, dilation in enumerate(dilations):
            taps = np.arange(len(sequence))[:, None] + np.arange(8) * dilation - 7 * dilation // 2
            responses = np.einsum("tkd,kf->tdf", sequence[taps.clip(0, len(sequence) - 1)], filters)
            above = responses[:, :, None] > levels[:, j]
            for span, (first, stop) in enumerate(entries[spans]):
                shares[i, span, :, j] = above[first:stop].sum(axis=0) / max(stop - first, 1)
    return shares


@pytest.mark.parametrize("n_dimensions", [1, 3])
@pytest.mark.parametrize("durations", [[[1, 0, 0]], [[1, 1, 1], [70, 2, 31], [0, 5, 0], [16, 17, 15]]])
def test_shares_match_numpy(durations, n_dimensions):
    given = arguments(durations, n_dimensions)
    np.testing.assert_allclose(levels.shares_above(**given), plain_shares(**given), atol=1e-6)


@pytest.mark.parametrize(
    ("name", "spoil"),
    [
        ("frames", lambda frames: frames[1:]),
        ("durations", lambda durations: durations + np.int32([9, -9, 0])),
        ("spans", lambda spans: spans + 1),
        ("spans", lambda spans: spans - 1),
        ("filters", lambda filters: filters[1:]),
        ("dilations", lambda dilations: dilations - 1),
        ("levels", lambda levels: levels[1:]),
    ],
)
def test_arguments_that_disagree_are_refused(name, spoil):
    given = arguments([[3, 4, 5]])
    with pytest.raises(ValueError, match=name):
        levels.shares_above(**{**given, name: spoil(given[name])})


@needs_a_timer
def test_ctrl_c_is_heard_inside_a_long_call():
    given = arguments([[10**5] * 3], 1)
    given.update(dilations=np.ones(5000, np.intp), levels=np.zeros((1, 5000, 4, 16), np.float32))
    assert_interrupted(lambda: levels.shares_above(**given), 10)
