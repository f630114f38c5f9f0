import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from layouts import LAYOUTS
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import tchmm
from tchmm import TCHMMClassifier
from tchmm.experiments.intervals import calibration_error
from tchmm.hmm.slots import learn_slots


def strokes(n_each=10, length=(30, 50), n_dimensions=2, noise=0.15, seed=0):
    """Three classes of curves, drawn at an uneven pace."""
    rng, labels = np.random.default_rng(seed), np.repeat(np.arange(3), n_each)
    sequences = []
    for label in labels:
        time = np.linspace(0, 1, rng.integers(length[0], length[1] + 1))[:, None] ** rng.uniform(0.8, 1.25)
        curve = np.sin(2 * np.pi * (time + label / 3) + np.arange(n_dimensions))
        sequences.append(curve + rng.normal(0, noise, curve.shape))
    return sequences, labels


X, Y = strokes()
UNSEEN, _ = strokes(seed=1)


@pytest.fixture(scope="module")
def model():
    return TCHMMClassifier().fit(X, Y)


@pytest.fixture(scope="module", params=[True, False], ids=["pooling", "HMMs alone"])
def either(request):
    model = TCHMMClassifier(pooling=request.param).fit(X, Y)
    assert model.pooling_ == request.param
    return model


@pytest.mark.parametrize("skips", [False, True])
@pytest.mark.parametrize("emission", ["gaussian", "semi-continuous"])
def test_baum_welch_never_lowers_the_likelihood(emission, skips):
    model = TCHMMClassifier(5, emission, 6, skips=skips, n_best=6, n_iter=15).fit(X, Y)
    rises = np.diff(model.log_likelihoods_)
    assert rises.min() > -1e-5
    assert rises.sum() > 0.01
    assert model.score(UNSEEN, Y) == 1


@pytest.mark.parametrize("emission", ["gaussian", "semi-continuous"])
def test_threads_change_nothing(emission):
    one, three = (TCHMMClassifier(emission=emission, n_jobs=n).fit(X, Y) for n in (1, 3))
    assert np.array_equal(one.predict_proba(UNSEEN * 3), three.predict_proba(UNSEEN * 3))


def test_alpha_changes_the_load_without_a_refit(model):
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.decode(X).scores, model.decode(X).scores)
    loads = [copy.set_params(alpha=alpha).decode(X).log_additions.sum() for alpha in (-0.3, 0, 0.5, None)]
    assert loads == sorted(set(loads))
    assert loads[-1] == sum(len(x) - 1 for x in X) * (2 * model.n_states_ - 1).sum()
    assert (copy.alpha_, copy.set_params(alpha="auto").alpha_) == (None, model.alpha_)


def test_it_works_inside_scikit_learn():
    groups = np.arange(len(Y)) % 5
    pipeline = make_pipeline(FunctionTransformer(lambda xs: [x * 2 for x in xs]), TCHMMClassifier())
    scores = cross_val_score(
        pipeline, X, Y, groups=groups, cv=GroupKFold(2), params={"tchmmclassifier__groups": groups}
    )
    assert scores.min() == 1
    search = GridSearchCV(clone(TCHMMClassifier(n_iter=2)), {"n_states": [1, 6]}, cv=2, scoring="neg_log_loss").fit(
        X, Y
    )
    assert search.best_params_ == {"n_states": 6}
    assert cross_val_score(TCHMMClassifier(), X[:20], Y[:20], cv=2, scoring="roc_auc").min() == 1
    with pytest.raises(NotFittedError):
        TCHMMClassifier().predict(X)


@pytest.mark.parametrize("names", [["b", "a", "c"], [2.5, -1.0, 0.0], [(0, 1), (1, 0), (2, 2)], [False, "1", 2]])
def test_labels_may_be_of_any_type(names):
    labels = [names[label] for label in Y]
    model = TCHMMClassifier().fit(X, labels)
    assert model.predict(UNSEEN).tolist() == labels
    assert model.score(UNSEEN, labels) == 1


