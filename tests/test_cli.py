import csv
import io
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from microphones import with_alsa_devices, with_virtual_microphone
from voices import RATE, WORDS, command, hiss, in_a_row, synthetic

from tchmm.corpus.reading import synthetic_corpus_path

CORPUS = synthetic_corpus_path()
FIVE = min((CORPUS / "test/five").iterdir())
CLIPS, SAID = (column[::8] for column in synthetic("test")[:2])
RECORDING = (in_a_row(CLIPS)[0] * 30000).astype("<i2")


def rows(text):
    return list(csv.DictReader(io.StringIO(text)))


def is_picture(path):
    return path.read_bytes()[:4] == b"\x89PNG" and path.stat().st_size > 10_000


def test_compare_prints_both_tables_beside_the_papers(tmp_path):
    done = command("compare", "--plot", cwd=tmp_path)
    for text in (
        "synthetic",
        "endpoints from the clean clip",
        "The paper's accuracy",
        "α = -0.17",
        "14,420",
        "wide open",
    ):
        assert text in done.stdout
    assert "training" in done.stderr
    assert is_picture(tmp_path / "comparison.png")


@pytest.mark.parametrize(
    "options", ["--emission gaussian --states 6 --skips", "--features lpcc --components 64 --endpoints noisy"]
)
def test_compare_gives_records_for_other_systems(options):
    records = json.loads(command("compare", "--json", "--snr", 10, "--alpha", 0, -0.15, *options.split()).stdout)
    assert [record["alpha"] for record in records] == [None] * 3 + [0] * 3 + [-0.15] * 3
    assert records[0]["accuracy"] > 80
    assert 1 == records[0]["load_ratio"] > records[3]["load_ratio"] > records[6]["load_ratio"]


def test_words_that_look_like_formulas_or_numbers_stay_text(tmp_path):
    names, lines = {"five": "=1+1", "no": "007", "stop": "NA"}, ["Takes;;", "File;Word;Speaker"]
    for word, name in names.items():
        for file in sorted((CORPUS / "train" / word).iterdir())[:3]:
            shutil.copy(file, tmp_path / f"{word}{file.name}")
            lines.append(f"{word}{file.name};{name};{file.stem}")
    (tmp_path / "takes.csv").write_text("\r\n".join(lines), encoding="utf-8-sig")
    assert "does not seem to be a tchmm model" in command("train", "takes.csv", "-o", "takes.csv", cwd=tmp_path).stderr
    done = command("train", "takes.csv", "-o", "model", cwd=tmp_path)
    assert "found 3 word(s), 9 clips, 3 speaker(s)" in done.stderr
    assert "said by andy_1, annie_1, aunty_1" in done.stderr
    assert "held-out accuracy" in done.stdout
    files = [line.split(";")[0] for line in lines[2::3]]
    assert [
        r["word"] for r in json.loads(command("recognize", "model", *files, "--json", cwd=tmp_path).stdout)
    ] == list(names.values())
    assert [r["word"] for r in rows(command("recognize", "model", *files, "--csv", cwd=tmp_path).stdout)] == [
        "'=1+1",
        "007",
        "NA",
    ]


def test_a_bad_file_costs_only_its_own_row(model_file):
    done = command("recognize", model_file, FIVE, "missing.wav", FIVE.parent, "--json")
    records = json.loads(done.stdout)
    assert (done.returncode, len(records), "missing.wav" in done.stderr) == (1, 10, True)
    assert [(r["word"], bool(r["error"])) for r in records[:3]] == [("five", False), (None, True), ("five", False)]
    table = command("recognize", model_file, FIVE)
    assert (table.returncode, table.stderr, table.stdout.split()[-4]) == (0, "", "five")


def test_evaluate_in_each_format(model_file, tmp_path):
    soundfile.write(tmp_path / "fan $1$.wav", hiss(2, 0.1), RATE)
    line = ["evaluate", model_file, CORPUS, "--noise", tmp_path / "fan $1$.wav", "--snr", -10]
    table = command(*line, "--plot", tmp_path / "a.png").stdout
    assert all(
        text in table for text in ("fan $1$ -10 dB", "by word", "by speaker", "unknown rejected", "Most confused")
    )
    assert is_picture(tmp_path / "a.png")
    totals = [float(row["accuracy"]) for row in rows(command(*line, "--csv").stdout) if row["row"] == "all"]
    assert totals == [record["accuracy"] for record in json.loads(command(*line, "--json").stdout)]


