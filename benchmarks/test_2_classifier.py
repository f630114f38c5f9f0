import numpy as np
import peers
import pytest
from baseline import Baseline
from recordings import word_features
from sequentia.models import GaussianMixtureHMM, HMMClassifier

import tchmm

SIZES = {"n_states": 10, "n_components": 4, "slots": "range"}
MIXTURES = "`predict`, 14 words × 10 states × 4 Gaussians"


@pytest.fixture(scope="module")
def features(arabic):
    return [word_features(part.clips) for part in arabic]


@pytest.fixture(scope="module")
def mixtures(features, arabic):
    return tchmm.TCHMMClassifier(**SIZES).fit(features[0], arabic[0].words)


def predictors(model, sequences):
    baseline = Baseline(model.models_).at_best_batch_size(sequences)
    return {
        "tchmm": lambda: model.predict(sequences),
        "hand-tuned baseline": lambda: model.classes_[baseline.scores(sequences).argmax(axis=1)],
    }


@pytest.mark.parametrize("side", ["tchmm", "hand-tuned baseline"])
@pytest.mark.parametrize(("alpha", "n_clips", "goal"), [(None, 840, 1.5), (-0.15, 840, 3.5), (-0.15, 1, 2)])
def test_mixtures(timed, mixtures, features, alpha, n_clips, goal, side):
    typical = sorted(features[1], key=len)[420]
    sequences = features[1] if n_clips > 1 else [typical]
    expected = mixtures.set_params(alpha=None).decode(sequences).scores
    assert Baseline(mixtures.models_).scores(sequences) == pytest.approx(expected, abs=0.1)
    work = f"{MIXTURES}, α = {alpha}, {'a clip of 840' if n_clips > 1 else 'one clip alone'}"
    timed(work, side, predictors(mixtures.set_params(alpha=alpha), sequences)[side], goal, n_clips)


@pytest.mark.parametrize("side", ["hmmlearn GMMHMM", "sequentia"])
def test_mixtures_in_libraries(timed, mixtures, features, side):
    """They take a clip at a time, so every sixth gives their rate. They let a path end in any state."""
    sequences = [sequence.astype(float) for sequence in features[1][::6]]
    models = {word: peers.same_model(mixtures.models_, word) for word in range(14)}
    sequentia = HMMClassifier(
        variant=GaussianMixtureHMM, model_kwargs={"n_states": 2, "n_components": 1, "random_state": 0}
    )
    sequentia.fit(np.concatenate(sequences), np.arange(140) // 10, lengths=[len(s) for s in sequences])
    for word, model in models.items():
        sequentia.models[word].model = model
    calls = {
        "hmmlearn GMMHMM": lambda: [peers.best_word(models, sequence) for sequence in sequences],
        "sequentia": lambda: sequentia.predict(np.concatenate(sequences), lengths=[len(s) for s in sequences]),
    }
    heard = timed(f"{MIXTURES}, α = -0.15, a clip of 840", side, calls[side], 500, len(sequences), rounds=2)
    ours = mixtures.set_params(alpha=None).decode(sequences).scores
    assert (heard == ours.argmax(axis=1)).mean() > 0.97
    theirs = [models[0].decode(sequence) for sequence in sequences[:10]]
    alike = [i for i, (_, path) in enumerate(theirs) if path[-1] == 9]
    assert alike
    assert [theirs[i][0] for i in alike] == pytest.approx(ours[alike, 0], abs=0.05)


@pytest.fixture(scope="module")
def codebook(features, arabic):
    return tchmm.TCHMMClassifier(10, "semi-continuous", 256, slots="range").fit(features[0], arabic[0].words)


@pytest.mark.parametrize("side", ["tchmm", "hand-tuned baseline"])
def test_codebook(timed, codebook, features, side):
    calls = predictors(codebook.set_params(alpha=None), features[1])
    heard = timed("`predict`, 256 shared codewords, α = None, a clip of 840", side, calls[side], 2, 840)
    assert (heard == calls["tchmm"]()).mean() > 0.99


@pytest.mark.parametrize("side", ["tchmm", "hmmlearn GMMHMM"])
def test_fit(timed, features, arabic, side):
    sequences, words = features[0], arabic[0].words
    calls = {
        "tchmm": lambda: tchmm.TCHMMClassifier(**SIZES).fit(sequences, words).classes_,
        "hmmlearn GMMHMM": lambda: peers.fit_words([s.astype(float) for s in sequences], words, 10, 4),
    }
    work = "`fit`, the same sizes, 10 rounds, 1,260 clips"
    assert len(timed(work, side, calls[side], 50, rounds=3 if side == "tchmm" else 1)) == 14
