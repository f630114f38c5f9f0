"""`tchmm inspect`."""

from argparse import Namespace

from tchmm.cli.output import format_table, printable
from tchmm.cli.reports import describe, picture_writer, write_records
from tchmm.errors import InputError
from tchmm.speech.explanation import explain
from tchmm.speech.recognizer import Recognizer, load

SHOWN_RANKS = 5


def _show_model(recognizer: Recognizer, output_format: str | None) -> None:
    slots = {word: recognizer.engine.slots_of(number).tolist() for number, word in enumerate(recognizer.words)}
    if output_format:
        records = [
            {"word": word, "state": state, "earliest": earliest, "latest": latest}
            for word, rows in slots.items()
            for state, (earliest, latest) in enumerate(rows)
        ]
        write_records(output_format, records, list(records[0]))
        return
    scale, unit, n_ends = (100, "% of the word", 0) if recognizer.preset == "paper" else (1000, "ms, and of the end", 1)
    rows = [
        [word, str(len(rows) - n_ends), " ".join(f"{a * scale:.0f}-{b * scale:.0f}" for a, b in rows[1:])]
        for word, rows in slots.items()
    ]
    print(
        *describe(recognizer),
        "",
        format_table(["word", "states", f"slots from state 1 on, in {unit}"], rows, "lrl"),
        sep="\n",
    )


def _show_clip(recognizer: Recognizer, arguments: Namespace) -> None:
    found = explain(recognizer, arguments.file, word=arguments.word, alpha=arguments.alpha)
    times = found.trellis.times.round(3).tolist()
    records = [
        {
            "word": found.word,
            "state": state,
            "earliest": times[first],
            "latest": times[last],
            "entered": times[found.trellis.constrained.path.searchsorted(state)],
            "entered_conventionally": times[found.trellis.conventional.path.searchsorted(state)],
        }
        for state, (first, last) in enumerate(found.trellis.slots.tolist())
    ]
    if arguments.output_format:
        write_records(arguments.output_format, records, list(records[0]))
        return
    result = found.result
    heard = printable(result.word or f"rejected: {result.reason}")
    print(f"{heard}, confidence {result.confidence:.2f}, {result.start:.2f} to {result.end:.2f} s")
    print(format_table(["word", "probability"], [[word, f"{p:.3f}"] for word, p in result.ranking[:SHOWN_RANKS]]))
    print()
    print(printable(f"When each state of {found.word} may be entered, and is (seconds), at α = {found.alpha:g}"))
    rows = [[str(record["state"]), *(f"{value:.2f}" for value in list(record.values())[2:])] for record in records]
    print(format_table(["state", "earliest", "latest", "with slots", "conventional"], rows))
    for name, alignment in (("with slots", found.trellis.constrained), ("conventional", found.trellis.conventional)):
        print(f"{name}: score {alignment.score:.1f}, {alignment.log_additions:,} log-additions")


def run(arguments: Namespace) -> None:
    if arguments.plot and arguments.file is None:
        raise InputError("--plot draws a clip's trellis: tchmm inspect MODEL FILE --plot")
    draw, recognizer = picture_writer(arguments.plot, "plot_trellis"), load(arguments.model)
    if arguments.file is None:
        _show_model(recognizer, arguments.output_format)
    else:
        _show_clip(recognizer, arguments)
    draw(recognizer, arguments.file, word=arguments.word, alpha=arguments.alpha)
