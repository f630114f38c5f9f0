"""What `recognize` and `transcribe` share: many files in, and a bad one costs only its own row."""

import os
from collections.abc import Iterable, Iterator
from pathlib import Path

from tchmm.cli.messages import ProgressBars, say
from tchmm.errors import TchmmError
from tchmm.speech.batches import BATCH_CLIPS


def _files(names: list[str]) -> Iterator[str]:
    for name in names:
        if os.path.isdir(name):  # noqa: PTH112 (many times quicker than a Path, for a long list)
            from tchmm.corpus.folders import scan

            # An empty folder stays in the list, to get an error row of its own.
            yield from list(map(str, scan(Path(name)).all_recordings())) or [name]
        else:
            yield name


class ClipFiles:
    def __init__(self, names: list[str]) -> None:
        self.files, self.exit_status = list(_files(names)), 0

    def beside[Outcome](self, outcomes: Iterable[Outcome], stage: str) -> Iterator[tuple[str, Outcome]]:
        """Each file and its outcome, with progress and errors on standard error."""
        with ProgressBars(quiet=True) as progress:
            for done, (file, outcome) in enumerate(zip(self.files, outcomes, strict=True), 1):
                if isinstance(outcome, TchmmError):
                    self.exit_status = 1
                    say(f"tchmm: error: {outcome}")
                yield file, outcome
                if len(self.files) > BATCH_CLIPS:
                    progress(stage, done, len(self.files))