def test_inspect(model_file, tmp_path):
    assert set(WORDS) < set(command("inspect", model_file).stdout.split())
    slots = [row for row in json.loads(command("inspect", model_file, "--json").stdout) if row["word"] == "seven"]
    assert 0 == slots[0]["latest"] < slots[-1]["earliest"] < 0.5 < slots[-1]["latest"] < 3  # seconds
    assert "confidence" in command("inspect", model_file, FIVE, "--plot", cwd=tmp_path).stdout
    assert is_picture(tmp_path / "trellis.png")
    states = json.loads(command("inspect", model_file, FIVE, "--json", "--word", "no", "--alpha", -0.3).stdout)
    assert all(state["earliest"] <= state["entered"] <= state["latest"] for state in states)


def test_spot_gives_the_same_words_from_a_file_and_a_pipe(model_file, tmp_path):
    soundfile.write(tmp_path / "long.flac", RECORDING, RATE)
    found = command("spot", model_file, tmp_path / "long.flac", "--json").stdout
    assert [json.loads(line)["word"] for line in found.splitlines()] == SAID
    stereo = np.repeat(RECORDING, 2).tobytes()
    assert command("spot", model_file, "-", "--rate", RATE, "--channels", 2, "--json", input=stereo).stdout == found
    assert command("spot", model_file, "-", "--json", input=(tmp_path / "long.flac").read_bytes()).stdout == found
    labels = command("spot", model_file, tmp_path / "long.flac", "--audacity").stdout
    assert [line.split("\t")[2] for line in labels.splitlines()] == SAID
    assert [row["word"] for row in rows(command("spot", model_file, tmp_path / "long.flac", "--csv").stdout)] == SAID


@pytest.mark.parametrize(
    ("options", "content", "message"),
    [
        ([], RECORDING.tobytes(), "If it is raw PCM, give its --rate"),
        (["--channels", 2], RECORDING.tobytes(), "give it with --rate"),
        (["--rate", RATE], FIVE.read_bytes(), "not raw PCM"),
    ],
    ids=["untold", "half told", "told wrongly"],
)
def test_standard_input_is_raw_only_when_told(model_file, options, content, message):
    done = command("spot", model_file, "-", *options, input=content)
    assert (done.returncode, done.stdout, message in done.stderr) == (1, "", True)


def test_spot_reports_the_words_before_a_break_and_then_the_break(model_file, tmp_path):
    soundfile.write(tmp_path / "cut.wav", np.pad(RECORDING, (0, RATE)), RATE)
    os.truncate(tmp_path / "cut.wav", 2 * len(RECORDING) - int(0.9 * RATE))
    done = command("spot", model_file, tmp_path / "cut.wav", "--csv")
    assert ([row["word"] for row in rows(done.stdout)], done.returncode) == (SAID, 1)
    assert "cut short" in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="elsewhere a file on a pipe is read to its end first")
