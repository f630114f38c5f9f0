"""Clips near the edge of what the released models hear, and what a tchmm makes of them.

`python tests/hard_clips.py` writes released/hard-clips.json. It is a record of release 0.1.0: run it with no other.
The clips owe nothing to tchmm but its synthetic recordings, so that no change to the package can change them.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
import soundfile

import tchmm

RATE, RELEASED = 16000, Path(__file__).parent / "released"
RECORD = RELEASED / "hard-clips.json"
MODELS = {  # and their words that the synthetic corpus has
    "version-1-robust.tchmm": ("no", "stop"),
    "version-1-paper.tchmm": ("no", "stop"),
    "version-1-english10.tchmm": ("no", "stop", "yes"),
}
N_CLIPS, N_EXACT = 1200, 60


@cache
def takes(word):
    files = sorted(Path(tchmm.__file__).with_name("experiments").glob(f"synthetic/test/{word}/*.ogg"))
    return [clip / clip.std() for clip, _ in map(soundfile.read, files)]


@cache
def noises():
    """Ten seconds each of hiss, rumble, clatter and babble, of power 1."""
    rng, n = np.random.RandomState(0), 10 * RATE  # NumPy keeps this generator's numbers as they are
    white = rng.standard_normal(n)
    rumble = np.fft.irfft(np.fft.rfft(white) / (1 + (np.fft.rfftfreq(n, 1 / RATE) / 60) ** 2))
    clatter = white * (0.2 + np.exp(-(np.arange(n) % 4999) / 400))
    babble = sum(np.resize(np.concatenate(takes(word)), n) for word in ("one", "two", "three", "four", "six", "seven"))
    return [noise / noise.std() for noise in (white, rumble, clatter, babble)]


@cache
def hard_clips(words):
    """Clips of one second, at -5 to 15 dB (and 15 dB less in rumble), and what they say."""
    rng, clips, said = np.random.RandomState(1), [], [words[i % len(words)] for i in range(N_CLIPS)]
    for word in said:
        take, kind = takes(word)[rng.randint(len(takes(word)))][:RATE], rng.randint(len(noises()))
        start, lead = rng.randint(9 * RATE), rng.randint(RATE - len(take) + 1)
        clip = noises()[kind][start : start + RATE] * 10 ** ((15 * (kind == 1) - rng.uniform(-5, 15)) / 20)
        clip[lead : lead + len(take)] += take
        clips.append((clip / 100).astype(np.float32))
    return clips, said


def accuracy(name):
    """The percentage of clips whose best-ranked word is right."""
    clips, said = hard_clips(MODELS[name])
    results = tchmm.load(RELEASED / name).recognize_many(clips, RATE)
    return 100 * np.mean([result.ranking[0][0] == word for result, word in zip(results, said, strict=True)])


def exact_results(name):
    """A row for each of the first clips, and then one for each word that a stream of such a clip gives."""
    recognizer, clips = tchmm.load(RELEASED / name), hard_clips(MODELS[name])[0][:N_EXACT]
    results = list(enumerate(recognizer.recognize_many(clips, RATE)))
    for number, clip in enumerate(clips):
        stream = recognizer.stream(RATE)
        results += [(f"stream {number}", result) for result in stream.feed(clip) + stream.flush()]
    return [
        [place, r.word, r.reason, r.start, r.end, r.log_additions, r.confidence, r.ranking[0][1]]
        for place, r in results
    ]


def _line(row):
    return json.dumps([round(cell, 4) if isinstance(cell, float) else cell for cell in row])


if __name__ == "__main__":
    rows = {name: ",\n".join(map(_line, exact_results(name))) for name in MODELS}
    entries = (f'"{name}": {{"accuracy": {accuracy(name):.2f}, "exact": [\n{rows[name]}\n]}}' for name in MODELS)
    RECORD.write_text("{\n" + ",\n".join(entries) + "\n}\n")
