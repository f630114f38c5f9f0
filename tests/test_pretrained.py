import numpy as np
from voices import RATE, hiss, synthetic

from tchmm.speech.encoder import pretrained


def test_it_tells_speech_from_other_sound():
    encoder, time = pretrained(), np.arange(RATE, dtype=np.float32) / RATE
    others = [hiss(1, 0.1), np.sin(2 * np.pi * 880 * time) * (time % 0.4 < 0.2), np.zeros(RATE, np.float32)]
    spoken, unspoken = (
        [(encoder.speech_odds(steps) > 0).sum() for steps in encoder.of_samples(clips)]
        for clips in (synthetic("test")[0], others)
    )
    assert min(spoken) >= 5 > max(unspoken)


def test_imagined_steps_are_of_their_kind():
    encoder, rng = pretrained(), np.random.default_rng(0)
    shares = [(encoder.speech_odds(encoder.imagine(kind, 2000, rng)) > 0).mean() for kind in ("speech", "background")]
    assert shares[0] > 0.85 > 0.15 > shares[1]