HARD = {
    "scales": ({}, lambda x: x * [1e-9, 1e9]),
    "offset": ({}, lambda x: x + np.array([1e6, 0])),
    "constant": ({}, lambda x: np.column_stack([x, np.full(len(x), 0.1)])),
    "one dimension": ({"n_dimensions": 1}, np.ravel),
    "integers": ({}, lambda x: np.round(x * 2).astype(np.int8)),
    "two examples": ({"n_each": 2}, np.asarray),
    "one example": ({"n_each": 1}, np.asarray),
    "7 frames": ({"length": (7, 7)}, np.asarray),
    "5,000 frames": ({"n_each": 3, "length": (5000, 5000)}, np.asarray),
    "no noise": ({"noise": 0}, np.asarray),
}


@pytest.mark.parametrize("emission", ["gaussian", "semi-continuous"])
@pytest.mark.parametrize(("shape", "change"), HARD.values(), ids=HARD)
def test_the_defaults_need_no_tuning(shape, change, emission):
    (known, labels), (unseen, _) = strokes(**shape), strokes(**shape, seed=1)
    model = TCHMMClassifier(emission=emission).fit([change(x) for x in known], labels)
    unseen = [change(x) for x in unseen]
    assert model.score(unseen, labels) > 0.9
    assert (model.decode(unseen).scores.argmax(axis=1) == labels).mean() > 0.9


def test_sizes_shrink_to_what_the_data_supports():
    model = TCHMMClassifier(n_states=50, n_components=64).fit(*strokes(2, (7, 7)))
    assert (model.n_states_.tolist(), len(model.models_.bias)) == ([7, 7, 7], 21)


