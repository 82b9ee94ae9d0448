# A histogram that lasts from one small batch to the next.

cdef enum:
    SMALL_BATCH = 16 * BLOCK  # a larger one repays a counter of its own, with shortcuts and threads
    ROWS_AHEAD = 4  # a histogram is planned for this many times the rows that it holds

cdef frozenset INT64_HOLDS = frozenset(dtype for dtype in KINDS if np.can_cast(dtype, np.int64))


@cython.final
cdef class RunningCounter:
    """The cells of batches of plain integers, or of booleans. The caller holds a lock around it."""
    cdef Histogram histogram
    cdef readonly uint64_t rows
    cdef readonly bint boolean

    def __cinit__(self):
        self.histogram.plan.cells = True

    def __dealloc__(self):
        free_histogram(&self.histogram)

    def add(self, truth, pred):
        """Counts the whole batch and returns True, or counts none of it."""
        cdef ArrayView sides[2]
        if not (is_flat_integers(truth) and is_flat_integers(pred)):
            return False
        pinned = open_view(&sides[0], truth), open_view(&sides[1], pred)
        cdef size_t n = sides[0].length
        cdef bint boolean = sides[0].kind == sides[1].kind == FM_BOOL
        if sides[0].length != sides[1].length or not 0 < n <= SMALL_BATCH:
            return False
        if self.rows and boolean != self.boolean:
            return False
        cdef Workspace *work = <Workspace *>malloc(sizeof(Workspace) + 2 * n * sizeof(int64_t))
        if work == NULL:
            check(NO_MEMORY)
        cdef int64_t *labels = <int64_t *>(work + 1)
        cdef Status status = (
            copy_integers(&sides[0], labels)
            or copy_integers(&sides[1], labels + n)
            or self.make_room(labels, n)
            or self.add_rows(labels, n, work)
        )
        free(work)
        del pinned
        check(status)
        self.rows += n
        self.boolean = boolean
        return True

    cdef Status make_room(self, const int64_t *labels, size_t n) noexcept nogil:
        """Allocates before anything is counted, so that no block fails after another was added."""
        cdef Histogram *histogram = &self.histogram
        cdef uint64_t planned = histogram.plan.rows
        cdef bint fits = self.rows + n <= planned
        cdef Status status
        cdef size_t i
        if not fits:
            histogram.plan.rows = ROWS_AHEAD * max(self.rows + n, <uint64_t>BLOCK)
        elif n <= BLOCK:
            return OK
        else:
            for i in range(2 * n):
                fits &= covers(&histogram.labels, labels[i])
        if not fits:
            status = rebuild(histogram, Values(NULL, 0), Values(labels, 2 * n), False)
            if status:
                histogram.plan.rows = planned
                return status
        if histogram.labels.hashed and reserve(&histogram.labels.values, 2 * n):
            return NO_MEMORY
        return reserve_cells(histogram, n) if histogram.layout == SPARSE else OK

    cdef Status add_rows(self, const int64_t *labels, size_t n, Workspace *work) noexcept nogil:
        cdef size_t start = 0
        cdef Status status = OK
        cdef Block block
        memset(&block, 0, sizeof(Block))
        memset(work.ahead, 0, sizeof(work.ahead))
        memset(work.step, 0, sizeof(work.step))
        while start < n and status == OK:
            block.truth, block.pred = labels + start, labels + n + start
            block.n = min(<size_t>BLOCK, n - start)
            status = add_block(&self.histogram, block, work)
            start += BLOCK
        return status

    def result(self):
        """The labels, in no set order; then each cell's two positions in them, and its amount."""
        return export(&self.histogram, map)


cdef inline bint is_flat_integers(values) except -1:
    return type(values) is NDARRAY and values.ndim == 1 and values.dtype in INT64_HOLDS


cdef Status copy_integers(const ArrayView *view, int64_t *out) noexcept nogil:
    cdef const int64_t *values
    cdef Py_ssize_t n, start = 0
    while start < view.length:
        n = min(BLOCK, view.length - start)
        values = read_integers(view, start, NULL, n, out + start)
        if values == NULL:
            return UNREADABLE
        if values != out + start:
            memcpy(out + start, values, n * sizeof(int64_t))
        start += n
    return OK
