import numpy as np
import pytest
from hmmlearn import hmm

import tchmm

RNG = np.random.default_rng(0)
X = 1000 + np.repeat(RNG.normal(0, 3, (3, 3))[RNG.integers(3, size=40)], 15, axis=0) + RNG.normal(size=(600, 3))


@pytest.mark.parametrize("covariance", ["spherical", "diag", "full", "tied"])
@pytest.mark.parametrize(("kind", "options"), [(hmm.GaussianHMM, {}), (hmm.GMMHMM, {"n_mix": 2})])
@pytest.mark.parametrize("lengths", [None, [1, 399, 200]])
def test_it_answers_as_the_model_does(kind, options, covariance, lengths):
    model = kind(3, covariance_type=covariance, n_iter=2, random_state=0, **options).fit(X - 1000)
    model.means_ += 1000
    ours, (score, path) = tchmm.from_hmmlearn(model), model.decode(X, lengths)
    assert ours.predict(X, lengths).tolist() == path.tolist()
    assert ours.decode(X, lengths)[0] == pytest.approx(score, rel=1e-10)
    assert ours.score(X, lengths) == pytest.approx(model.score(X, lengths), rel=1e-10)
    assert ours.predict_proba(X, lengths) == pytest.approx(model.predict_proba(X, lengths), abs=1e-8)


def test_what_it_cannot_take_is_named():
    fitted = hmm.GaussianHMM(2, n_iter=1, random_state=0).fit(X)
    for call, message in [
        (lambda: tchmm.from_hmmlearn(hmm.CategoricalHMM()), "CategoricalHMM is no"),
        (lambda: tchmm.from_hmmlearn(hmm.GaussianHMM()), "not fitted"),
        (lambda: tchmm.from_hmmlearn(hmm.GaussianHMM(algorithm="map", n_iter=1).fit(X)), "predict_proba"),
        (lambda: tchmm.from_hmmlearn(fitted).predict(X[:, :2]), r"needs \(frames, 3\)"),
        (lambda: tchmm.from_hmmlearn(fitted).predict(X * np.nan), "NaN"),
        (lambda: tchmm.from_hmmlearn(fitted).predict(X, [300, 200]), "add up to the 600"),
    ]:
        with pytest.raises(tchmm.InputError, match=message):
            call()
