"""Live audio, a block at a time: raw PCM from a pipe, or a microphone."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from tchmm import checks, limits
from tchmm.audio.reading import Audio, check_rate, to_mono
from tchmm.errors import FileError, InputError, LimitError, MissingExtraError

BLOCK_SECONDS = 0.02
CONTAINERS = (b"RIFF", b"RF64", b"fLaC", b"OggS", b"FORM")


def pcm_blocks(pipe: Any, sample_rate: int, dtype: str, n_channels: int) -> Iterator[Audio]:
    """Whatever has arrived, without waiting for a block to fill."""
    rate, frame_bytes = check_rate(sample_rate), np.dtype(dtype).itemsize * checks.whole_number(n_channels, "channels")
    if n_channels > limits.CHANNELS:
        raise LimitError(f"there are {n_channels} channels; the limit is {limits.CHANNELS}")
    pending = pipe.read(4)
    if pending in CONTAINERS:
        raise InputError("standard input holds an audio file, not raw PCM; give the file's name, or send raw samples")
    while arrived := pipe.read1(1 << 18):
        pending += arrived
        whole = len(pending) // frame_bytes * frame_bytes
        yield Audio(to_mono(np.frombuffer(pending[:whole], dtype).reshape(-1, n_channels), "standard input"), rate)
        pending = pending[whole:]


def microphone_blocks(
    device: int | str | None, wanted_rate: int, seconds: float | None, say: Callable[[str], None]
) -> Iterator[Audio]:
    """Until Ctrl-C, or for `seconds`."""
    left = np.inf if seconds is None else checks.real_number(seconds, "seconds", 0)
    try:
        import sounddevice
    except ImportError as error:
        raise MissingExtraError("listening needs sounddevice: install tchmm with its extra `mic`") from error
    except OSError as error:
        raise FileError(
            "no microphone can be used without the PortAudio library; on Debian, install libportaudio2"
        ) from error
    inputs = [f"\n  {d['index']}: {d['name']}" for d in sounddevice.query_devices() if d["max_input_channels"]]
    if not inputs:
        raise FileError("there is no microphone: this machine has no audio input device")
    try:
        info = sounddevice.query_devices(device, "input")
        try:
            sounddevice.check_input_settings(info["index"], 1, samplerate=wanted_rate)
            rate, n_channels = wanted_rate, 1
        except sounddevice.PortAudioError:
            rate, n_channels = round(info["default_samplerate"]), min(info["max_input_channels"], 2)
        size = round(BLOCK_SECONDS * rate)
        with sounddevice.InputStream(rate, size, info["index"], n_channels, "float32", "high") as microphone:
            say(f"listening to {info['name']}; Ctrl-C stops")
            while left > 0:
                block, overflowed = microphone.read(size)
                if overflowed:
                    say("tchmm: warning: some audio was lost, as the machine fell behind")
                left -= BLOCK_SECONDS
                yield Audio(to_mono(block, "the microphone"), rate)
    except (sounddevice.PortAudioError, ValueError, OverflowError) as error:
        raise FileError(f"cannot use the microphone ({error}); choose one with --device:{''.join(inputs)}") from None
    except KeyboardInterrupt:
        return
