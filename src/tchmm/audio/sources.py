"""Live audio, a block at a time: raw PCM from a pipe, or a microphone."""

from collections.abc import Callable, Generator, Iterator
from typing import Any

import numpy as np

from tchmm import checks
from tchmm.audio.channels import Mixer
from tchmm.audio.sound import LIVE_SECONDS, Audio, check_channels, check_rate
from tchmm.audio.sound_files import HEAD_BYTES, is_audio_file
from tchmm.errors import FileError, InputError, MissingExtraError


def pcm_blocks(pipe: Any, name: str, sample_rate: int, dtype: str, n_channels: int) -> Iterator[Audio]:
    """Whatever has arrived, without waiting for a block to fill."""
    rate, frame_bytes = check_rate(sample_rate), np.dtype(dtype).itemsize * checks.whole_number(n_channels, "channels")
    check_channels(n_channels, name)
    mixer, pending = Mixer(name), b""
    if is_audio_file(arrived := pipe.read(HEAD_BYTES)):
        raise InputError(f"{name} holds an audio file, not raw PCM; leave out --rate, --encoding and --channels")
    while arrived:
        pending += arrived
        whole = len(pending) // frame_bytes * frame_bytes
        yield Audio(mixer.feed(np.frombuffer(pending[:whole], dtype).reshape(-1, n_channels), axis=1), rate)
        pending, arrived = pending[whole:], pipe.read1(1 << 18)
    yield Audio(mixer.flush(), rate)


def microphone_blocks(
    device: int | str | None, wanted_rate: int, seconds: float | None, say: Callable[[str], None]
) -> Generator[Audio]:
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
    except Exception as error:  # PortAudio starts on import, and its error's class is lost with the module
        raise FileError(
            f"no microphone can be used, as PortAudio cannot start ({error}); is the sound server running?"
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
        size, mixer = round(LIVE_SECONDS * rate), Mixer("the microphone")
        with sounddevice.InputStream(rate, size, info["index"], n_channels, "float32", "high") as microphone:
            say(f"listening to {info['name']}; Ctrl-C stops")
            while left > 0:
                block, overflowed = microphone.read(size)
                if overflowed:
                    say("tchmm: warning: some audio was lost, as the machine fell behind")
                left -= LIVE_SECONDS
                yield Audio(mixer.feed(block, axis=1), rate)
    except (sounddevice.PortAudioError, ValueError, OverflowError) as error:
        raise FileError(f"cannot use the microphone ({error}); choose one with --device:{''.join(inputs)}") from None
    except KeyboardInterrupt:
        return
