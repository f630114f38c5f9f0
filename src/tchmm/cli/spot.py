"""`tchmm spot`."""

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Iterator

from tchmm.audio.reading import read_blocks
from tchmm.audio.sound import Audio, NotAudioError
from tchmm.audio.sources import pcm_blocks
from tchmm.cli.arguments import PCM_TYPES
from tchmm.cli.live import FIELDS, SENTENCE_FIELDS, as_records, found_words, grammar_of, stream_opener, write_words
from tchmm.cli.messages import say
from tchmm.errors import FileError, InputError, TchmmError
from tchmm.experiments.records import Record
from tchmm.speech.recognizer import load
from tchmm.speech.result import Result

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


def run(arguments: Namespace) -> int:
    paths, failed = list(dict.fromkeys(arguments.recordings)), set[str]()
    if arguments.output_format == "audacity" and (len(paths) > 1 or arguments.score):
        raise InputError("a label track holds the words of one recording; use --csv or --json")
    recognizer = load(arguments.model)
    grammar = grammar_of(recognizer, arguments)
    open_stream, fields = stream_opener(recognizer, arguments, grammar), SENTENCE_FIELDS if grammar else FIELDS

    def words_in(path: str) -> Iterator[Result]:
        return found_words(open_stream, _piped_blocks(arguments) if path == "-" else read_blocks(path, path))

    def of_each(records_of: Callable[[str], Iterable[Record]]) -> Iterator[Record]:
        for path in paths:
            try:
                yield from ({"file": path, **record} for record in records_of(path))
            except TchmmError as error:
                failed.add(path)
                say(f"tchmm: error: {error}")

    if arguments.score:
        from tchmm.cli.spot_scores import labels_to_find, write_scores

        scorer = labels_to_find(paths, recognizer.words, grammar)
        records = list(of_each(lambda path: scorer.score(path, words_in(path))))
        write_scores(records, [path for path in paths if path not in failed], arguments.output_format)
    elif len(paths) > 1:
        write_words(of_each(lambda path: as_records(words_in(path))), arguments.output_format, ("file", *fields))
    else:
        write_words(as_records(words_in(paths[0])), arguments.output_format, fields)
    return 1 if failed else 0
