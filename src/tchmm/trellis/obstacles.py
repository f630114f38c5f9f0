"""Why a trellis has no path."""

from typing import Any

import numpy as np

from tchmm import kernels
from tchmm.arrays import Bools
from tchmm.errors import NoPathError

MOST_CELLS = 300_000_000  # of a trellis without its slots or beam, that an explanation may compute


def _cause(log_emissions: Any, transitions: Any, slots: Any, start: Any, end: Any, columns: Any, beam: Any) -> str:
    """Lift one kind of obstacle at a time, until a path appears."""
    possible = np.asarray(log_emissions) > -np.inf
    n_frames, n_states = len(possible), possible.shape[1] if columns is None else len(columns)

    def has_path(open_cells: Bools, entry: Any) -> bool:
        flat = np.where(open_cells, np.float32(0), np.float32(-np.inf))[None]
        scores = kernels.batches.best_paths(flat, transitions, entry, start, end, columns, None, None, False)[0]
        return bool(scores[0] > -np.inf)

    if not possible.any(axis=1).all():
        return f"log_emissions is -inf for every state at frame {possible.any(axis=1).argmin()}"
    if n_frames * n_states > MOST_CELLS and (slots is not None or beam is not None):
        narrowing = " and ".join(["the slots"] * (slots is not None) + ["the beam"] * (beam is not None))
        return f"none is left by {narrowing}; widen the search, and check that the frames are enough for the graph"
    if has_path(possible, slots):
        if beam is not None:
            return f"a beam of {beam:g} drops every path that could finish; widen it"
        return "the scores are so low that their sum overflows"
    if slots is not None and has_path(possible, None):
        first, last = np.asarray(slots).T
        for state in np.flatnonzero(np.maximum(first, 1) > np.minimum(last, n_frames - 1)):
            if state:
                return f"the slots rule out every path: state {state}'s slot holds none of frames 1 to {n_frames - 1}"
        return "the slots rule out every path; widen them, or put them in the order of the states"
    if has_path(np.ones_like(possible), None):
        return "every path meets a score of -inf in log_emissions"
    if n_frames < n_states:
        return f"{n_frames} frames are too few to pass from a start to an end through {n_states} states"
    return f"log_transitions leads from no start state to an end state in {n_frames} frames"


def no_path(*arguments: Any) -> NoPathError:
    """The error for a search that found nothing; the arguments are those that its kernel got."""
    return NoPathError(f"no complete path: {_cause(*arguments)}")
