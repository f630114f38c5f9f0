"""Every command's arguments and help."""

from argparse import SUPPRESS, Action, ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Callable
from typing import Any

import tchmm

CORPUS_HELP = (
    "a folder per word, a folder of WORD_SPEAKER_TAKE.wav files, a CSV of file, word and speaker, "
    "or recordings with Audacity labels or TextGrids"
)
FOLDER_HELP = "the corpus to start or add to, with a folder per word"
PCM_TYPES = {"s16le": "<i2", "s32le": "<i4", "f32le": "<f4", "u8": "u1"}


class UsualName(str):
    """A picture's name that the user did not choose."""


class _Version(Action):
    def __call__(self, parser: ArgumentParser, *_: Any, **__: Any) -> None:
        from tchmm.kernels import INSTRUCTION_SET

        print(f"tchmm {tchmm.__version__} ({INSTRUCTION_SET} kernel)")
        parser.exit()


def _number_or(**words: str | None) -> Callable[[str], float | str | None]:
    def parse(text: str) -> float | str | None:
        try:
            return words[text.lower()] if text.lower() in words else float(text.replace("−", "-"))
        except ValueError:
            raise ArgumentTypeError(f"{text!r} is not a number or {' or '.join(words)}") from None

    return parse


_alpha = _number_or(auto="auto", none=None)


def _device(text: str) -> int | str:
    return int(text) if text.isdecimal() else text


def _bare_command(commands: Any, name: str, summary: str, example: str) -> ArgumentParser:
    parser: ArgumentParser = commands.add_parser(
        name,
        help=summary,
        description=f"{summary[0].upper()}{summary[1:]}.",
        epilog=f"example:\n  tchmm {name} {example}",
        formatter_class=RawDescriptionHelpFormatter,
    )
    return parser


def _command(commands: Any, name: str, summary: str, example: str) -> ArgumentParser:
    parser = _bare_command(commands, name, summary, example)
    if name not in ("compare", "split", "train"):
        parser.add_argument("model", metavar="MODEL", help="a file from `tchmm train`")
    formats = parser.add_mutually_exclusive_group()
    live = name in ("spot", "listen")
    for option, text in [
        ("json", "JSON Lines, flushed as they come" if live else "one JSON array of records"),
        ("csv", "CSV records"),
        *([("audacity", "an Audacity label track")] if live or name == "transcribe" else []),
    ]:
        formats.add_argument(
            f"--{option}", dest="output_format", action="store_const", const=option, help=f"write {text}"
        )
    return parser


def _add_decoding(parser: ArgumentParser, several_alphas: bool = False) -> None:
    parser.add_argument(
        "--alpha",
        type=_alpha,
        nargs="+" if several_alphas else None,
        default="auto",
        metavar="A",
        help="widen (above 0) or narrow (to -0.5) the slots; 'none' turns them off (default: the model's own)",
    )
    parser.add_argument(
        "--threshold",
        type=_number_or(auto="auto"),
        default="auto",
        metavar="P",
        help="the least confidence to accept, from 0 to 1 (default: the model's own)",
    )


def _add_grammar(parser: ArgumentParser, in_streams: bool = True) -> None:
    parser.add_argument("--grammar", metavar="G", help="the sentences that can be said: a JSGF file, or its text")
    if in_streams:
        parser.add_argument("--anywhere", action="store_true", help="also inside running speech, with no pause around")


def _add_texts(parser: ArgumentParser) -> None:
    texts = parser.add_mutually_exclusive_group()
    for option, meaning in [("sentences", "a sentence, of words parted by spaces"), ("phrases", "one word or phrase")]:
        texts.add_argument(
            f"--{option}", dest="sentences", action="store_const", const=option == "sentences",
            help=f"each text of the corpus is {meaning}",
        )  # fmt: skip


def _add_work(parser: ArgumentParser, jobs: int, seeded: bool = True) -> None:
    parser.add_argument(
        "-j", "--jobs", type=int, default=jobs, metavar="N", help=f"threads; -1 is every core (default: {jobs})"
    )
    if seeded:
        parser.add_argument("--seed", type=int, default=0, help="for all that is random (default: 0)")


def _add_sweep(parser: ArgumentParser, noise_default: str, picture: str) -> None:
    parser.add_argument(
        "--noise", nargs="+", action="extend", metavar="FILE", help=f"noise to mix in (default: {noise_default})"
    )
    parser.add_argument(
        "--snr", nargs="+", action="extend", type=float, metavar="DB", help="its levels (default: 20 10 0)"
    )
    _add_plot(parser, picture)


