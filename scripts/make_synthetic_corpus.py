"""Make the demo corpus that ships in the package. Needs espeak-ng on the PATH.

Run as `python scripts/make_synthetic_corpus.py`; it replaces the corpus.
"""

import io
import shutil
import subprocess
from pathlib import Path

import numpy as np
import soundfile
import soxr
from numpy.typing import NDArray
from scipy.signal import butter, sosfilt

CORPUS = Path(__file__).resolve().parents[1] / "src" / "tchmm" / "experiments" / "synthetic"
WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "yes", "no", "start", "stop")
ACCENTS = ("en-us", "en", "en-gb-scotland", "en-gb-x-rp", "en-029", "en-gb-x-gbclan", "en-us-nyc")
VARIANTS = {
    "train": (
        *("m1", "m2", "m3", "m5", "m6", "m7", "f1", "f2", "f4", "klatt"),
        *("klatt3", "Andy", "Annie", "aunty", "david", "edward", "linda", "max", "paul", "steph"),
    ),
    "test": ("m4", "m8", "f3", "f5", "klatt2", "belinda", "Michael", "quincy"),
}
SEED = 1996
SAMPLE_RATE = 16_000
MARGIN_SECONDS = (0.08, 0.12)
NOISE_FLOOR_DB = -45  # against the word's mean power
DISK_BLOCK = 4096  # a file one byte longer takes twice the space

Samples = NDArray[np.float64]


def speak(word: str, voice: str, pitch: int, words_per_minute: int) -> Samples:
    """The word, without the silence around it."""
    # At half the usual amplitude, no voice clips.
    command = ["espeak-ng", "--stdout", "-a", "50", "-v", voice, "-p", str(pitch), "-s", str(words_per_minute), word]
    samples, rate = soundfile.read(io.BytesIO(subprocess.run(command, check=True, capture_output=True).stdout))
    # Some voices have a DC offset, which the codec would smear into the margin.
    samples = sosfilt(butter(2, 50, "highpass", fs=rate, output="sos"), samples)
    audible = np.flatnonzero(np.abs(samples) > 0.01 * np.abs(samples).max())
    return np.asarray(soxr.resample(samples[audible[0] : audible[-1] + 1], rate, SAMPLE_RATE))


def in_quiet_room(word: Samples, rng: np.random.Generator) -> Samples:
    """The word at a random level, with a margin on either side and a faint noise floor throughout."""
    word = word * rng.uniform(0.3, 0.7) / np.abs(word).max()
    before, after = (rng.uniform(*MARGIN_SECONDS, size=2) * SAMPLE_RATE).astype(int)
    clip = np.pad(word, (before, after))
    return np.asarray(clip + rng.normal(scale=word.std() * 10 ** (NOISE_FLOOR_DB / 20), size=len(clip)))


def encode(clip: Samples) -> bytes:
    """Ogg Opus at the best quality that fits one disk block. Ogg's serial number is random; the samples are not."""
    for compression in np.arange(0.8, 1, 0.01):
        file = io.BytesIO()
        soundfile.write(file, clip, SAMPLE_RATE, format="OGG", subtype="OPUS", compression_level=compression)
        if len(file.getvalue()) <= DISK_BLOCK:
            return file.getvalue()
    raise ValueError(f"a clip of {len(clip) / SAMPLE_RATE:.1f} s does not fit {DISK_BLOCK} bytes")


def main() -> None:
    rng = np.random.default_rng(SEED)
    shutil.rmtree(CORPUS, ignore_errors=True)
    for part, variants in VARIANTS.items():
        for number, variant in enumerate(variants):
            voice = f"{ACCENTS[number % len(ACCENTS)]}+{variant}"
            pitch, pace = rng.integers(35, 66), rng.integers(145, 196)
            for word in WORDS:
                spoken = speak(word, voice, int(pitch + rng.integers(-6, 7)), int(pace + rng.integers(-15, 16)))
                file = CORPUS / part / word / f"{variant.lower()}_1.ogg"
                file.parent.mkdir(parents=True, exist_ok=True)
                file.write_bytes(encode(in_quiet_room(spoken, rng)))


if __name__ == "__main__":
    main()
