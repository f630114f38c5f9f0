"""The sum over all paths, and each state's share of it."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from tchmm import kernels, limits
from tchmm.arrays import Floats, Ints
from tchmm.errors import LimitError
from tchmm.trellis.obstacles import no_path
from tchmm.trellis.transitions import for_kernel

if TYPE_CHECKING:
    from numpy.typing import ArrayLike


class Likelihood(NamedTuple):
    score: float  # the logarithm of the sum over paths
    log_additions: int


@dataclass(frozen=True, eq=False)
class Posteriors:
    """score: the logarithm of the sum over paths. log_additions: those of both passes."""

    score: float
    log_additions: int
    _n_states: int = field(repr=False)
    _rows: Floats = field(repr=False)  # a frame each; with a layout, one block of a frame's states each
    _layout: tuple[Ints, Ints] | None = field(repr=False)  # where each frame's rows start, and each row's block

    def _whole_blocks(self) -> tuple[int, int]:
        assert self._layout
        return len(self._layout[0]) - 1, self._n_states + -self._n_states % self._rows.shape[1]

    @cached_property
    def posteriors(self) -> Floats:
        """(T, N): each state's probability at each frame."""
        if self._layout is None:
            return self._rows[:, : self._n_states]
        (starts, blocks), (n_frames, width) = self._layout, self._whole_blocks()
        if n_frames * self._n_states > limits.ARRAY_VALUES:
            raise LimitError(
                f"{n_frames:,} × {self._n_states:,} posteriors are past the limit of {limits.ARRAY_VALUES:,} values; "
                "take .sparse instead"
            )
        dense = np.zeros((n_frames, width))
        by_block = dense.reshape(n_frames, -1, self._rows.shape[1])
        by_block[np.repeat(np.arange(n_frames), np.diff(starts)), blocks] = self._rows
        return dense[:, : self._n_states]

    @cached_property
    def sparse(self) -> Any:
        """The same as a `scipy.sparse.csr_array`, which holds only live cells."""
        from scipy import sparse

        if self._layout is None:
            return sparse.csr_array(self.posteriors)
        matrix = sparse.bsr_array((self._rows[:, None], *self._layout[::-1]), shape=self._whole_blocks()).tocsr()
        matrix.eliminate_zeros()
        return sparse.csr_array((matrix.data, matrix.indices, matrix.indptr), (matrix.shape[0], self._n_states))


def _sum_paths(both_ways: bool, log_emissions: ArrayLike, log_transitions: Any, *model: Any) -> Any:
    arguments = log_emissions, for_kernel(log_transitions), *model
    found = kernels.sums.sum_paths(*arguments, both_ways=both_ways)
    if found[0] == -np.inf:
        raise no_path(*arguments)
    return found


def forward(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike | Any,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
    *,
    columns: ArrayLike | None = None,
    beam: float | None = None,
) -> Likelihood:
    """Sum over the paths among which `viterbi` chooses; it describes the arguments.

    >>> round(forward(np.zeros((3, 2)), [[0, 0], [-np.inf, 0]]).score, 4)  # two paths
    0.6931
    """
    return Likelihood(*_sum_paths(False, log_emissions, log_transitions, slots, log_start, log_end, columns, beam)[:2])


def posteriors(
    log_emissions: ArrayLike,
    log_transitions: ArrayLike | Any,
    slots: ArrayLike | None = None,
    log_start: ArrayLike | None = None,
    log_end: ArrayLike | None = None,
    *,
    columns: ArrayLike | None = None,
    beam: float | None = None,
) -> Posteriors:
    """`forward`, and a backward pass over the same cells that gives each state's probability at each frame.

    >>> posteriors(np.zeros((3, 2)), [[0, 0], [-np.inf, 0]]).posteriors.round(4).tolist()
    [[1.0, 0.0], [0.5, 0.5], [0.0, 1.0]]
    """
    return Posteriors(*_sum_paths(True, log_emissions, log_transitions, slots, log_start, log_end, columns, beam))