def _add_plot(parser: ArgumentParser, name: str) -> None:
    parser.add_argument(
        "--plot", nargs="?", const=UsualName(f"{name}.png"), metavar="PICTURE", help=f"draw the {name} (to {name}.png)"
    )


def _add_compare(commands: Any) -> None:
    parser = _command(
        commands, "compare", "compare the conventional and the constrained trellis, as the paper does",
        "words/ --noise cafe.wav --snr 10 0 --alpha 0 -0.15",
    )  # fmt: skip
    parser.add_argument("corpus", metavar="CORPUS", nargs="?", help=f"{CORPUS_HELP} (default: a small synthetic one)")
    _add_sweep(parser, "two generated noises", "comparison")
    parser.add_argument(
        "--alpha", nargs="+", action="extend", type=_alpha, metavar="A", help="slot widths (default: the paper's)"
    )
    parser.add_argument(
        "--beam", nargs="+", action="extend", type=float, metavar="B", help="also these beams, alone and with each α"
    )
    parser.add_argument(
        "--preset", choices=["paper", "robust"], default="paper", help="the system to test (default: paper)"
    )
    parser.add_argument("--folds", type=int, metavar="K", help="cross-validate over K folds of the training speakers")
    _add_work(parser, 1)
    paper = parser.add_argument_group("the paper's system", argument_default=SUPPRESS)
    paper.add_argument(
        "--endpoints", choices=["clean", "noisy"], help="the clip that they are found in (default: clean)"
    )
    paper.add_argument("--features", choices=["mfcc", "lpcc"], help="(default: mfcc)")
    paper.add_argument("--normalise", choices=["mean", "level", "none"], help="what cepstra lose (default: mean)")
    paper.add_argument("--floor-db", type=float, metavar="DB", help="the spectrum's floor below its peak (default: 40)")
    paper.add_argument("--emission", choices=["semi-continuous", "gaussian"], help="(default: semi-continuous)")
    paper.add_argument("--slots", choices=["range", "robust"], help="how they are learned (default: range)")
    paper.add_argument("--skips", action="store_true", help="let paths pass over a state")
    for option, name, text in [
        ("cepstra", "n_cepstra", "cepstra a frame (default: 13)"),
        ("deltas", "n_deltas", "orders of deltas (default: 2)"),
        ("states", "n_states", "states a word (default: 10)"),
        ("components", "n_components", "codewords, or Gaussians a state (default: 256, or 4)"),
        ("best", "n_best", "codewords kept a frame (default: 8)"),
        ("iterations", "n_iter", "rounds of Baum-Welch (default: 8)"),
    ]:
        paper.add_argument(f"--{option}", dest=name, type=int, metavar="N", help=text)


def _add_device(parser: ArgumentParser) -> None:
    parser.add_argument("--device", type=_device, help="an input's number, or part of its name (default: the system's)")


def _add_speaker(parser: ArgumentParser) -> None:
    parser.add_argument("--speaker", metavar="NAME", help="who speaks; name each person if there are several")


def _add_record(commands: Any) -> None:
    parser = _bare_command(
        commands, "record", "record takes of your words from a microphone", 'words/ yes no "light on"'
    )
    parser.add_argument("folder", metavar="FOLDER", help=FOLDER_HELP)
    parser.add_argument("words", metavar="WORD", nargs="+", help="quote a phrase; _unknown asks for speech to ignore")
    parser.add_argument("--takes", type=int, default=5, metavar="N", help="of each word (default: 5)")
    _add_speaker(parser)
    _add_device(parser)
    parser.add_argument("-o", "--output", metavar="MODEL", help="the model to offer to train (default: FOLDER.tchmm)")


def _add_split(commands: Any) -> None:
    parser = _command(commands, "split", "cut long recordings of a word into its takes", "yes.m4a --word yes -o words/")
    parser.add_argument("recordings", metavar="RECORDING", nargs="+", help="audio files of any length")
    parser.add_argument("--word", required=True, help="what each take says, or _unknown for any speech to ignore")
    parser.add_argument("-o", "--output", metavar="FOLDER", required=True, help=FOLDER_HELP)
    _add_speaker(parser)


