import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from conftest import TIMES
from recordings import joined

from tchmm.audio.noise import add_noise, noise_piece
from tchmm.audio.reading import read_clip

COMMAND = Path(sys.executable).with_name("tchmm")


@pytest.fixture(scope="module")
def model_file(recognizer, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "arabic14.tchmm"
    recognizer.save(path)
    return path


@pytest.fixture(scope="module")
def recording(arabic, data):
    """Half an hour of words and pauses, in street noise at 10 dB."""
    rng = np.random.default_rng(0)
    samples, _, power = joined(arabic[1].clips, rng)
    return add_noise(samples, power, noise_piece(read_clip(data / "noise/street.flac").samples, len(samples), rng), 10)


@pytest.mark.parametrize("side", ["tchmm", '`python -c "import numpy, soundfile"`'])
@pytest.mark.parametrize("kind", ["WAV", "FLAC"])
def test_start_up(timed, model_file, arabic, tmp_path, kind, side):
    soundfile.write(file := tmp_path / f"clip.{kind}", arabic[1].clips[0], 16000)
    command = (
        [COMMAND, "recognize", model_file, file]
        if side == "tchmm"
        else [sys.executable, "-c", "import numpy, soundfile"]
    )
    timed(
        f"`tchmm recognize`, one {kind} file",
        side,
        lambda: subprocess.run(command, check=True, capture_output=True),
        0.5,
        rounds=15,
    )


def test_spot(timed, model_file, recording, tmp_path):
    soundfile.write(tmp_path / "long.wav", recording, 16000)
    command, work = (
        [COMMAND, "spot", model_file, tmp_path / "long.wav", "--json"],
        "`tchmm spot`, a second of a WAV file",
    )
    found = timed(work, "tchmm", lambda: subprocess.check_output(command), per=len(recording) / 16000, rounds=3)
    TIMES[work]["real time"] = (1, 1000)
    assert len(found.splitlines()) > 700


def test_stream(timed, recognizer, recording):
    chunks, work = recording[: 320 * 15000].reshape(-1, 320), "`stream`, a second in 20 ms chunks"

    def listen():
        stream = recognizer.stream(16000)
        return [result for chunk in chunks for result in stream.feed(chunk)]

    assert len(timed(work, "tchmm", listen, per=len(chunks) / 50, rounds=3)) > 100
    TIMES[work]["real time"] = (1, 200)
