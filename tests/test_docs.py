"""Run the manual's examples, in a folder that holds the files they name."""

import doctest
import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import soundfile
from voices import RATE, WORDS, hiss, in_a_row, synthetic

from tchmm.corpus.reading import synthetic_corpus_path
from tchmm.trellis import paths, search, sums

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These set up, run this suite, or run for minutes; `listen` and `record` have tests with a virtual microphone.
NOT_RUN = ("make ", "pip ", "python benchmarks/", "tchmm listen ", "tchmm record ")


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text(encoding="utf-8"), re.DOTALL | re.MULTILINE)


@pytest.fixture
def folder(tmp_path, model_file, monkeypatch):
    for name, part in (("words", "train"), ("other-people", "test")):
        for word in WORDS[:2]:
            (tmp_path / name / word).mkdir(parents=True)
            for file in sorted((synthetic_corpus_path() / part / word).iterdir())[:4]:
                shutil.copy(file, tmp_path / name / word)
    clips = synthetic("test")[0]
    for name, samples in {"clip.wav": clips[0], "cafe.wav": hiss(2, 0.1), "long.wav": in_a_row(clips[:3])[0]}.items():
        soundfile.write(tmp_path / name, samples, RATE)
    soundfile.write(tmp_path / "long.raw", in_a_row(clips[:3])[0], RATE, "PCM_16")
    soundfile.write(tmp_path / "sentence.wav", in_a_row([clips[0], clips[8]], gap=0.05)[0], RATE)
    (tmp_path / "sentences.csv").write_text(f"file,text\nsentence.wav,{WORDS[0]} {WORDS[1]}\n")
    (tmp_path / "pin.jsgf").write_text(f"public <pin> = ({WORDS[0]} | {WORDS[1]})+;")
    shutil.copy(model_file, tmp_path / "words.tchmm")
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "(?:python|sh)")], ids=lambda page: page.name)
def test_a_pages_examples_run(page, folder):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    for line in "".join(blocks(page, "sh")).splitlines():
        if not line.startswith(NOT_RUN) and ("$TCHMM_DATA" not in line or os.environ.get("TCHMM_DATA")):
            done = subprocess.run(line, shell=True, capture_output=True, env={**os.environ, "PATH": path})
            assert done.returncode == 0, (line, done.stderr)
    exec(compile("\n".join(blocks(page, "python")), page.name, "exec"), {})


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    links = re.findall(r"\]\((?!http)([^)#]+)", page.read_text(encoding="utf-8"))
    assert [link for link in links if not (page.parent / link).exists()] == []


def test_docstring_examples():
    assert [tuple(doctest.testmod(module)) for module in (paths, search, sums)] == [(0, 2), (0, 3), (0, 2)]


def test_the_gesture_example(capsys):
    assert runpy.run_path(str(ROOT / "examples/gestures.py"))["scores"].mean() > 0.95
    assert "of the work" in capsys.readouterr().out


def test_the_alignment_example():
    example = runpy.run_path(str(ROOT / "examples/forced_alignment.py"))
    assert (example["found"].path == example["truth"]).mean() > 0.95
