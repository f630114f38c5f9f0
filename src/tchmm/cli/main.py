"""The entry point: parse, run one command, and turn users' mistakes into messages."""

import io
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from tchmm.cli.arguments import build_parser
from tchmm.cli.messages import say
from tchmm.errors import TakeWarning, TchmmError

INTERRUPTED, BROKEN_PIPE = 130, 141  # as a shell reports those signals


def _drop_unwritten_output() -> None:
    """If standard output takes no more, Python would try again as it exits, and complain."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def main(argv: Sequence[str] | None = None) -> int:
    # tchmm's own threads do the work; an idle BLAS pool only slows the start.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if sys.stderr is None:  # closed; `print` would then send messages to standard output
        sys.stderr = Path(os.devnull).open("w")  # noqa: SIM115
    if sys.stdout is None:
        say("tchmm: error: standard output is closed; to discard the report, send it to the null device")
        return 1
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.simplefilter("always", TakeWarning)
            warnings.showwarning = lambda message, *_, **__: say(f"tchmm: warning: {message}")
            status: int = import_module(f"tchmm.cli.{arguments.command}").run(arguments) or 0
        sys.stdout.flush()
        return status
    except BrokenPipeError:
        _drop_unwritten_output()
        return BROKEN_PIPE
    except (TchmmError, OSError) as error:
        say(f"tchmm: error: {error}")
        _drop_unwritten_output()
    except MemoryError:
        say("tchmm: error: out of memory")
    except KeyboardInterrupt:
        return INTERRUPTED
    return 1
