import numpy as np
from voices import RATE, hiss, synthetic

from tchmm.speech.encoder import NEVER_AT_REST, Encoder, pretrained


def test_it_tells_speech_from_other_sound():
    encoder, time = pretrained(), np.arange(RATE, dtype=np.float32) / RATE
    others = [hiss(1, 0.1), np.sin(2 * np.pi * 880 * time) * (time % 0.4 < 0.2), np.zeros(RATE, np.float32)]
    spoken, unspoken = (
        [(encoder.speech_odds(steps) > 0).sum() for steps in encoder.of_samples(clips)]
        for clips in (synthetic("test")[0], others)
    )
    assert min(spoken) >= 5 > max(unspoken)


def test_resting_hardly_changes_the_features_of_speech():
    sleepless, takes = Encoder(pretrained().arrays | NEVER_AT_REST), synthetic("test")[0]
    found, expected = (np.concatenate(encoder.of_samples(takes)) for encoder in (pretrained(), sleepless))
    spoken = sleepless.speech_odds(expected) > 0
    assert 0 < np.mean((found - expected)[spoken] ** 2) < 0.02 * np.mean(expected[spoken] ** 2)


def test_imagined_steps_are_of_their_kind():
    encoder, rng = pretrained(), np.random.default_rng(0)
    shares = [(encoder.speech_odds(encoder.imagine(kind, 2000, rng)) > 0).mean() for kind in ("speech", "background")]
    assert shares[0] > 0.85 > 0.15 > shares[1]
