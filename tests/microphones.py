"""Microphones that ALSA makes out of files."""

import os
import subprocess
import sys
from functools import cache

import pytest


@cache
def has_portaudio():
    return not subprocess.run([sys.executable, "-c", "import sounddevice"], capture_output=True).returncode


def with_alsa_devices(tmp_path, configuration):
    """An environment in which ALSA has these devices too."""
    if sys.platform != "linux" or not has_portaudio():
        pytest.skip("needs ALSA, sounddevice and the PortAudio library")
    (tmp_path / ".asoundrc").write_text(configuration)
    return {**os.environ, "HOME": str(tmp_path)}


def with_virtual_microphone(tmp_path, source):
    """The device `virtual` then hears the float32 samples in the file or pipe `source`."""
    device = f'pcm.virtual {{ type file; slave.pcm {{ type null }} file "/dev/null"; infile "{source}" }}'
    return with_alsa_devices(tmp_path, device)
