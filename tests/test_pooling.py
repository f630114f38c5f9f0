import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from scipy.special import softmax

import tchmm
from tchmm import TCHMMClassifier
from tchmm.hmm import pooling


def waves(n_each, seed, n_classes=3):
    """Tones of any phase and length that differ only in pitch, which single frames hardly show."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(n_classes), n_each)
    times = [np.arange(rng.integers(90, 130))[:, None] for _ in labels]
    tones = [np.sin(t * (1.4 + 0.2 * label) + rng.uniform(0, 7)) for t, label in zip(times, labels, strict=True)]
    return [tone + rng.normal(0, 0.3, tone.shape) for tone in tones], labels


X, Y = waves(8, 0)
UNSEEN, TRUTH = waves(60, 1)


@pytest.fixture(scope="module")
def model():
    return TCHMMClassifier().fit(X, Y)


def test_pooling_sees_what_frames_do_not_and_leaves_decode_alone(model):
    alone = TCHMMClassifier(pooling=False).fit(X, Y)
    assert (model.pooling_, alone.pooling_) == (True, False)
    assert model.score(UNSEEN, TRUTH) > 0.99 > 0.95 > alone.score(UNSEEN, TRUTH)
    for ours, theirs in zip(model.decode(UNSEEN), alone.decode(UNSEEN), strict=True):
        assert np.array_equal(ours, theirs)


@pytest.mark.parametrize("n_each", [1, 2])
def test_one_or_two_examples_a_class_are_enough(n_each):
    assert TCHMMClassifier().fit(*waves(n_each, 0)).score(UNSEEN, TRUTH) > 0.9


def test_the_three_answers_agree(model):
    odds = model.decision_function(UNSEEN)
    assert model.predict_proba(UNSEEN) == pytest.approx(softmax(odds, axis=1))
    assert np.array_equal(model.predict(UNSEEN), odds.argmax(axis=1))
    two = TCHMMClassifier().fit(*waves(4, 0, 2))
    assert two.predict_proba(UNSEEN)[:, 1] == pytest.approx(1 / (1 + np.exp(-two.decision_function(UNSEEN))))


def test_answers_do_not_depend_on_batch_threads_or_pickling(model):
    expected = model.decision_function(UNSEEN)
    copy = pickle.loads(pickle.dumps(model)).set_params(n_jobs=3)
    with ThreadPoolExecutor(2) as pool:
        assert all(np.array_equal(odds, expected) for odds in pool.map(copy.decision_function, [UNSEEN] * 2))
    assert np.concatenate([model.decision_function([x]) for x in UNSEEN[::9]]) == pytest.approx(expected[::9])
    assert model.predict_proba([]).shape == (0, 3)
    assert np.isfinite(model.decision_function([UNSEEN[0][:1]])).all()


def test_a_glitch_is_bridged_before_it_is_filtered(model):
    spoilt, bridged = UNSEEN[0].copy(), UNSEEN[0].copy()
    spoilt[20], bridged[20] = -9999, (bridged[19] + bridged[21]) / 2
    assert model.decision_function([spoilt]) == pytest.approx(model.decision_function([bridged]))


def test_rich_frames_are_pooled_only_on_request():
    wide = [np.tile(x, 12) for x in X[::4]]
    assert [TCHMMClassifier(pooling=p).fit(wide, Y[::4]).pooling_ for p in ("auto", True)] == [False, True]


def test_the_states_follow_an_event_in_time():
    rng = np.random.default_rng(0)
    steps = rng.integers(30, 70, 40)
    sequences = [(np.arange(100)[:, None] >= step) + rng.normal(0, 0.02, (100, 1)) for step in steps]
    entries = pooling.train_pooling(sequences, np.arange(40) % 2, 0).shapes.align(sequences)[1].cumsum(axis=1)
    assert (entries == steps[:, None]).any(axis=1).mean() > 0.9


def test_a_large_set_is_sampled_without_losing_a_small_class(monkeypatch):
    monkeypatch.setattr(pooling, "MOST_EXAMPLES", 9)
    sequences, labels = waves([100, 3, 3], 0)
    assert np.bincount(labels[pooling._even_sample(labels, 9, np.random.default_rng(0))]).tolist() == [3, 3, 3]
    assert (pooling.train_pooling(sequences, labels, 0).scores(UNSEEN).argmax(axis=1) == TRUTH).mean() > 0.95


def test_a_sequence_on_an_impossible_scale_is_named():
    model = TCHMMClassifier().fit([x * 1e-20 for x in X[::4]], Y[::4])
    with pytest.raises(tchmm.InputError, match="sequence 1 "):
        model.predict([X[0] * 1e-20, X[0] * 1e25])
    assert np.isfinite(model.predict_proba([X[0] * 1e10])).all()
