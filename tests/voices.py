"""Speech for tests, from the synthetic corpus in the package."""

import subprocess
import sys
from functools import cache

import numpy as np

import tchmm
from tchmm.audio.reading import read_clip
from tchmm.corpus.reading import synthetic_corpus_path

RATE = 16000
WORDS = ("five", "no", "seven", "stop")


@cache
def synthetic(part, words=WORDS):
    """Clips, words and speakers."""
    corpus = tchmm.read_corpus(synthetic_corpus_path(), part)
    chosen = corpus.subset([i for i, word in enumerate(corpus.words) if word in words])
    return [read_clip(file).samples for file in chosen.files], chosen.words, chosen.speakers


def hiss(seconds, level=1e-4, seed=0):
    return np.random.default_rng(seed).normal(0, level, round(seconds * RATE)).astype(np.float32)


def in_a_row(clips, gap=0.5):
    """One recording, and the seconds at which each clip starts and ends in it."""
    parts = [part for clip in clips for part in (hiss(gap), clip)]
    ends = np.cumsum([len(part) for part in parts]) / RATE
    return np.concatenate([*parts, hiss(gap)]), ends.reshape(-1, 2)


def command(*arguments, **options):
    """Run `tchmm` as a user would."""
    line = [sys.executable, "-m", "tchmm", *map(str, arguments)]
    done = subprocess.run(line, capture_output=True, timeout=300, **options)
    done.stdout, done.stderr = done.stdout.decode(), done.stderr.decode()
    assert "Traceback" not in done.stderr, done.stderr
    return done
