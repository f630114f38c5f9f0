"""Run a test through joblib, a piece of the corpus at a time, so that any of its backends can spread the work."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from joblib.parallel import get_active_backend

from tchmm.arrays import AnyArray, Floats
from tchmm.audio.reading import read_clip
from tchmm.errors import TchmmError, raise_together
from tchmm.experiments.dataset import Dataset
from tchmm.parallel import Progress, count_threads, pieces

PIECE_CLIPS = 128
Measure = Callable[[list[Floats], Sequence[int]], AnyArray]
"""Clips and their indices to an array whose last axis is the clips."""


def run_tasks(tasks: Sequence[Callable[[], Any]], n_jobs: int | None, progress: Progress, stage: str) -> list[Any]:
    """`n_jobs=None` leaves the choice to `joblib.parallel_config`."""
    count_threads(n_jobs)
    done: list[Any] = []
    # Left to itself, joblib drops the configured number of jobs when it follows a preference for threads.
    with Parallel(n_jobs or get_active_backend()[1], prefer="threads") as parallel:
        # Not every backend can yield results as they come, so progress is counted between rounds.
        workers = effective_n_jobs(parallel.n_jobs)
        for round_ in pieces(tasks, 4 * workers if workers > 1 else 1):
            done += parallel(delayed(task)() for task in round_)
            progress(stage, len(done), len(tasks))
    return done


def _measure_piece(measure: Measure, part: Dataset, indices: Sequence[int], rate: int) -> AnyArray | list[TchmmError]:
    clips, failures = [], []
    for index, clip in zip(indices, part.items, strict=True):
        try:
            clips.append(read_clip(clip, part.sample_rate, index).at(rate))
        except TchmmError as error:
            failures.append(error)
    return failures or measure(clips, indices)


def sweep(measure: Measure, test: Dataset, rate: int, n_jobs: int | None, progress: Progress) -> AnyArray:
    """Each clip is read once, whatever `measure` then does with it. All unreadable ones are named together."""
    parts = pieces(range(len(test.items)), PIECE_CLIPS)
    tasks = [partial(_measure_piece, measure, test.subset(part), part, rate) for part in parts]
    done = run_tasks(tasks, n_jobs, progress, "testing")
    raise_together([failure for outcome in done if isinstance(outcome, list) for failure in outcome])
    return np.concatenate(done, axis=-1)
