"""`tchmm spot`."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from tchmm.audio.reading import read_blocks
from tchmm.audio.sound import Audio, NotAudioError
from tchmm.audio.sources import pcm_blocks
from tchmm.cli.arguments import PCM_TYPES
from tchmm.cli.live import report_words
from tchmm.errors import FileError, InputError
from tchmm.speech.recognizer import load

PIPE = "standard input"


def _piped_blocks(arguments: Namespace) -> Iterator[Audio]:
    if sys.stdin is None or sys.stdin.isatty():
        raise FileError(f"{PIPE} is {'a terminal' if sys.stdin else 'closed'}; pipe audio in, or name a file")
    if arguments.rate is not None:
        dtype, n_channels = PCM_TYPES[arguments.encoding or "s16le"], arguments.channels
        yield from pcm_blocks(sys.stdin.buffer, PIPE, arguments.rate, dtype, 1 if n_channels is None else n_channels)
    elif arguments.encoding or arguments.channels is not None:
        raise InputError("raw PCM does not say its sample rate; give it with --rate")
    else:
        try:
            yield from read_blocks(sys.stdin.fileno(), PIPE)
        except NotAudioError as error:
            raise NotAudioError(f"{error}. If it is raw PCM, give its --rate") from None


def run(arguments: Namespace) -> None:
    path = arguments.recording
    report_words(load(arguments.model), _piped_blocks(arguments) if path == "-" else read_blocks(path, path), arguments)
