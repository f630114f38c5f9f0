"""The speech that the encoder hears: two public corpora, and three synthesisers that say random words."""

import csv
import io
import json
import subprocess
import unicodedata
from collections.abc import Callable, Iterator
from functools import cache
from itertools import groupby
from pathlib import Path

import numpy as np
import soundfile
import soxr
import wordfreq

from pretraining.shelf import RATE

Voices = Iterator[list[np.ndarray]]
Speaker = Callable[[str], np.ndarray]

FOREIGN = "ar ar bg bn ca cs da de el es fa fi fr he hi hu id it ko lt lv ms nb nl pl pt ro ru sk sl sv ta tr uk ur vi"
PIPER_VOICES = ("en/en_US/john/medium/en_US-john-medium", "en/en_US/ljspeech/medium/en_US-ljspeech-medium")
FLITE_VOICES = {"awb": 130, "kal16": 100, "rms": 100, "slt": 180}  # usual pitch
SECONDS_A_VOICE = 14
LONE_WORD_SHARE = 0.7


def read(file: Path | io.BytesIO) -> np.ndarray:
    samples, rate = soundfile.read(file, dtype="float32", always_2d=True)
    return soxr.resample(samples.mean(axis=1), rate, RATE)


def readers(data: Path) -> Voices:
    return ([read(file)] for file in sorted((data / "talk/readers").glob("*.opus")))


def learners(data: Path) -> Voices:
    with (data / "talk/learners.csv").open() as table:
        rows = sorted((row["speaker"], row["file"]) for row in csv.DictReader(table))
    return ([read(data / "talk" / file) for _, file in own] for _, own in groupby(rows, lambda row: row[0]))


@cache
def _vocabulary(language: str) -> list[str]:
    words = wordfreq.top_n_list(language, 12_000)
    return [word for word in words if word[0].isalpha() and all(unicodedata.category(c)[0] in "LM" for c in word)]


def _foreign(rng: np.random.Generator) -> str:
    return rng.choice(FOREIGN.split())


def _text(language: str, rng: np.random.Generator) -> str:
    words = _vocabulary(language)
    count = 1 if rng.random() < LONE_WORD_SHARE else rng.integers(2, 9)
    # Frequent words are favoured, as they hold the short shapes that commands have.
    return " ".join(words[int(len(words) * share**2.5)] for share in rng.random(count)) + rng.choice([*"..!?,"])


def _generated(new_voice: Callable[[np.random.Generator], tuple[str, Speaker]], hours: float) -> Voices:
    rng = np.random.default_rng(0)
    for _ in range(round(hours * 3600 / SECONDS_A_VOICE)):
        (language, speak), utterances = new_voice(rng), []
        while sum(map(len, utterances)) < SECONDS_A_VOICE * RATE:
            utterances.append(speak(_text(language, rng)))
        yield utterances


def _run(*command: object) -> np.ndarray:
    return read(io.BytesIO(subprocess.run(list(map(str, command)), capture_output=True, check=True).stdout))


def espeak(hours: float) -> Voices:
    listing = subprocess.run(["espeak-ng", "--voices=variant"], capture_output=True, text=True, check=True).stdout
    variants = sorted(word[3:] for word in listing.split() if word.startswith("!v/") and "robo" not in word.lower())

    def new_voice(rng: np.random.Generator) -> tuple[str, Speaker]:
        language = "en" if rng.random() < 0.15 else _foreign(rng)
        accent = rng.choice(["en-us", "en-gb", "en-gb-scotland", "en-029"]) if language == "en" else language
        options = "-v", f"{accent}+{rng.choice(variants)}", "-p", rng.integers(20, 85), "-s", rng.integers(110, 200)
        return language, lambda text: _run("espeak-ng", "--stdout", "-z", *options, text)

    return _generated(new_voice, hours)


def flite(hours: float) -> Voices:
    def new_voice(rng: np.random.Generator) -> tuple[str, Speaker]:
        name = rng.choice(list(FLITE_VOICES))
        pitch, pace = FLITE_VOICES[name] * np.exp(rng.uniform(-0.3, 0.4)), rng.uniform(0.85, 1.5)
        options = "-voice", name, "--setf", f"int_f0_target_mean={pitch}", "--setf", f"duration_stretch={pace}"
        return "en", lambda text: _run("flite", *options, "-t", text, "-o", "/dev/stdout")

    return _generated(new_voice, hours)


def piper(hours: float) -> Voices:
    import onnxruntime
    from huggingface_hub import hf_hub_download
    from piper import PiperVoice, SynthesisConfig
    from piper.config import PiperConfig

    options, models = onnxruntime.SessionOptions(), []
    options.intra_op_num_threads = 1
    for name in PIPER_VOICES:
        weights, settings = (hf_hub_download("rhasspy/piper-voices", name + end) for end in (".onnx", ".onnx.json"))
        config = PiperConfig.from_dict(json.loads(Path(settings).read_text()))
        models.append(PiperVoice(onnxruntime.InferenceSession(weights, options), config))

    def new_voice(rng: np.random.Generator) -> tuple[str, Speaker]:
        # An English voice garbles other languages, which does no harm: the teacher labels what it hears.
        model, language = models[rng.integers(len(models))], "en" if rng.random() < 0.7 else _foreign(rng)
        model.config.espeak_voice = "en-us" if language == "en" else str(language)
        style = SynthesisConfig(length_scale=rng.uniform(0.9, 1.5), noise_scale=rng.uniform(0.5, 0.9))

        def speak(text: str) -> np.ndarray:
            parts = [np.zeros(1, np.float32), *(part.audio_float_array for part in model.synthesize(text, style))]
            return soxr.resample(np.concatenate(parts), model.config.sample_rate, RATE)

        return language, speak

    return _generated(new_voice, hours)
