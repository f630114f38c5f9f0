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
        counts = np.diff(matrix.indptr)
        if matrix.indptr[0] or counts.min() < 0 or not matrix.indptr[-1] == len(matrix.indices) == len(matrix.data):
            raise InputError("the index pointers of log_transitions do not fit its entries; build it again")
        major = np.repeat(np.arange(len(counts), dtype=matrix.indices.dtype), counts)
        if matrix.format == "csr":
            return major, matrix.indices, matrix.data
        if matrix.format == "csc":
            return matrix.indices, major, matrix.data
        block, row, column = np.indices(matrix.data.shape).reshape(3, -1)
        height, width = np.array(matrix.blocksize, np.int64)[:, None]
        return major[block] * height + row, matrix.indices[block] * width + column, matrix.data.ravel()
    entries = matrix.tocoo()
    return entries.row, entries.col, entries.data


def for_kernel(log_transitions: Any) -> Any:
    """Each stored entry of a sparse array is a transition, also a stored 0. Anything else passes as it is."""
    if not hasattr(log_transitions, "tocoo"):
        return log_transitions
    shape = log_transitions.shape
    if len(shape) != 2 or not shape[0] == shape[1] > 0:
        raise InputError(f"log_transitions has shape {shape}; it needs (states, states)")
    kernels.arrays.check_graph_size(shape[0], log_transitions.nnz)
    return kernels.arrays.sort_arcs(shape[0], *_stored(log_transitions))
