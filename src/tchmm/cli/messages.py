"""What goes to standard error: messages and progress."""

import sys
from typing import Any, Self

from tchmm.cli.output import printable


def say(message: str) -> None:
    print("\n".join(map(printable, message.split("\n"))), file=sys.stderr, flush=True)


class ProgressBars:
    """A `Progress`: a bar for each stage on a terminal; elsewhere a line as each stage starts, unless `quiet`."""

    def __init__(self, quiet: bool = False) -> None:
        self._quiet, self._stage = quiet, ""
        self._bar: Any = None

    def __call__(self, stage: str, done: int, total: int) -> None:
        if stage != self._stage:
            self._stage = stage
            self.close()
            if sys.stderr.isatty():
                from tqdm import tqdm

                self._bar = tqdm(desc=stage, total=total, leave=False, bar_format="{l_bar}{bar}| {elapsed}<{remaining}")
            elif not self._quiet:
                say(f"{stage} ...")
        if self._bar is not None:
            self._bar.update(done - self._bar.n)
            if done == total:
                self.close()

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
