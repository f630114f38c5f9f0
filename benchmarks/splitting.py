"""How well `tchmm split` cuts recordings that are assembled from training takes and the tuning noises.

python benchmarks/splitting.py [--tuning]
"""

import sys
from collections import Counter

import numpy as np
from recordings import RATE, TUNING_NOISES, data_folder, read_part
from scipy import signal
from tables import row, table

from tchmm.audio.noise import noise_piece, speech_power, word_span
from tchmm.audio.reading import read_clip
from tchmm.audio.sound import Audio
from tchmm.speech.splitting import split_takes

POWER, N_RECORDINGS = 0.002, 24
SNRS = (None, 20, 10, 0)
SLACK = 0.03  # seconds of a span that a whole take may lack


def spoken(clip):
    """The word's span at one level, with 50 ms to either side that fade, so that the clip's own noise starts softly."""
    span, edge = word_span(clip, RATE), RATE // 20
    cut = np.pad(clip, edge)[span.start : span.stop + 2 * edge] * (POWER / speech_power(clip, RATE)) ** 0.5
    return cut * signal.windows.tukey(len(cut), 2 * edge / len(cut))


def is_quiet(clip):
    """Whether the clip's background lies 40 dB below its peak. In other clips the span takes in noise."""
    power = np.square(clip[: len(clip) // 400 * 400]).reshape(-1, 400).mean(axis=1)
    return np.percentile(power, 30) < 1e-4 * power.max()


def pause(rng, least, most):
    return np.zeros(int(rng.uniform(least, most) * RATE))


def click_or_breath(rng):
    if rng.random() < 0.5:
        return rng.standard_normal(480) * np.exp(-np.arange(480) / rng.uniform(20, 120)) * 0.3
    n = int(rng.uniform(0.25, 0.5) * RATE)
    band = signal.butter(2, [rng.uniform(400, 1200), rng.uniform(2000, 5000)], "bandpass", fs=RATE)
    breath = signal.lfilter(*band, rng.standard_normal(n)) * np.hanning(n)
    return breath / breath.std() * POWER**0.5 * 10 ** (rng.uniform(-20, -8) / 20)


def assembled(takes, rng):
    """The takes, 0.4 to 1.5 s apart at levels within 8 dB, with a click or a breath in a third of the pauses."""
    parts, spans = [pause(rng, 0.5, 2)], []
    for take in takes:
        start = sum(map(len, parts)) / RATE
        spans.append((start + 0.05, start + len(take) / RATE - 0.05))
        parts.append(take * 10 ** (rng.uniform(-4, 4) / 20))
        noisy = rng.random() < 1 / 3
        parts += [pause(rng, 0.2, 0.6), click_or_breath(rng), pause(rng, 0.2, 0.6)] if noisy else [pause(rng, 0.3, 1.4)]
    return np.concatenate(parts), np.array(spans)


def sets(data, tuning):
    """For each kind of recording, what draws its text, takes and other words. Every other speaker is for tuning."""

    def half(name):
        part = read_part(data / name, "train")
        voices = part.speakers or range(len(part.clips))
        kept = set(sorted(set(voices))[not tuning :: 2])
        return part.where(lambda i: voices[i] in kept)

    arabic, english, wake = map(half, ("arabic14", "english10", "wake-words"))

    def any_voices(part, rng):
        word = str(rng.choice(sorted(set(part.words))))
        clips = list(filter(is_quiet, part.saying(word).clips))
        return word, [spoken(clips[i]) for i in rng.permutation(len(clips))[:10]], []

    def one_speaker(rng):
        speaker = rng.choice(sorted(set(arabic.speakers)))
        return arabic.where(lambda i: arabic.speakers[i] == speaker)

    def one_voice(n_words, rng):
        own = one_speaker(rng)
        words = rng.choice(sorted(set(own.words)), n_words, replace=False)
        takes = zip(*(own.saying(word).clips for word in words), strict=True)
        joined = [[part for clip in take for part in (pause(rng, 0, 0.4), spoken(clip))][1:] for take in takes]
        return " ".join(words), list(map(np.concatenate, joined)), []

    def after_another_word(rng):
        own = one_speaker(rng)
        word, other = rng.choice(sorted(set(own.words)), 2, replace=False)
        return word, list(map(spoken, own.saying(word).clips)), [spoken(own.saying(other).clips[0])]

    return {
        "arabic14, one voice": lambda rng: one_voice(1, rng),
        "the same, after another word": after_another_word,
        "english10, mixed voices": lambda rng: any_voices(english, rng),
        "wake-words, mixed voices": lambda rng: any_voices(wake, rng),
        "phrases with pauses, one voice": lambda rng: one_voice(int(rng.integers(2, 4)), rng),
    }


def outcomes(spans, cuts):
    """A take is whole if one cut holds all of it and no other take. An extra is a cut that touches no take."""
    shared = np.minimum(spans[:, None, 1], cuts[:, 1]) - np.maximum(spans[:, None, 0], cuts[:, 0])
    touches = shared > 0.1
    holds = (shared > np.diff(spans) - SLACK) & (touches.sum(axis=0) == 1)
    whole, lost = holds.any(axis=1).sum(), (~touches.any(axis=1)).sum()
    extras = (~touches.any(axis=0)).sum()
    return Counter(takes=len(spans), whole=whole, wrong=len(spans) - whole - lost, lost=lost, extras=extras)


def recordings(draw, noises, snr):
    for seed in range(N_RECORDINGS):
        rng = np.random.default_rng(seed)
        text, takes, others = draw(rng)
        samples, spans = assembled(others + takes, rng)
        spans = spans[len(others) :]
        noise = rng.standard_normal(len(samples)) if snr is None else noise_piece(noises[seed % 4], len(samples), rng)
        yield text, (samples + noise * (POWER / 10 ** ((45 if snr is None else snr) / 10)) ** 0.5).astype("f4"), spans


def main():
    if (data := data_folder()) is None:
        sys.exit("set TCHMM_DATA to the folder of the public recordings")
    noises = [read_clip(data / "noise" / f"{name}.flac").samples for name in TUNING_NOISES]
    table("recordings", "takes", *("quiet" if snr is None else f"{snr} dB" for snr in SNRS))
    for name, draw in sets(data, "--tuning" in sys.argv).items():
        cells = []
        for snr in SNRS:
            counts = Counter()
            for text, samples, spans in recordings(draw, noises, snr):
                cuts = [(cut.start, cut.end) for cut in split_takes([Audio(samples, RATE)], text) if not cut.fault]
                counts.update(outcomes(spans, np.reshape(cuts, (-1, 2))))
            shares = (100 * counts[kind] / counts["takes"] for kind in ("whole", "wrong", "lost", "extras"))
            cells.append(" / ".join(f"{share:.0f}" for share in shares))
        row(name, counts["takes"], *cells)
    print("\nFor each 100 takes: whole / cut wrongly / left out / extras")


if __name__ == "__main__":
    main()
