# Working memory of one kernel call. Each call owns its own, so one model serves many threads.
from cpython.exc cimport PyErr_CheckSignals
from libc.stdlib cimport free, malloc
from libc.string cimport memset


cdef extern from *:
    """
    #ifdef TCHMM_SEPARATE_BLOCKS /* for AddressSanitizer: each array ends where its block does */
    #define SEPARATE_BLOCKS 1
    #else
    #define SEPARATE_BLOCKS 0
    #endif
    """
    bint SEPARATE_BLOCKS


cdef struct Scratch:
    void* newest_block  # each block starts with a pointer to the one before
    char* unused
    Py_ssize_t n_unused
    Py_ssize_t work  # operations since the last look for Ctrl-C


cdef inline Scratch new_scratch() noexcept nogil:
    return Scratch(NULL, NULL, 0, 0)


cdef inline void* take(Scratch* scratch, Py_ssize_t n_bytes) except NULL nogil:
    """Uninitialised memory on a cache line's boundary, valid until `release`."""
    cdef Py_ssize_t size
    cdef void** block
    cdef size_t alignment = 8 if SEPARATE_BLOCKS else 64
    n_bytes = (max(n_bytes, 1) + alignment - 1) & ~(alignment - 1)
    if n_bytes > scratch.n_unused:
        size = n_bytes if SEPARATE_BLOCKS else max(n_bytes, 16384)
        block = <void**>malloc(size + alignment)
        if block == NULL:
            with gil:
                raise MemoryError(f"cannot allocate {size} bytes")
        block[0] = scratch.newest_block
        scratch.newest_block = block
        scratch.unused = <char*>((<size_t>block + alignment) & ~(alignment - 1))
        scratch.n_unused = size
    scratch.unused += n_bytes
    scratch.n_unused -= n_bytes
    return scratch.unused - n_bytes


cdef inline float* take_zeros(Scratch* scratch, Py_ssize_t n_floats) except NULL nogil:
    return <float*>memset(take(scratch, n_floats * sizeof(float)), 0, n_floats * sizeof(float))


cdef inline void release(Scratch* scratch) noexcept nogil:
    cdef void* block
    while scratch.newest_block != NULL:
        block = scratch.newest_block
        scratch.newest_block = (<void**>block)[0]
        free(block)
    scratch.n_unused = 0


cdef inline int note_work(Scratch* scratch, Py_ssize_t operations) except -1 nogil:
    """Let Ctrl-C through every few hundredths of a second of work."""
    scratch.work += operations
    if scratch.work > 1 << 25:
        scratch.work = 0
        with gil:
            PyErr_CheckSignals()
    return 0


cdef inline int check_limit(double size, const char* name, const char* what, const char* unit,
                            const char* remedy) except -1 with gil:
    from tchmm import errors, limits
    limit = getattr(limits, name.decode())
    if size > limit:
        raise errors.LimitError(f"{what.decode()} would take {size:,.0f} {unit.decode()}, but the limit is {limit:,}; "
                                f"{remedy.decode()}")
    return 0


cdef inline int check_memory(double n_bytes, const char* what, const char* remedy) except -1 nogil:
    """A small call has no time to take the GIL."""
    return check_limit(n_bytes, "TRELLIS_BYTES", what, "bytes", remedy) if n_bytes > 1 << 20 else 0
