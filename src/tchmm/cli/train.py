"""`tchmm train`."""

from argparse import Namespace
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from typing import Any

from tchmm.cli.messages import ProgressBars, say
from tchmm.cli.output import printable
from tchmm.cli.reports import describe, write_records
from tchmm.corpus.reading import Corpus, read_corpus
from tchmm.errors import InputError
from tchmm.outputs import check_target
from tchmm.speech.model_file import MODEL
from tchmm.speech.recognizer import load
from tchmm.speech.training import train

SHOWN_SPEAKERS = 30


def _say_what_was_found(corpus: Corpus[Any]) -> None:
    counts = Counter(word for text in corpus.words for word in ([text] if isinstance(text, str) else text))
    speakers = "speakers unknown" if corpus.speakers is None else f"{len(set(corpus.speakers))} speaker(s)"
    say(f"found {len(counts)} word(s), {len(corpus.files)} {'synthetic ' * corpus.synthetic}clips, {speakers}")
    say("  " + ", ".join(f"{word} ({count})" for word, count in sorted(counts.items())))
    if corpus.speakers:
        names = sorted(set(corpus.speakers))
        others = f" and {len(names) - SHOWN_SPEAKERS} more" * (len(names) > SHOWN_SPEAKERS)
        say(f"  said by {', '.join(names[:SHOWN_SPEAKERS])}{others}")


def run(arguments: Namespace) -> None:
    check_target(arguments.output, MODEL)
    base = None if arguments.base is None else load(arguments.base)
    if base and arguments.preset == "paper":
        raise InputError('a model of the "paper" preset cannot learn more; leave out --preset or --from')
    corpus = read_corpus(arguments.corpus, "train", sentences=arguments.sentences, known=base.words if base else ())
    _say_what_was_found(corpus)
    with ProgressBars() as progress:
        options: dict[str, Any] = {"seed": arguments.seed, "n_jobs": arguments.jobs, "progress": progress}
        options |= {"noise": corpus.noise + arguments.noise, "unknown": corpus.unknown + arguments.unknown}
        if base:
            recognizer = base.learn(corpus.files, corpus.words, **options)
            say(f"new words: {', '.join(recognizer.words[len(base.words) :]) or 'none'}")
        else:
            recognizer = train(corpus.files, corpus.words, corpus.speakers, preset=arguments.preset, **options)
    recognizer.save(arguments.output)
    if arguments.output_format:
        record = {
            "model": arguments.output,
            "words": len(recognizer.words),
            "alpha": recognizer.alpha,
            **asdict(recognizer.summary),
        }
        write_records(arguments.output_format, [record], [name for name in record if name != "confusions"])
    else:
        size = Path(arguments.output).stat().st_size
        print(*describe(recognizer), printable(f"wrote {arguments.output} ({size / 1000:,.0f} kB)"), sep="\n")
