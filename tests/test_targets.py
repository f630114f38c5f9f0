"""No output replaces a file of another kind, and a target that cannot be written is found before the work."""

import os
import zipfile
from pathlib import Path

import pytest
import soundfile
from matplotlib.figure import Figure
from voices import RATE, hiss

import tchmm
from tchmm import plots
from tchmm.cli.main import main


@pytest.mark.parametrize("name", ["one.wav", "one.png", "one.raw", "takes.zip"])
def test_another_kind_of_file_is_left_alone(recognizer, tmp_path, name, capsys):
    target = tmp_path / name
    if name.endswith("zip"):
        with zipfile.ZipFile(target, "w") as archive:
            archive.writestr("one.wav", "takes")
    else:
        soundfile.write(target, hiss(0.1), RATE, format="WAV")
    before = target.read_bytes()
    for save in (recognizer.save, lambda path: plots.save(Figure(), path)):
        with pytest.raises(tchmm.TchmmError, match=r"would replace|kind of picture"):
            save(target)
    assert main(["train", str(tmp_path / "absent"), "-o", str(target)]) == 1
    assert "would replace" in capsys.readouterr().err
    assert (target.read_bytes(), list(tmp_path.iterdir())) == (before, [target])


@pytest.mark.parametrize("name", ["a.png", "a.svg", "a.PDF"])
def test_a_picture_replaces_an_empty_file_and_its_own_kind(tmp_path, name):
    (tmp_path / name).touch()
    plots.save(Figure(), tmp_path / name)
    before = (tmp_path / name).read_bytes()
    plots.save(Figure((2, 2)), tmp_path / name)
    assert b"" != before != (tmp_path / name).read_bytes()


def test_a_name_that_ends_in_a_slash_makes_no_file(recognizer, tmp_path):
    with pytest.raises(tchmm.FileError, match="names a folder"):
        recognizer.save(f"{tmp_path}/models{os.sep}")
    assert list(tmp_path.iterdir()) == []


@pytest.mark.skipif(not Path("/proc/self").is_dir(), reason="needs a folder that not even root may write in")
@pytest.mark.parametrize("line", ["train absent -o /proc/model", "compare absent --plot /proc/a.png"])
def test_an_unwritable_target_is_found_first(line, capsys):
    assert main(line.split()) == 1
    assert "cannot write /proc/" in capsys.readouterr().err
