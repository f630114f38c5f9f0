"""`tchmm listen`."""

from argparse import Namespace

from tchmm.audio.sources import microphone_blocks
from tchmm.cli.live import FIELDS, SENTENCE_FIELDS, as_records, found_words, grammar_of, stream_opener, write_words
from tchmm.cli.messages import say
from tchmm.speech.recognizer import load


def run(arguments: Namespace) -> None:
    recognizer = load(arguments.model)
    grammar = grammar_of(recognizer, arguments)
    open_stream, fields = stream_opener(recognizer, arguments, grammar), SENTENCE_FIELDS if grammar else FIELDS
    blocks = microphone_blocks(arguments.device, recognizer.sample_rate, arguments.seconds, say)
    write_words(as_records(found_words(open_stream, blocks)), arguments.output_format, fields)
