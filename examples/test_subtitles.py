"""`subtitles.py` on a real chapter with the real model: `make subtitles`, with TCHMM_DATA set."""

import csv
import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pysubs2
import pytest
import soundfile

TALK = Path(os.environ.get("TCHMM_DATA", ""), "talk")
CHAPTER = "chapters/26-496-"
UNSPOKEN = "This recording is in the public domain — «merci» to all who helped."

pytestmark = pytest.mark.skipif(not TALK.is_dir(), reason="needs the public recordings; set TCHMM_DATA to their folder")


def run(*arguments):
    line = [sys.executable, Path(__file__).with_name("subtitles.py"), *arguments]
    return subprocess.run(line, capture_output=True, encoding="utf-8", env={**os.environ, "PYTHONUTF8": "1"})


def test_a_chapter(tmp_path):
    with (TALK / "chapters.csv").open() as table:
        rows = [row for row in csv.DictReader(table) if row["file"].startswith(CHAPTER)]
    clips = [soundfile.read(TALK / row["file"], dtype="float32") for row in rows]
    rate = clips[0][1]
    soundfile.write(tmp_path / "chapter.flac", np.concatenate([samples for samples, _ in clips]), rate)
    bounds = np.cumsum([0, *(len(samples) / rate for samples, _ in clips)])
    # As a book has it. The first recording is an introduction that the text lacks.
    lines = [f"“{row['text'].capitalize().replace(' the ', ', thé ', 1)}…” †" for row in rows[1:]]
    (tmp_path / "chapter.txt").write_text("\n\n".join([*lines[:9], UNSPOKEN, *lines[9:]]), "cp1252", newline="\r\n")

    outputs = [f"--output={tmp_path}/out.{suffix}" for suffix in ("srt", "vtt", "json", "TextGrid", "txt")]
    done = run(tmp_path / "chapter.flac", tmp_path / "chapter.txt", *outputs)
    assert done.returncode == 0, done.stderr
    assert "100%" in done.stderr
    assert f"not found: {UNSPOKEN}" in done.stderr

    found = json.loads((tmp_path / "out.json").read_text("utf-8"))["lines"]
    assert [line["text"] for line in found] == lines
    for line, start, end in zip(found, bounds[1:], bounds[2:], strict=False):
        assert start - 0.1 <= line["start"] < start + 1.5
        assert end - 1.5 < line["end"] <= end + 0.1
    cues = pysubs2.load(str(tmp_path / "out.srt"))
    assert " ".join(cue.text for cue in cues) == " ".join(lines)
    assert max(len(cue.text) for cue in cues) <= 84


def test_the_text_is_not_replaced_by_labels(tmp_path):
    (text := tmp_path / "chapter.txt").write_text("Chapter one")
    done = run(tmp_path / "chapter.flac", text, "-o", text)
    assert (done.returncode, "choose another name" in done.stderr, text.read_text()) == (1, True, "Chapter one")