def test_a_sequence_shorter_than_the_models_is_scored_fairly(either):
    short = [x[:: len(x) // 4] for x in UNSEEN]
    assert max(map(len, short)) < either.n_states_.min()
    assert either.score(short, Y) > 0.9
    assert np.isfinite(either.decode([X[0][:1]]).scores).all()
    assert [len(path) for path in either.align(short)] == [len(x) for x in short]


@pytest.mark.parametrize("pooling", [True, False])
def test_probabilities_are_calibrated(pooling):
    model = TCHMMClassifier(pooling=pooling).fit(*strokes(100, noise=4))
    unseen, labels = strokes(400, noise=4, seed=1)
    probabilities = model.predict_proba(unseen)
    right = probabilities.argmax(axis=1) == labels
    assert 0.45 < right.mean() < 0.85
    assert calibration_error(probabilities.max(axis=1), right) < 0.07


def test_paths_enter_each_state_inside_its_slot(model):
    for x, label, path in zip(X, Y[::-1], model.align(X, Y[::-1]), strict=True):
        first, last = tchmm.scale_slots(model.slots_[label], len(x), model.alpha_).T
        entries = path.searchsorted(np.arange(model.n_states_[label]))
        assert ((first <= entries) & (entries <= last)).all()


def test_one_odd_example_opens_only_the_range_slots():
    durations = np.array([[50, 50]] * 19 + [[2, 98]])
    assert learn_slots(durations, "range")[1].tolist() == [0.02, 0.5]
    assert learn_slots(durations, "robust")[1] == pytest.approx([0.425, 0.575])
    assert np.ptp(learn_slots(durations[:3], "robust")[1]) > 0.3


@pytest.mark.parametrize("side", [(0, 1), (1, 0)])
def test_a_padded_batch_is_refused_or_stripped(model, side):
    padded = np.stack([np.pad(x, (np.multiply(side, 50 - len(x)), (0, 0))) for x in X])
    for call in (model.predict, lambda batch: TCHMMClassifier().fit(batch, Y)):
        with pytest.raises(tchmm.InputError, match="looks padded"):
            call(padded)
    stripping = TCHMMClassifier(padding="zeros").fit(padded, Y)
    assert np.array_equal(stripping.predict_proba(padded), model.predict_proba(X))


@pytest.mark.parametrize("side", [(0, 1), (1, 0)])
def test_nan_padding_is_named_or_stripped(model, side):
    padded = np.stack([np.pad(x, (np.multiply(side, 50 - len(x)), (0, 0)), constant_values=np.nan) for x in X])
    for call in (model.predict, model.decode, model.align, lambda batch: TCHMMClassifier().fit(batch, Y)):
        with pytest.raises(tchmm.InputError, match=r'looks padded.*padding="nan"'):
            call(padded)
    assert np.array_equal(TCHMMClassifier(padding="nan").fit(padded, Y).predict_proba(padded), model.predict_proba(X))


def test_dataframe_columns_are_matched_by_name(model):
    frames = [pd.DataFrame(x, columns=["x", "y"]) for x in X]
    turned = [frame[["y", "x"]] for frame in frames]
    named = TCHMMClassifier().fit(frames[:15] + turned[15:], Y)
    for batch in (frames, turned, X):
        assert named.predict_proba(batch) == pytest.approx(model.predict_proba(X), abs=1e-6)
    with pytest.raises(tchmm.InputError, match=r"columns \['x', 'z'\]; it needs \['x', 'y'\]"):
        named.predict([frames[0].rename(columns={"y": "z"})])
    assert tchmm.compare(frames, Y, test=(turned, Y), alpha=0)[0]["accuracy"] == 100


def test_a_groupby_is_refused_with_a_remedy(model):
    grouped = pd.concat([pd.DataFrame(x).assign(take=i) for i, x in enumerate(X)]).groupby("take")
    for call in (model.predict, lambda x: model.score(X, x), lambda x: clone(model).fit(x, Y), tchmm.compare):
        for items in (grouped, grouped[0]):
            with pytest.raises(tchmm.InputError, match="cannot be a groupby; make a list"):
                call(items)


@pytest.mark.parametrize(
    ("labels", "message"),
    [
        ([*Y[:-1], None], "item 29 has None"),
        (pd.Series([*Y[:-1], None], dtype="Int64"), "item 29 has <NA>"),
        (np.append(Y[:-1], np.nan), "item 29 has nan"),
        ([[label] for label in Y], "flat list"),
        (pd.DataFrame({"y": Y}), "flat list"),
        (np.linspace(0, 1, 30), "look continuous"),
        (np.random.default_rng(0).normal(size=30).round(1), "look continuous"),
    ],
)
def test_what_is_no_class_is_refused(labels, message):
    with pytest.raises(tchmm.InputError, match=message):
        TCHMMClassifier().fit(X, labels)


@pytest.mark.parametrize("counts", [[20, 1, 0], [100, 1, 0], [60, 20, 1]])
def test_a_class_of_one_example_is_predicted_where_it_scores_best(counts):
    model = TCHMMClassifier().fit(*strokes(counts, noise=0.5))
    unseen, labels = strokes(20 * np.sign(counts), noise=0.5, seed=1)
    assert model.score(unseen, labels) == (model.decode(unseen).scores.argmax(axis=1) == labels).mean() > 0.95


def test_the_sizes_of_classes_count_where_scores_tell_little():
    model = TCHMMClassifier().fit(*strokes([90, 10, 0], noise=50))
    assert model.predict_proba(strokes(30, noise=50, seed=1)[0])[:, 0].mean() == pytest.approx(0.9, abs=0.07)


@pytest.mark.parametrize(("value", "count"), [(-9999, 1), (1e20, 1), (-99, 1), (-9999, 60)])
def test_glitches_spoil_neither_training_nor_prediction(either, value, count):
    spoilt = [x.copy() for x in X]
    for i in range(count):
        spoilt[7 * i % 30][5 + i % 20] = value
    assert clone(either).fit(spoilt, Y).score(UNSEEN, Y) == either.score(spoilt, Y) == 1
    assert tchmm.compare(spoilt, Y, test=(UNSEEN, Y), alpha=0)[0]["accuracy"] == 100


def test_a_spike_that_marks_a_class_is_no_glitch():
    sequences, labels = np.random.default_rng(0).normal(0, 0.01, (40, 50, 1)), np.arange(40) % 2
    sequences[labels == 1, 25] += 10
    assert TCHMMClassifier().fit(sequences[:20], labels[:20]).score(sequences[20:], labels[20:]) == 1


@pytest.mark.parametrize("source", [np.random.RandomState, np.random.default_rng])
def test_a_random_state_seeds_the_fit(source):
    first, again, other = (
        TCHMMClassifier(n_components=3, random_state=source(seed)).fit(X, Y).decode(X).scores for seed in (1, 1, 2)
    )
    assert (np.array_equal(first, again), np.array_equal(first, other)) == (True, False)


def test_probabilities_are_calibrated_at_the_alpha_in_use():
    def steps(seed):
        """A step at any time, so that narrow slots cause errors where wide ones make none."""
        rng, labels = np.random.default_rng(seed), np.arange(400) % 2
        late = np.arange(40) >= rng.integers(3, 37, (400, 1))
        return (late * (1 + 0.35 * labels[:, None]) + rng.normal(0, 0.1, (400, 40)))[:, :, None], labels

    unseen, labels = steps(1)
    fixed = TCHMMClassifier(2, n_components=1, alpha=-0.47, pooling=False).fit(*steps(0))
    changed = TCHMMClassifier(2, n_components=1, pooling=False).fit(*steps(0))
    assert log_loss(labels, changed.predict_proba(unseen)) < 0.01
    for model in (fixed, changed.set_params(alpha=-0.47)):
        assert model.score(unseen, labels) < 0.9
        assert log_loss(labels, model.predict_proba(unseen)) < np.log(2)


@pytest.mark.parametrize(("n_frames", "n_dimensions"), [(40, 1), (40, 3), (40, 6), (20, 12)])
def test_channels_first_is_refused_or_read(n_frames, n_dimensions):
    batch = np.stack(strokes(length=(n_frames, n_frames), n_dimensions=n_dimensions)[0])
    for transposed in (batch.transpose(0, 2, 1), [x.T for x in batch], [x.T.tolist() for x in batch]):
        for call in (TCHMMClassifier().fit, tchmm.compare):
            with pytest.raises(tchmm.InputError, match="time_axis=2"):
                call(transposed, Y)
    turned = TCHMMClassifier(time_axis=2).fit(batch.transpose(0, 2, 1), Y)
    assert turned.predict_proba(batch.transpose(0, 2, 1)) == pytest.approx(
        TCHMMClassifier().fit(batch, Y).predict_proba(batch)
    )


@pytest.mark.parametrize("layout", LAYOUTS.values(), ids=LAYOUTS)
def test_memory_layout_does_not_matter(model, layout):
    laid_out = [layout(x) for x in X]
    assert TCHMMClassifier().fit(laid_out, Y).decode(laid_out).scores == pytest.approx(model.decode(X).scores, abs=0.01)


@pytest.mark.parametrize(
    "bad", [np.full((30, 2), np.nan), np.full((30, 2), 1e200), np.ones((30, 3)), np.ones((0, 2)), "ab"]
)
def test_a_bad_sequence_is_named(either, bad):
    for call in (either.predict, either.align, lambda batch: TCHMMClassifier().fit(batch, Y[:3])):
        with pytest.raises(tchmm.InputError, match="sequence 2 "):
            call([X[0], X[1], bad])


@pytest.mark.parametrize(
    "setting", [{"n_states": 0}, {"emission": "x"}, {"alpha": -0.6}, {"n_jobs": 0}, {"padding": 1}, {"pooling": "yes"}]
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(tchmm.InputError, match=next(iter(setting))):
        TCHMMClassifier(**setting).fit(X, Y)


@settings(max_examples=80)
@given(
    st.lists(
        arrays(float, st.tuples(st.integers(1, 9), st.just(2)), elements=st.floats(-3, 3) | st.floats(width=32)),
        max_size=6,
    ),
    st.sampled_from(["gaussian", "semi-continuous"]),
)
def test_any_numbers_give_a_valid_model_or_an_error(sequences, emission):
    try:
        model = TCHMMClassifier(emission=emission, n_iter=2).fit(sequences, np.arange(len(sequences)) % 2)
    except tchmm.InputError:
        return
    assert model.predict_proba(sequences).sum(axis=1) == pytest.approx(1)
