"""SciPy's sparse arrays, as the kernels take them."""

from typing import Any

import numpy as np

from tchmm import kernels
from tchmm.arrays import AnyArray
from tchmm.errors import InputError


def _stored(matrix: Any) -> tuple[AnyArray, AnyArray, AnyArray]:
    """Rows, columns and values. SciPy's own conversions trust the indices, and drop the zeros of a diagonal."""
    if matrix.format == "dia":
        columns, rows = np.arange(matrix.data.shape[1]), np.arange(matrix.data.shape[1]) - matrix.offsets[:, None]
        inside = (rows >= 0) & (rows < matrix.shape[0]) & (columns < matrix.shape[1])
        return rows[inside], np.broadcast_to(columns, rows.shape)[inside], matrix.data[inside]
    if matrix.format in ("csr", "csc", "bsr"):
        height, width = matrix.blocksize if matrix.format == "bsr" else (1, 1)
        counts = np.diff(matrix.indptr)
        if matrix.indptr[0] or counts.min() < 0 or not counts.sum() == len(matrix.indices) == len(matrix.data):
            raise InputError("the index pointers of log_transitions do not fit its entries; build it again")
        major = np.repeat(np.arange(len(counts)), counts)[:, None, None] * height + np.arange(height)[:, None]
        minor = matrix.indices.astype(np.int64)[:, None, None] * width + np.arange(width)
        major, minor = (index.ravel() for index in np.broadcast_arrays(major, minor))
        return (minor, major, matrix.data) if matrix.format == "csc" else (major, minor, matrix.data.ravel())
    entries = matrix.tocoo()
    return entries.row, entries.col, entries.data


def from_sparse(matrix: Any) -> "kernels.arrays.SparseArcs":
    """Each stored entry is a transition, also a stored 0; one of -inf is none."""
    from scipy import sparse

    if len(matrix.shape) != 2 or not matrix.shape[0] == matrix.shape[1] > 0:
        raise InputError(f"log_transitions has shape {matrix.shape}; it needs (states, states)")
    n_states = matrix.shape[0]
    kernels.arrays.check_graph_size(n_states, matrix.nnz)
    sources, targets, values = _stored(matrix)
    weights = kernels.arrays.real_numbers(values, "log_transitions")
    if not sources.shape == targets.shape == weights.shape or any(
        not 0 <= index.min(initial=0) <= index.max(initial=0) < n_states for index in (sources, targets)
    ):
        raise InputError(f"log_transitions has an index that lies outside its {n_states} states, or has no value")
    by_target = sparse.csc_array((weights, (sources, targets)), shape=matrix.shape)
    if by_target.nnz < len(weights):
        pairs, counts = np.unique([sources, targets], axis=1, return_counts=True)
        source, target = pairs[:, counts.argmax()]
        raise InputError(
            f"log_transitions holds {source} → {target} more than once; keep one, as adding logarithms would multiply"
        )
    starts, kept = by_target.indptr, by_target.data != -np.inf
    if kept.all():
        return kernels.arrays.SparseArcs(starts, by_target.indices, by_target.data)
    return kernels.arrays.SparseArcs(np.append(0, kept.cumsum())[starts], by_target.indices[kept], by_target.data[kept])


def for_kernel(log_transitions: Any) -> Any:
    return from_sparse(log_transitions) if hasattr(log_transitions, "tocoo") else log_transitions