def _add_train(commands: Any) -> None:
    parser = _command(commands, "train", "train a recognizer on your recordings", "words/ -o words.tchmm")
    parser.add_argument("corpus", metavar="CORPUS", help=f"{CORPUS_HELP}; its train/ if it has one")
    parser.add_argument("-o", "--output", metavar="MODEL", required=True, help="the file to write")
    parser.add_argument("--from", dest="base", metavar="MODEL", help="add to this model; -o may name the same file")
    _add_texts(parser)
    for option, text in [("noise", "your own background noise, to train in"), ("unknown", "speech to ignore")]:
        parser.add_argument(
            f"--{option}", nargs="+", action="extend", default=[], metavar="FILE", help=f"{text}, beside _{option}/"
        )
    parser.add_argument("--preset", choices=["robust", "paper"], default="robust", help="the system (default: robust)")
    _add_work(parser, -1)


def _add_evaluate(commands: Any) -> None:
    parser = _command(
        commands, "evaluate", "measure accuracy or word errors, rejection, load and false words",
        "words.tchmm words/ --noise cafe.wav --background radio.mp3",
    )  # fmt: skip
    corpus = parser.add_argument(
        "corpus", metavar="CORPUS", help=f"{CORPUS_HELP}; its test/ if it has one. Optional with --background"
    )
    corpus.required = False  # with nargs="?", a corpus that follows an option would be refused
    parser.set_defaults(refuse=parser.error)
    parser.add_argument(
        "--background",
        nargs="+",
        action="extend",
        metavar="FILE_OR_FOLDER",
        help="recordings of any length without the model's words, to count false words an hour in; "
        "--plot then draws misses against them (to false-words.png)",
    )
    _add_texts(parser)
    _add_grammar(parser)
    _add_sweep(parser, "none", "confusions")
    _add_decoding(parser, several_alphas=True)
    _add_work(parser, -1)


def build_parser() -> ArgumentParser:
    root = ArgumentParser(prog="tchmm", description="Recognise your own words with transition-constrained HMMs.")
    root.add_argument(
        "--version", action=_Version, nargs=0, default=SUPPRESS, help="show the version and the instruction set in use"
    )
    commands = root.add_subparsers(dest="command", metavar="COMMAND", required=True)
    _add_compare(commands)
    _add_record(commands)
    _add_split(commands)
    _add_train(commands)

    for name, summary, example in [
        ("recognize", "name the word in each clip", "words.tchmm take1.wav take2.wav"),
        ("transcribe", "give the words of each clip, with their times", "words.tchmm take1.wav --grammar robot.jsgf"),
    ]:
        parser = _command(commands, name, summary, example)
        parser.add_argument("files", metavar="FILE", nargs="+", help="clips, or folders of them")
        if name == "transcribe":
            _add_grammar(parser, in_streams=False)
        _add_decoding(parser)
        _add_work(parser, -1, seeded=False)

    _add_evaluate(commands)

    parser = _command(
        commands, "spot", "find the words in recordings of any length", "words.tchmm meeting.flac --audacity"
    )
    parser.add_argument("recordings", metavar="RECORDING", nargs="+", help="audio files, or - for standard input")
    parser.add_argument("--score", action="store_true", help="compare with the Audacity labels or TextGrid beside each")
    _add_grammar(parser)
    _add_decoding(parser)
    raw = parser.add_argument_group("raw PCM on standard input")
    raw.add_argument("--rate", "--sample-rate", type=int, metavar="HZ", help="samples a second (says that it is raw)")
    raw.add_argument("--encoding", choices=list(PCM_TYPES), help="(default: s16le)")
    raw.add_argument("--channels", type=int, metavar="N", help="(default: 1)")

    parser = _command(commands, "listen", "find words from a microphone, until Ctrl-C", "words.tchmm --json")
    _add_device(parser)
    parser.add_argument("--seconds", type=float, help="stop after this long")
    _add_grammar(parser)
    _add_decoding(parser)

    parser = _command(commands, "inspect", "show a model, or one clip's way through it", "words.tchmm take1.wav --plot")
    parser.add_argument("file", metavar="FILE", nargs="?", help="a clip")
    parser.add_argument("--word", help="the word whose trellis to show (default: the best-ranked)")
    parser.add_argument(
        "--alpha", type=_alpha, default="auto", metavar="A", help="the slots' width (default: the model's own)"
    )
    _add_plot(parser, "trellis")
    return root
