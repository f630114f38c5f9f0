"""Single keys, questions and a level meter. Without a terminal there are none."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from tchmm.audio.levels import is_clipped, peak_db
from tchmm.audio.sound import Audio
from tchmm.cli.messages import say

METER_WIDTH, METER_DB, FALL_DB = 24, 72.0, 40.0  # characters; their range; how far the bar sinks in a second


def is_interactive() -> bool:
    return sys.stdin is not None and sys.stdin.isatty() and sys.stderr.isatty()


@contextmanager
def keys() -> Iterator[Callable[[], str]]:
    """Gives a function for the next key that was pressed, or "", which does not wait."""
    if not is_interactive():
        yield lambda: ""
    elif sys.platform == "win32":
        import msvcrt

        yield lambda: msvcrt.getwch().lower() if msvcrt.kbhit() else ""
    else:
        import select
        import termios
        import tty

        keyboard = sys.stdin.fileno()
        usual = termios.tcgetattr(keyboard)
        try:
            tty.setcbreak(keyboard)
            yield (
                lambda: (
                    os.read(keyboard, 1).decode("latin-1").lower() if select.select([keyboard], [], [], 0)[0] else ""
                )
            )
        finally:
            termios.tcsetattr(keyboard, termios.TCSAFLUSH, usual)  # a stray key must not answer the next question


def confirm(question: str, default: bool) -> bool:
    while True:
        print(f"{question} [{'Y/n' if default else 'y/N'}] ", end="", file=sys.stderr, flush=True)
        if not (line := sys.stdin.buffer.readline()):
            say("")
            return False
        answers = {b"": default, b"y": True, b"yes": True, b"n": False, b"no": False}
        if (answer := answers.get(line.strip().lower())) is not None:
            return answer


class Meter:
    """The input's level on the last line, below the messages."""

    def __init__(self) -> None:
        self._level, self._shown = -METER_DB, ""

    def show(self, block: Audio) -> None:
        self._level = max(peak_db(block), self._level - FALL_DB * len(block.samples) / block.rate, -METER_DB)
        bar = "#" * min(round(METER_WIDTH * (1 + self._level / METER_DB)), METER_WIDTH)
        self._draw(f"  [{bar:.<{METER_WIDTH}}] {self._level:3.0f} dB{' CLIPPED' * is_clipped(block)}")

    def say(self, message: str) -> None:
        self.clear()
        say(message)

    def clear(self) -> None:
        self._draw("")

    def _draw(self, line: str) -> None:
        if line != self._shown and sys.stderr.isatty():
            print(line.ljust(len(self._shown)), end="\r", file=sys.stderr, flush=True)
            self._shown = line
