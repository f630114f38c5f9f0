import os
import subprocess
import sys
from pathlib import Path

import pytest
from voices import command

from tchmm.kernels import AVAILABLE, INSTRUCTION_SET


@pytest.mark.parametrize("name", [name for name in AVAILABLE if name != INSTRUCTION_SET])
def test_the_other_builds_pass_the_same_tests(name):
    tests, forced = Path(__file__).parent, {**os.environ, "TCHMM_ISA": name}
    assert f"({name} kernel)" in command("--version", env=forced).stdout
    line = [
        sys.executable,
        "-m",
        "pytest",
        "-q",
        "-p",
        "no:cacheprovider",
        tests / "kernel",
        tests / "test_model_file.py",
        "-k",
        "kernel or released",
    ]
    done = subprocess.run(line, env=forced, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


def test_an_instruction_set_that_the_machine_lacks_is_refused():
    done = command("--version", env={**os.environ, "TCHMM_ISA": "mmx"})
    assert (done.returncode, "runs only" in done.stderr) == (1, True)
