"""`tchmm evaluate`."""

from argparse import Namespace
from collections.abc import Iterator, Sequence

from tchmm.cli.arguments import UsualName
from tchmm.cli.false_words import false_word_tables
from tchmm.cli.messages import ProgressBars
from tchmm.cli.output import format_table
from tchmm.cli.reports import confusion_tables, number, picture_writer, with_interval, write_records
from tchmm.cli.word_errors import sentence_tables
from tchmm.experiments.evaluation import evaluate
from tchmm.experiments.records import Record, condition_name, trellis_name
from tchmm.speech.recognizer import load

NESTED = ("by_word", "by_speaker", "confusions", "by_threshold", "worst_false_words")


def _flat(records: Sequence[Record]) -> Iterator[Record]:
    """Each condition's row, followed by the rows of its lists."""
    for record in records:
        yield {"row": "all", **{name: value for name, value in record.items() if name not in NESTED}}
        about = {name: record[name] for name in ("alpha", "noise", "snr", "synthetic")}
        yield from ({"row": kind, **about, **row} for kind in NESTED for row in record.get(kind, ()))


def _clip_tables(records: Sequence[Record]) -> Iterator[str]:
    first = records[0]
    header = ["condition", "accuracy % [95%]", "accepted %", "of them right %", "calibration error"]
    header += ["unknown rejected %"] * bool(first["unknown_clips"]) + ["log-additions", "of conventional"]
    rows = [
        [
            *(condition_name(r), with_interval(r, "accuracy"), number(r["accepted"]), number(r["accepted_accuracy"])),
            number(r["calibration_error"], ".3f"),
            *[number(r["unknown_rejected"])] * bool(first["unknown_clips"]),
            *(f"{r['log_additions']:,.0f}", f"{r['load_ratio']:.1%}"),
        ]
        for r in records
    ]
    clips = f"{first['clips']} {'synthetic ' * first['synthetic']}clips of the model's words"
    others = f" and {first['unknown_clips']} of other words" * bool(first["unknown_clips"])
    yield f"{clips}{others}, {trellis_name(first['alpha'])}\n{format_table(header, rows)}"
    for name in ("word", "speaker"):
        groups = zip(*(record[f"by_{name}"] for record in records), strict=True)
        rows = [
            [
                str(clean[name]),
                str(clean["clips"]),
                with_interval(clean, "accuracy"),
                *(number(r["accuracy"]) for r in noisy),
            ]
            for clean, *noisy in groups
        ]
        if rows:
            header = [name, "clips", *map(condition_name, records)]
            yield f"Accuracy (%) by {name}\n{format_table(header, rows)}"
    yield from confusion_tables(records, "clips")


def _tables(records: Sequence[Record], found: str) -> Iterator[str]:
    for alpha in dict.fromkeys(record["alpha"] for record in records):
        own = [record for record in records if record["alpha"] == alpha]
        if "word_errors" in own[0]:
            yield from sentence_tables(own)
        elif own[0]["clips"] or own[0]["unknown_clips"]:
            yield from _clip_tables(own)
        if "by_threshold" in own[0]:
            yield from false_word_tables(own, found)


def run(arguments: Namespace) -> None:
    if arguments.background:
        path = "false-words.png" if isinstance(arguments.plot, UsualName) else arguments.plot
        draw = picture_writer(path, "plot_false_words")
    elif arguments.corpus is None:
        arguments.refuse("give a CORPUS, --background recordings, or both")
    else:
        draw = picture_writer(arguments.plot, "plot_confusions")
    with ProgressBars(quiet=True) as progress:
        names = ("sentences", "grammar", "anywhere", "background", "snr", "alpha", "threshold", "seed")
        options = {name: getattr(arguments, name) for name in names}
        recognizer, noise = load(arguments.model), arguments.noise or ()
        records = evaluate(
            recognizer, arguments.corpus, noise=noise, n_jobs=arguments.jobs, progress=progress, **options
        )
    if arguments.output_format == "json":
        write_records("json", records, [])
    elif arguments.output_format:
        fields = ["row", "word", "speaker", "said", "heard", *(name for name in records[0] if name not in NESTED)]
        fields += ["count", "accuracy", "accuracy_low", "accuracy_high"] * ("word_errors" in records[0])
        fields += ["file", "start", "end", "confidence"] * bool(arguments.background)
        write_records("csv", ({**dict.fromkeys(fields), **row} for row in _flat(records)), fields)
    else:
        print(*_tables(records, "word" if arguments.grammar is None else "sentence"), sep="\n\n")
    draw(records)
