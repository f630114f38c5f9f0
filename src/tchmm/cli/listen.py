"""`tchmm listen`."""

from argparse import Namespace

from tchmm.audio.sources import microphone_blocks
from tchmm.cli.live import report_words
from tchmm.cli.messages import say
from tchmm.speech.recognizer import load


def run(arguments: Namespace) -> None:
    recognizer, device = load(arguments.model), arguments.device
    blocks = microphone_blocks(
        int(device) if device and device.isdecimal() else device, recognizer.sample_rate, arguments.seconds, say
    )
    report_words(recognizer, blocks, arguments)
