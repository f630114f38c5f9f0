"""`tchmm spot`."""

import sys
from argparse import Namespace

from tchmm.audio.reading import read_blocks
from tchmm.audio.sources import pcm_blocks
from tchmm.cli.arguments import PCM_TYPES
from tchmm.cli.live import report_words
from tchmm.errors import InputError
from tchmm.speech.recognizer import load


def run(arguments: Namespace) -> None:
    recognizer = load(arguments.model)
    if arguments.recording != "-":
        blocks = read_blocks(arguments.recording)
    elif arguments.rate is None:
        raise InputError("raw PCM does not say its sample rate; give it with --rate")
    else:
        blocks = pcm_blocks(sys.stdin.buffer, arguments.rate, PCM_TYPES[arguments.encoding], arguments.channels)
    report_words(recognizer, blocks, arguments)
