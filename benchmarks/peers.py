"""hmmlearn and python_speech_features, set up as their users would for isolated words."""

import logging

import numpy as np
import python_speech_features as psf
from hmmlearn.hmm import GMMHMM

logging.getLogger("hmmlearn").setLevel(logging.ERROR)


def psf_features(samples):
    cepstra = psf.mfcc(samples, 16000)
    slopes = psf.delta(cepstra, 2)
    return np.hstack([cepstra, slopes, psf.delta(slopes, 2)])


def normalised_features(samples):
    features = psf_features(samples)
    return (features - features.mean(axis=0)) / features.std(axis=0)


def left_to_right(n_states, n_components):
    """Ten rounds of Baum-Welch, hmmlearn's default, never cut short. Without weak priors it ends in NaN."""
    priors = {
        "transmat_prior": 1.1,
        "weights_prior": 1.1,
        "means_weight": 0.01,
        "covars_prior": 0,
        "covars_weight": 0.1,
    }
    model = GMMHMM(n_states, n_components, n_iter=10, tol=-np.inf, init_params="mcw", random_state=0, **priors)
    moves = 0.8 * np.eye(n_states) + 0.2 * np.eye(n_states, k=1)
    model.startprob_, model.transmat_ = np.eye(n_states)[0], moves / moves.sum(axis=1, keepdims=True)
    return model


def fit_words(sequences, words, n_states, n_components):
    models = {}
    for word in sorted(set(words)):
        own = [sequence for sequence, said in zip(sequences, words, strict=True) if said == word]
        models[word] = left_to_right(n_states, n_components).fit(np.concatenate(own), [len(s) for s in own])
    return models


def best_word(models, sequence):
    return max(models, key=lambda word: models[word].decode(sequence)[0])


def same_model(models, word):
    """One word of a `WordModels` with mixtures, as a GMMHMM."""
    states, n_dimensions = models.states(word), len(models.centre)
    rows = np.column_stack([models.weights, models.bias]).astype(float)
    rows = rows.reshape(len(models.transitions), -1, rows.shape[1])[states]
    variances = -0.5 / rows[..., n_dimensions:-1]
    means = rows[..., :n_dimensions] * variances
    weights = np.exp(rows[..., -1] + 0.5 * (means**2 / variances + np.log(2 * np.pi * variances)).sum(axis=2))
    model, into = left_to_right(*rows.shape[:2]), np.exp(models.transitions[states])
    model.n_features, model.weights_ = n_dimensions, weights / weights.sum(axis=1, keepdims=True)
    model.means_, model.covars_ = means / models.scale + models.centre, variances / models.scale**2
    model.transmat_ = np.diag(into[:, 0]) + np.diag(into[1:, 1], k=1)
    return model