@pytest.mark.parametrize("kind", ["RAW", "WAV", "FLAC"])
def test_spot_answers_before_its_input_ends(model_file, kind):
    line = [sys.executable, "-m", "tchmm", "spot", model_file, "-", "--json", *["--rate", str(RATE)] * (kind == "RAW")]
    soundfile.write(content := io.BytesIO(), np.tile(RECORDING, 2), RATE, "PCM_16", format=kind)
    with subprocess.Popen(line, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdin.write(content.getvalue()[:64_000])
        process.stdin.flush()
        assert json.loads(process.stdout.readline())["word"] == SAID[0]


def test_listen_through_a_virtual_microphone(model_file, tmp_path):
    (np.pad(RECORDING, (0, 9 * RATE)) / 32768).astype("<f4").tofile(tmp_path / "sound.raw")
    line = ["listen", model_file, "--json", "--seconds", 6, "--device"]
    environment = with_virtual_microphone(tmp_path, tmp_path / "sound.raw")
    done = command(*line, "virtual", env=environment)
    assert [json.loads(line)["word"] for line in done.stdout.splitlines()] == SAID
    assert "virtual" in command(*line, "another", env=environment).stderr


@pytest.mark.skipif(Path("/dev/snd").exists(), reason="this machine has a sound card")
def test_listen_says_when_there_is_no_microphone(model_file, tmp_path):
    done = command("listen", model_file, env=with_alsa_devices(tmp_path, ""))
    assert (done.returncode, done.stdout, "no microphone" in done.stderr) == (1, "", True)


def test_listen_says_when_portaudio_cannot_start(model_file, tmp_path):
    (tmp_path / "sounddevice.py").write_text("class PortAudioError(Exception): ...\nraise PortAudioError('no server')")
    done = command("listen", model_file, cwd=tmp_path)
    assert (done.returncode, "PortAudio cannot start (no server)" in done.stderr) == (1, True)


@pytest.mark.skipif(sys.platform != "linux", reason="needs a shell and /dev/full")
@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('spot "$1" - <&-', "standard input is closed"),
        ('spot "$1" - --rate 8000 <&-', "standard input is closed"),
        ('inspect "$1" >&-', "standard output is closed"),
        ('inspect "$1" >/dev/full', "No space left on device"),
        ("inspect missing 2>&-", ""),
    ],
)
def test_a_closed_or_full_stream_gets_one_line(model_file, line, message):
    done = subprocess.run(
        ["sh", "-c", f'"$0" -m tchmm {line}', sys.executable, model_file], capture_output=True, text=True
    )
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (1, "", bool(message))
    assert message in done.stderr


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
def test_a_terminal_gets_progress_bars():
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 80))
    subprocess.run(
        [sys.executable, "-m", "tchmm", "compare", "--snr", "9"], stderr=theirs, stdout=subprocess.PIPE, check=True
    )
    assert b"%|" in os.read(ours, 4096)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("train . -o model", "no recordings"),
        ("train . -o nowhere/model", "there is no folder nowhere"),
        ("recognize missing.tchmm a.wav", "cannot read missing.tchmm"),
        ("recognize CLIP MODEL", "not a tchmm model"),
        ("recognize MODEL CLIP --alpha -2 --json", "alpha must be"),
        ("compare --noise missing.wav", "missing.wav"),
        ("compare --plot picture.doc", "end its name in .png"),
        ("compare --preset robust --states 4", "does not apply"),
        ("inspect MODEL --plot", "MODEL FILE"),
        ("inspect MODEL CLIP --word maybe", "has no word"),
        ("recognize MODEL CLIP --threshold 50", "threshold must be from 0 to 1"),
        ("train . -o models/", "names a folder"),
        ("spot MODEL missing.wav", "missing.wav"),
    ],
)
def test_a_mistake_gets_a_message(model_file, tmp_path, line, message):
    done = command(*({"MODEL": model_file, "CLIP": FIVE}.get(part, part) for part in line.split()), cwd=tmp_path)
    assert (done.returncode, done.stdout) == (1, "")
    assert message in done.stderr


def test_a_table_of_times_and_splits_serves_every_command(tmp_path):
    lines = ["file;start;end;word;split"]
    for part in ("train", "test"):
        clips, words, _ = synthetic(part, ("no", "seven"))
        recording, spans = in_a_row(clips)
        soundfile.write(tmp_path / f"{part}.flac", recording, RATE)
        lines += [f"{part}.flac;{a:.2f};{b:.2f};{word};{part}" for (a, b), word in zip(spans, words, strict=True)]
    (tmp_path / "all.csv").write_text("\n".join(lines).replace(";no;", ";não;"), encoding="cp1252")
    assert "não (20), seven (20)" in command("train", "all.csv", "-o", "m", "--preset", "paper", cwd=tmp_path).stderr
    for line in (["evaluate", "m"], ["compare", "--snr", 20, "--alpha", 0]):
        clean = json.loads(command(line[0], "--json", *line[1:], "--", "all.csv", cwd=tmp_path).stdout)[0]
        assert (clean["clips"], clean["accuracy"]) == (16, 100)
