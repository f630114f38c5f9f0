from libc.stdint cimport int64_t

from tchmm._kernels.graph cimport Arcs, Graph
from tchmm._kernels.scores cimport Scorer
from tchmm._kernels.scratch cimport Scratch


cdef bint suits_scaling(const Arcs* arcs) noexcept nogil
cdef double sum_by_scaling(const Arcs* arcs, const Graph* graph, Scorer* scorer, Py_ssize_t n_frames,
                           double* posteriors, int64_t* n_products, Scratch* scratch) except? -1 nogil
