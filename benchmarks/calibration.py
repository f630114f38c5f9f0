"""The confidence function that every model starts from: `python benchmarks/calibration.py [--music FOLDER]`.

It trains models of several kinds, gathers what their searches find in words, other speech and other sound, and writes
the fit to `speech/usual_confidence.json`. It opens no test material.
"""

import argparse
import json
import warnings
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np
from calibration_material import CONDITIONS, LONG, SENTENCES, WORD, Material
from scipy.optimize import minimize
from scipy.special import expit
from tables import row, table

import tchmm
from tchmm.hmm.tuning import fit_sharpness
from tchmm.speech.confidence import (
    CLARITY,
    MEASURES,
    N_MEASURES,
    Field,
    Setting,
    against_both,
    chance_of,
    doubts,
)
from tchmm.speech.robust_tuning import MOST_SHARPNESS, USUAL_FILE, usual_confidence

# Log odds against each rival, beside a stream's; chosen by `listening.py --tuning` and `sentences.py --tuning`.
ANYWHERE, IN_A_SENTENCE = (-0.75, -1.0), (3.6, 5.5)
BESIDE = slice(int(Field.BEFORE) - MEASURES.start, None)  # of the measures: those that count only where a pause is due
LEAST_CLARITY, RIDGE = 0.2, 5e-4  # on how far the weights change with clarity
FOR, AGAINST, ANY, NONE = (0, None), (None, 0), (None, None), (0, 0)
# For each measure and rival.
BOUNDS = [(FOR, FOR)] * 4 + [(ANY, ANY), (AGAINST, AGAINST), (FOR, NONE)] + [(AGAINST, NONE)] * 2


class Found(NamedTuple):
    rows: np.ndarray  # in a condition of words, only the right ones; last, each word's probability among its rivals
    n_tried: float  # clips, or hours


class Model(NamedTuple):
    weight: float
    traits: tuple  # the logarithm of its number of words, and how unusually well they fit
    sharpness: float  # that suits its words in noise best; NaN for a single word
    found: dict  # by condition
    doubts: dict  # of the sentences that would otherwise pass, by kind


def search(material, recognizer, corpus, condition):
    engine, (kind, setting, _), kept = recognizer.engine, CONDITIONS[condition], [np.zeros((0, Field.N_FIELDS + 1))]
    cases = material.cases(recognizer.words, corpus, condition)
    for steps, word in cases:
        scores = engine.acoustics.of_features([steps])
        if setting == Setting.CLIP:
            rows = engine.match(scores, engine.alpha)[0]
        elif (rows := engine.word_stream(engine.alpha).feed(scores.rows, True)) is None:
            continue
        rows = np.c_[rows[:, : Field.N_FIELDS], engine.among_rivals(rows)[1]]
        kept.append(rows[rows[:, Field.WORD] == word][-1:] if kind == WORD else rows)
    hours = sum(len(steps) for steps, _ in cases) * engine.acoustics.step_seconds / 3600
    return Found(np.concatenate(kept), (hours if condition in LONG else len(cases)) or 1)


def doubts_of(material, recognizer, corpus, kind):
    """Under a grammar of three words. Of its own sentences, only those that are heard right."""
    engine, (words, sentences), found = recognizer.engine, material.sentences(corpus, kind), []
    grammar = recognizer.grammar(f"public <s> = <w> <w> <w>; <w> = {' | '.join(words)};")
    for steps, said in sentences:
        scores = engine.acoustics.of_features([steps])
        ((rows, _),) = engine.search(scores, grammar, engine.alpha)
        heard = [recognizer.words[int(word)] for word in rows[:, Field.WORD]]
        passes = heard and engine.calibration.of_sentence(rows, Setting.CLIP, 0)[0].min() > 0.5
        if passes and (heard == said or not SENTENCES[kind].inside):
            found.append([*doubts(rows, Setting.CLIP, engine.lead(rows, scores.rows, engine.alpha)[0]), 1])
    return Found(np.reshape(found, (-1, 3)), len(sentences))


def best_sharpness(material, recognizer, corpus):
    cases = [case for name in ("10 dB", "0 dB") for case in material.cases(recognizer.words, corpus, name)]
    engine, (clips, words) = recognizer.engine, zip(*cases, strict=True)
    scores = engine.word_scores(engine.match(engine.acoustics.of_features(clips), engine.alpha)[0])
    return fit_sharpness(scores, np.array(words), MOST_SHARPNESS) if len(recognizer.words) > 1 else np.nan


def traits_of(recognizer):
    """A model keeps only the priors that its fit gave it."""
    usual, n_words = usual_confidence(), len(recognizer.words)
    moved = recognizer.engine.calibration.priors - usual.for_model(n_words).priors
    return np.log(n_words), moved[Setting.STREAM, 0] / usual.trait_weights[Setting.STREAM, 1]


def says_single_words(recognizer):
    return len(recognizer.words) > 1 and " " not in recognizer.words[0]


def gather(material):
    return {
        name: Model(
            weight,
            traits_of(model),
            best_sharpness(material, model, corpus),
            {condition: search(material, model, corpus, condition) for condition in CONDITIONS},
            {kind: doubts_of(material, model, corpus, kind) for kind in SENTENCES if says_single_words(model)},
        )
        for name, corpus, weight, model in material.recognizers()
    }


