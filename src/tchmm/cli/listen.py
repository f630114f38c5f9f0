"""`tchmm listen`."""

from argparse import Namespace

from tchmm.audio.sources import microphone_blocks
from tchmm.cli.live import as_records, found_words, write_words
from tchmm.cli.messages import say
from tchmm.speech.recognizer import load


def run(arguments: Namespace) -> None:
    recognizer = load(arguments.model)
    blocks = microphone_blocks(arguments.device, recognizer.sample_rate, arguments.seconds, say)
    write_words(as_records(found_words(recognizer, blocks, arguments)), arguments.output_format)
