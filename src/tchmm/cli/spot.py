"""`tchmm spot`."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import nullcontext
from pathlib import Path

from tchmm.audio.reading import read_blocks
from tchmm.audio.sound import Audio, NotAudioError
from tchmm.audio.sources import pcm_blocks
from tchmm.cli.arguments import PCM_TYPES
from tchmm.cli.live import report_words
from tchmm.errors import FileError, InputError
from tchmm.speech.recognizer import load


def _blocks(arguments: Namespace) -> Iterator[Audio]:
    piped, name = arguments.recording == "-", arguments.recording
    if piped:
        name = "standard input"
        if sys.stdin is None or sys.stdin.isatty():
            raise FileError(f"{name} is {'a terminal' if sys.stdin else 'closed'}; pipe audio in, or name a file")
    if arguments.rate is not None:
        with nullcontext(sys.stdin.buffer) if piped else Path(name).open("rb") as raw:
            encoding, n_channels = (
                arguments.encoding or "s16le",
                1 if arguments.channels is None else arguments.channels,
            )
            yield from pcm_blocks(raw, name, arguments.rate, PCM_TYPES[encoding], n_channels)
    elif arguments.encoding or arguments.channels is not None:
        raise InputError("raw PCM does not say its sample rate; give it with --rate")
    else:
        try:
            yield from read_blocks(sys.stdin.fileno() if piped else name, name)
        except NotAudioError as error:
            raise NotAudioError(f"{error}. If it is raw PCM, give its --rate") from None


def run(arguments: Namespace) -> None:
    report_words(load(arguments.model), _blocks(arguments), arguments)