def fit_words(models, setting):
    """Weights, their gain with clarity, priors, and the weights of traits. Which rival was heard matters little.

    The unknowns are the weights at the least and at the most clarity. Their signs are bound, so that at no clarity
    a better fit lowers the confidence.
    """
    parts = []
    for model in models.values():
        for name, (rows, n_tried) in model.found.items():
            kind, own, weight = CONDITIONS[name]
            if own == setting:
                weight = model.weight * weight / (1 if name in LONG else max(n_tried, 60))
                parts.append(np.c_[rows, np.tile([*model.traits, kind, weight], (len(rows), 1))])
    rows = np.concatenate(parts)
    traits, (kinds, weights), measures = rows[:, -4:-2], rows[:, -2:].T, rows[:, MEASURES]
    clear, scale = (rows[:, CLARITY] - LEAST_CLARITY) / (1 - LEAST_CLARITY), measures.std(axis=0)[:, None]
    inputs = np.c_[measures / scale.T * (1 - clear), measures / scale.T * clear, np.ones(len(rows)), traits]
    own, weights = np.eye(3)[kinds.astype(int)], weights / weights.sum()

    def loss(values):
        values = values.reshape(-1, 2)
        odds = np.exp(np.c_[np.zeros(len(inputs)), np.clip(-inputs @ values, -50, 50)])
        change = values[N_MEASURES:-3] - values[:N_MEASURES]
        total, slopes = RIDGE * (change**2).sum(), 2 * RIDGE * np.r_[-change, change, np.zeros((3, 2))]
        for share, allowed in ((0.1, own), (0.9, np.where(own[:, :1], own, [0, 1, 1]))):
            right = odds * allowed
            total += share * weights @ np.log(odds.sum(axis=1) / right.sum(axis=1))
            gaps = right / right.sum(axis=1, keepdims=True) - odds / odds.sum(axis=1, keepdims=True)
            slopes += share * inputs.T @ (gaps[:, 1:] * weights[:, None])
        return total, slopes.ravel()

    bounds = [bound for rivals in [*BOUNDS, *BOUNDS, (ANY, ANY), *[(AGAINST, NONE)] * 2] for bound in rivals]
    values = minimize(loss, np.zeros(len(bounds)), jac=True, method="L-BFGS-B", bounds=bounds).x.reshape(-1, 2)
    gain = (values[N_MEASURES:-3] - values[:N_MEASURES]) / scale / (1 - LEAST_CLARITY)
    return values[:N_MEASURES] / scale - LEAST_CLARITY * gain, gain, values[-3], values[-2:, 0]


def fit_grammars(models):
    parts = [
        np.c_[rows, np.tile([SENTENCES[kind].inside, model.weight * SENTENCES[kind].weight / n], (len(rows), 1))]
        for model in models.values()
        for kind, (rows, n) in model.doubts.items()
    ]
    *columns, inside, weights = np.concatenate(parts).T
    return minimize(lambda values: weights @ np.logaddexp(0, (1 - 2 * inside) * (values @ columns)), np.zeros(3)).x


def fit(models):
    """The fitted part of a `Usual`."""
    clip, stream = (fit_words(models, setting) for setting in (Setting.CLIP, Setting.STREAM))
    weights, clear_weights, priors, trait_weights = map(np.array, zip(clip, stream, stream, stream, strict=True))
    weights[Setting.ANYWHERE :, BESIDE] = clear_weights[Setting.ANYWHERE :, BESIDE] = 0
    priors[Setting.ANYWHERE :] += ANYWHERE, IN_A_SENTENCE
    # Between a sentence's words, the search has already chosen among them all.
    priors[Setting.SENTENCE, 0] += trait_weights[Setting.SENTENCE, 0] * np.log(10)
    trait_weights[Setting.SENTENCE, 0] = 0
    return {
        "weights": weights,
        "clear_weights": clear_weights,
        "priors": priors,
        "trait_weights": trait_weights,
        "most_words": np.rint(np.exp(max(model.traits[0] for model in models.values()))).astype(int),
        "grammar_weights": fit_grammars(models),
        "sharpness": np.nanmean([model.sharpness for model in models.values()]),
    }


def report(models, fitted):
    usual = replace(
        usual_confidence().calibration, **{name: fitted[name] for name in ("weights", "clear_weights", "priors")}
    )
    table("% accepted, or words an hour", *CONDITIONS)
    for name, model in models.items():
        cells, calibration = [], usual.shifted(fitted["trait_weights"] @ model.traits)
        for condition, (rows, n_tried) in model.found.items():
            said = chance_of(calibration.log_odds(rows, CONDITIONS[condition][1]))
            n_accepted = (against_both(said, rows[:, -1]) > 0.5).sum()
            cells.append(f"{n_accepted / n_tried * (1 if condition in LONG else 100):.1f}")
        row(name, *cells)
    table("% of sentences accepted", *SENTENCES)
    for name, model in models.items():
        shares = [(expit(rows @ fitted["grammar_weights"]) > 0.5).sum() / n for rows, n in model.doubts.values()]
        if shares:
            row(name, *(f"{100 * share:.1f}" for share in shares))


def save(fitted):
    lines = [f'  "{name}": {json.dumps((values.round(3) + 0).tolist())}' for name, values in fitted.items()]
    USUAL_FILE.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--music", type=Path, metavar="FOLDER", help="music that no test uses")
    warnings.simplefilter("ignore", tchmm.TakeWarning)
    models = gather(Material(parser.parse_args().music))
    report(models, fitted := fit(models))
    save(fitted)
