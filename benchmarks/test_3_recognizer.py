import kaldi_native_fbank as knf
import librosa
import numpy as np
import peers
import pocketsphinx
import pytest
from recordings import read_part

import tchmm
from tchmm.audio.cepstra import Cepstra, deltas
from tchmm.audio.noise import add_noise, generated_noises, noise_piece, speech_power

HMMLEARN = "python_speech_features + hmmlearn, 12 states × 4"


def with_deltas(cepstra):
    slopes = deltas(cepstra)
    return np.concatenate([cepstra, slopes, deltas(slopes)], axis=1)


def kaldi_features(clips):
    options = knf.MfccOptions()
    options.frame_opts.dither, options.mel_opts.num_bins = 0, 26
    for clip in clips:
        extractor = knf.OnlineMfcc(options)
        extractor.accept_waveform(16000, clip.tolist())
        yield with_deltas(np.array([extractor.get_frame(i) for i in range(extractor.num_frames_ready)]))


def librosa_features(clips):
    for start in range(0, len(clips), 20):
        batch = np.stack(clips[start : start + 20])
        cepstra = librosa.feature.mfcc(
            y=batch, sr=16000, n_mfcc=13, n_fft=512, win_length=400, hop_length=160, n_mels=26
        )
        yield from (with_deltas(clip.T) for clip in cepstra)


@pytest.mark.parametrize("side", ["tchmm", "kaldi-native-fbank", "librosa", "python_speech_features"])
def test_features(timed, arabic, side):
    clips, front_end = arabic[1].clips[:200], Cepstra()
    calls = {
        "tchmm": lambda: [front_end(clip, 16000) for clip in clips],
        "kaldi-native-fbank": lambda: list(kaldi_features(clips)),
        "librosa": lambda: list(librosa_features(clips)),
        "python_speech_features": lambda: [peers.psf_features(clip) for clip in clips],
    }
    features = timed("MFCC + Δ + ΔΔ, a second of a batch", side, calls[side], 3, len(clips), rounds=5)
    assert {f.shape[1] for f in features} == {39}


def hmmlearn_recipe(clips, words):
    rng, noise = np.random.default_rng(0), generated_noises(16000)["generated murmur"]
    noisy = [add_noise(x, speech_power(x, 16000), noise_piece(noise, len(x), rng), rng.uniform(0, 20)) for x in clips]
    return peers.fit_words([peers.normalised_features(clip) for clip in clips + noisy], words * 2, 12, 4)


@pytest.mark.parametrize("side", ["tchmm", "that hmmlearn recipe with one noisy copy"])
def test_train(timed, arabic, trained, side):
    part = arabic[0]
    call = (lambda: tchmm.train(*part, 16000)) if side == "tchmm" else (lambda: hmmlearn_recipe(part.clips, part.words))
    trained[side if side == "tchmm" else HMMLEARN] = timed("default `train`, arabic14", side, call, 5, rounds=1)


@pytest.mark.parametrize("side", ["tchmm", HMMLEARN])
@pytest.mark.parametrize(("batched", "goal"), [(True, 130), (False, 60)])
def test_audio_to_word(timed, arabic, recognizer, trained, batched, goal, side):
    test = arabic[1].where(lambda i: (batched and side == "tchmm") or i % 12 == 0)
    if side == HMMLEARN and side not in trained:
        few = arabic[0].where(lambda i: i % 3 == 0)  # the same sizes, so the same speed
        trained[side] = hmmlearn_recipe(few.clips, few.words)

    def recognise():
        if side == HMMLEARN:
            return [peers.best_word(trained[side], peers.normalised_features(clip)) for clip in test.clips]
        results = (
            recognizer.recognize_many(test.clips, 16000)
            if batched
            else [recognizer.recognize(c, 16000) for c in test.clips]
        )
        return [result.word for result in results]

    work = f"default recognizer, audio to word, arabic14, {'a clip of a batch' if batched else 'one clip alone'}"
    heard = timed(work, side, recognise, goal, len(test.clips), rounds=9 if side == "tchmm" else 2)
    assert (np.array(heard) == test.words).mean() > 0.8


@pytest.fixture(scope="module")
def english(data):
    return read_part(data / "english10", "train"), read_part(data / "english10", "test")


@pytest.mark.parametrize("side", ["tchmm", "pocketsphinx with a grammar"])
def test_english(timed, english, side):
    test = english[1].where(lambda i: side == "tchmm" or i % 4 == 0)
    if side == "tchmm":
        with pytest.warns(tchmm.TakeWarning):
            recognizer = tchmm.train(*english[0], 16000, n_jobs=-1)

        def recognise():
            return [result.word for result in recognizer.recognize_many(test.clips, 16000)]
    else:
        decoder = pocketsphinx.Decoder(lm=None, loglevel="FATAL")
        decoder.add_jsgf_string("words", f"#JSGF V1.0; grammar words; public <word> = {' | '.join(set(test.words))};")
        decoder.activate_search("words")
        clips = [(clip * 32767).astype(np.int16).tobytes() for clip in test.clips]

        def recognise():
            heard = []
            for clip in clips:
                decoder.start_utt()
                decoder.process_raw(clip, full_utt=True)
                decoder.end_utt()
                heard.append(decoder.hyp() and decoder.hyp().hypstr)
            return heard

    heard = timed("default recognizer, english10, a clip of a batch", side, recognise, 70, len(test.clips), rounds=3)
    assert (np.array(heard) == test.words).mean() > 0.6


@pytest.mark.parametrize(("side", "n_jobs"), [("tchmm", 2), ("one thread", 1)])
def test_two_threads_recognising(timed, arabic, recognizer, side, n_jobs):
    clips = arabic[1].clips * 2
    work = "`recognize_many`, `n_jobs=2`, a clip"
    timed(work, side, lambda: recognizer.recognize_many(clips, 16000, n_jobs=n_jobs), 1.7, len(clips), rounds=7)


@pytest.mark.parametrize(("side", "n_jobs"), [("tchmm", 2), ("one thread", 1)])
def test_two_threads_training(timed, arabic, side, n_jobs):
    timed("default `train`, `n_jobs=2`", side, lambda: tchmm.train(*arabic[0], 16000, n_jobs=n_jobs), 1.7, rounds=1)
