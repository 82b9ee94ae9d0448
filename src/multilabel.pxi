# What the counting of dense and of sparse 0/1 indicator matrices has in common.
#
# Whole matrices give an array of shape (4, columns) in the order of `Outcome`. Sliced ones give a
# list of the outcomes that occur, and most are counted a slice at a time by the same loops. Where
# `by_row` is given, of shape (rows, 3), it is filled with each row's true positives, false
# positives and false negatives. Weights are float64, or int64 that the caller knows cannot wrap.

cdef enum Outcome:
    TN, FP, FN, TP  # twice the truth plus the prediction

cdef enum:
    LOOKAHEAD = 16  # the rows of a slice lie scattered, so they are fetched this far ahead

cdef struct IndicatorJob:
    Py_ssize_t rows
    Py_ssize_t columns
    int32_t *by_row
    const Amount *weights
    bint real

cdef struct RowSet:
    const int64_t *order  # NULL for all rows in turn; otherwise readable LOOKAHEAD past its end
    Py_ssize_t count


cdef inline Py_ssize_t row_at(RowSet rows, Py_ssize_t i) noexcept nogil:
    return i if rows.order == NULL else rows.order[i]


cdef tuple open_job(IndicatorJob *job, Py_ssize_t rows, Py_ssize_t columns, weights, by_row):
    """Returns what must be kept alive while the job runs."""
    cdef PinnedBuffer pinned_weights = None, pinned_rows = None
    job[0] = IndicatorJob(rows, columns, NULL, NULL, False)
    if weights is not None:
        job.real = weights.dtype.kind == "f"
        weights = np.require(weights, np.float64 if job.real else np.int64, "CA")
        pinned_weights = pin(weights, PyBUF_C_CONTIGUOUS)
        if pinned_weights.buffer.len != rows * 8:
            raise ValueError("there must be one weight a row")
        job.weights = <const Amount *>pinned_weights.buffer.buf
    if by_row is not None:
        pinned_rows = pin(by_row, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
        if by_row.dtype != np.int32 or pinned_rows.buffer.len != rows * 12:
            raise ValueError("by_row must hold three int32 a row")
        job.by_row = <int32_t *>pinned_rows.buffer.buf
        if columns == 0:  # no loop will visit the rows
            by_row.fill(0)
    return pinned_weights, pinned_rows


cdef zero_counts(const IndicatorJob *job):
    return np.zeros((4, job.columns), np.float64 if job.real else np.int64)


cdef inline void record_row(
    const IndicatorJob *job, Py_ssize_t row, uint64_t true, uint64_t predicted, uint64_t hits
) noexcept nogil:
    job.by_row[3 * row] = <int32_t>hits
    job.by_row[3 * row + 1] = <int32_t>(predicted - hits)
    job.by_row[3 * row + 2] = <int32_t>(true - hits)


cdef check_slices(slices, Py_ssize_t n_slices, Py_ssize_t rows, Py_ssize_t columns):
    if not 0 <= n_slices <= INT32_MAX or columns > INT32_MAX:
        raise ValueError("the numbers of slices and of columns must be from 0 to 2**31 - 1")
    if slices.shape != (rows,) or slices.dtype.kind not in "biu":
        raise ValueError("there must be one integer slice a row")


cdef Status sort_by_slice(
    const int64_t *slices, Py_ssize_t rows, uint64_t n_slices, int64_t *ends, int64_t *order
) noexcept nogil:
    """A counting sort, which keeps the order within a slice. `ends` has n_slices + 1 zeros."""
    cdef Py_ssize_t i
    for i in range(rows):
        if <uint64_t>slices[i] >= n_slices:
            return UNREADABLE
        ends[slices[i] + 1] += 1
    for i in range(<Py_ssize_t>n_slices):
        ends[i + 1] += ends[i]
    for i in range(rows):
        order[ends[slices[i]]] = i
        ends[slices[i]] += 1
    return OK


@cython.final
@cython.internal
cdef class SliceListing:
    """Hands out the rows of one slice after another, and collects the outcomes found in each."""
    cdef int64_t[::1] order, ends
    cdef Py_ssize_t current, count, capacity
    cdef RowSet rows
    cdef tuple lists  # slice, column, outcome, amount
    cdef int32_t *places[3]
    cdef Amount *amounts

    def __cinit__(
        self, slices, Py_ssize_t n_slices, Py_ssize_t rows, Py_ssize_t columns, bint real
    ):
        cdef Status status
        check_slices(slices, n_slices, rows, columns)
        copy = np.array(slices, np.int64)  # it is read twice, and must not change in between
        cdef const int64_t *copied = <const int64_t *>address(copy)
        self.order = np.zeros(rows + LOOKAHEAD, np.int64)
        self.ends = np.zeros(n_slices + 1, np.int64)
        with nogil:
            status = sort_by_slice(copied, rows, n_slices, &self.ends[0], &self.order[0])
        check(status)
        self.current = -1
        dtypes = np.int32, np.int32, np.int32, np.float64 if real else np.int64
        self.lists = tuple([np.empty(0, dtype) for dtype in dtypes])

    cdef bint next_slice(self) noexcept nogil:
        """Moves `rows` to the next slice that has any. False after the last."""
        cdef int64_t start = self.ends[self.current] if self.current >= 0 else 0
        while self.current + 2 < self.ends.shape[0]:
            self.current += 1
            if self.ends[self.current] > start:
                self.rows = RowSet(&self.order[start], self.ends[self.current] - start)
                return True
        return False

    cdef inline int reserve(self, Py_ssize_t more) except -1 nogil:
        if self.count + more > self.capacity:
            with gil:
                self.resize(self.count + self.count // 2 + more + BLOCK)
        return 0

    cdef resize(self, Py_ssize_t capacity):
        cdef int i
        for array in self.lists:
            array.resize(capacity, refcheck=False)
        for i in range(3):
            self.places[i] = <int32_t *>address(self.lists[i])
        self.amounts, self.capacity = <Amount *>address(self.lists[3]), capacity

    cdef inline void append(
        self, Py_ssize_t column, Py_ssize_t outcome, Amount amount
    ) noexcept nogil:
        self.places[0][self.count] = <int32_t>self.current
        self.places[1][self.count] = <int32_t>column
        self.places[2][self.count] = <int32_t>outcome
        self.amounts[self.count] = amount
        self.count += 1

    cdef tuple arrays(self):
        self.resize(self.count)
        return self.lists
