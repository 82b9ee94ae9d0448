# Counts two dense matrices of 0/1 indicators.

cdef enum:
    TILE = 4096  # bytes of each matrix handled at a time; at least one row
    ROWS_OF_A_LARGE_SLICE = 16  # on average; they repay a set of counters for each slice

cdef struct Matrix:
    ArrayView row  # the first
    Py_ssize_t row_stride


cdef bint read_indicators(
    const ArrayView *line, Py_ssize_t n, uint8_t *out, Py_ssize_t out_stride
) noexcept nogil:
    cdef int64_t spare[BLOCK]
    cdef const int64_t *values
    cdef Py_ssize_t i, block, start = 0
    cdef uint64_t seen = 0
    while start < n:
        block = min(BLOCK, n - start)
        values = read_integers(line, start, NULL, block, spare)
        if values == NULL:
            return False
        for i in range(block):
            seen |= values[i]
            out[(start + i) * out_stride] = <uint8_t>values[i]
        start += block
    return seen <= 1


cdef const uint8_t *read_tile(
    const Matrix *matrix, Py_ssize_t start, Py_ssize_t rows, bint convert, uint8_t *out
) noexcept nogil:
    """Rows as adjacent bytes. NULL if a value is not 0 or 1; bytes left in place go unchecked."""
    cdef ArrayView line = matrix.row
    cdef Py_ssize_t row, column, columns = line.length
    line.data += start * matrix.row_stride
    if matrix.row_stride == columns * line.stride:
        if line.stride == line.width == 1 and not convert:
            return <const uint8_t *>line.data
        return out if read_indicators(&line, rows * columns, out, 1) else NULL
    if rows > columns or (rows >= 8 and matrix.row_stride == line.width):
        line.stride = matrix.row_stride  # down each column
        for column in range(columns):
            if not read_indicators(&line, rows, out + column, columns):
                return NULL
            line.data += matrix.row.stride
        return out
    for row in range(rows):
        if not read_indicators(&line, columns, out + row * columns, 1):
            return NULL
        line.data += matrix.row_stride
    return out


cdef const uint8_t *gather_tile(
    const Matrix *matrix, RowSet rows, Py_ssize_t start, Py_ssize_t n, bint convert, uint8_t *out
) noexcept nogil:
    """As `read_tile`, for `n` rows of a set."""
    cdef Py_ssize_t i, k = matrix.row.length
    cdef const uint8_t *line
    cdef uintptr_t ahead
    if rows.order == NULL:
        return read_tile(matrix, start, n, convert, out)
    for i in range(n):
        ahead = <uintptr_t>matrix.row.data + rows.order[start + i + LOOKAHEAD] * matrix.row_stride
        fm_prefetch(ahead)
        fm_prefetch(ahead + (k - 1) * matrix.row.stride)
        line = read_tile(matrix, rows.order[start + i], 1, convert, out + i * k)
        if line == NULL:
            return NULL
        memmove(out + i * k, line, k)
    return out


cdef void empty_planes(
    uint64_t *occurrences, Py_ssize_t k, uint8_t *planes, Py_ssize_t rows
) noexcept nogil:
    """Moves the byte counters of a tile of `rows` rows into the columns' counts."""
    cdef Py_ssize_t row, column, at, n = rows * k
    for row in range(rows if occurrences != NULL else 0):
        for column in range(k):
            at = row * k + column
            occurrences[TP * k + column] += planes[2 * n + at]
            occurrences[FN * k + column] += planes[at] - planes[2 * n + at]
            occurrences[FP * k + column] += planes[n + at] - planes[2 * n + at]
    memset(planes, 0, 3 * n)


cdef void add_dense_row(
    const IndicatorJob *job, Py_ssize_t row, const uint8_t *truth, const uint8_t *pred, Amount *sums
) noexcept nogil:
    cdef uint64_t ones[3]
    cdef Py_ssize_t column, outcome, k = job.columns
    if job.by_row != NULL:
        loops.sum_indicators(truth, pred, k, ones)
        record_row(job, row, ones[0], ones[1], ones[2])
    for column in range(k if job.weights != NULL else 0):
        outcome = (2 * truth[column] + pred[column]) & 3
        add_amount(&sums[outcome * k + column], job.weights[row], job.real)


cdef Status add_tiles(
    const IndicatorJob *job, const Matrix *sides, RowSet rows, bint convert, Amount *sums,
    uint64_t *occurrences,
) noexcept nogil:
    cdef Py_ssize_t k = job.columns, tile_rows = min(max(TILE // k, 1), rows.count)
    cdef Py_ssize_t i, n = tile_rows, start = 0, tiles = 0, size = tile_rows * k
    cdef const uint8_t *t
    cdef const uint8_t *p
    cdef uint8_t *planes = <uint8_t *>calloc(5, size)
    if planes == NULL:
        return NO_MEMORY
    while start < rows.count:
        if tiles == 255 or rows.count - start < tile_rows:
            empty_planes(occurrences, k, planes, n)
            n, tiles = min(tile_rows, rows.count - start), 0
        t = gather_tile(&sides[0], rows, start, n, convert, planes + 3 * size)
        p = gather_tile(&sides[1], rows, start, n, convert, planes + 4 * size)
        if t == NULL or p == NULL or not loops.add_indicators(t, p, n * k, planes):
            break
        for i in range(n if job.by_row != NULL or job.weights != NULL else 0):
            add_dense_row(job, row_at(rows, start + i), t + i * k, p + i * k, sums)
        start += n
        tiles += 1
    empty_planes(occurrences, k, planes, n)
    free(planes)
    return OK if start == rows.count else UNREADABLE


cdef Status count_dense_rows(
    const IndicatorJob *job, const Matrix *sides, RowSet rows, Amount *sums, uint64_t *occurrences
) noexcept nogil:
    """Fills `sums` with the weights of each outcome and column, and `occurrences` with their rows.

    Without weights the two are one array. With them, `occurrences` may be NULL.
    """
    cdef Status status = OK
    cdef int convert
    # A true bool is nearly always the byte 1, but need not be.
    for convert in range(2 if rows.count and job.columns else 0):
        memset(sums, 0, 4 * job.columns * sizeof(Amount))
        if occurrences != NULL:
            memset(occurrences, 0, 4 * job.columns * sizeof(uint64_t))
        status = add_tiles(job, sides, rows, convert, sums, occurrences)
        if status != UNREADABLE:
            break
    return status


cdef tuple open_dense(IndicatorJob *job, Matrix *sides, truth, pred, weights, by_row):
    """Returns what must be kept alive while the job runs."""
    cdef PinnedBuffer t = open_view(&sides[0].row, truth, 2), p = open_view(&sides[1].row, pred, 2)
    if t.buffer.shape[0] != p.buffer.shape[0] or t.buffer.shape[1] != p.buffer.shape[1]:
        raise ValueError("the matrices differ in shape")
    sides[0].row_stride, sides[1].row_stride = t.buffer.strides[0], p.buffer.strides[0]
    return t, p, open_job(job, t.buffer.shape[0], t.buffer.shape[1], weights, by_row)


def count_dense(truth, pred, weights, by_row):
    """Counts two matrices of one shape. True negatives are counted only where there are weights."""
    cdef Matrix sides[2]
    cdef IndicatorJob job
    cdef Status status
    pinned = open_dense(&job, sides, truth, pred, weights, by_row)
    counts = zero_counts(&job)
    cdef Amount *sums = <Amount *>address(counts)
    cdef uint64_t *occurrences = <uint64_t *>sums if job.weights == NULL else NULL
    with nogil:
        status = count_dense_rows(&job, sides, RowSet(NULL, job.rows), sums, occurrences)
    check(status)
    return counts


cdef Status add_rows_to_slices(
    const IndicatorJob *job, const Matrix *sides, const int64_t *slices, uint64_t n_slices,
    bint convert, uint64_t *occurrences,
) noexcept nogil:
    """Reads the rows as they lie, which is much faster than fetching each slice's in turn."""
    cdef Py_ssize_t i, n, start = 0, k = job.columns, tile_rows = max(TILE // k, 1)
    cdef uint64_t number
    cdef const uint8_t *t
    cdef const uint8_t *p
    cdef uint8_t *planes
    cdef Py_ssize_t size = 3 * k + 1  # a slice's three planes, and how many rows they hold
    cdef uint8_t *counters = <uint8_t *>calloc(n_slices * size + 2 * tile_rows * k, 1)
    if counters == NULL:
        return NO_MEMORY
    cdef uint8_t *tiles = counters + n_slices * size
    cdef bint valid = True
    while valid and start < job.rows:
        n = min(tile_rows, job.rows - start)
        t = read_tile(&sides[0], start, n, convert, tiles)
        p = read_tile(&sides[1], start, n, convert, tiles + n * k)
        valid = t != NULL and p != NULL
        for i in range(n if valid else 0):
            number = slices[start + i]
            if number >= n_slices:
                valid = False
                break
            planes = counters + number * size
            valid &= loops.add_indicators(t + i * k, p + i * k, k, planes)
            add_dense_row(job, start + i, t + i * k, p + i * k, NULL)
            planes[3 * k] += 1
            if planes[3 * k] == 255:
                empty_planes(occurrences + number * 4 * k, k, planes, 1)
                planes[3 * k] = 0
        start += n
    for number in range(n_slices):
        empty_planes(occurrences + number * 4 * k, k, counters + number * size, 1)
    free(counters)
    return OK if valid else UNREADABLE


cdef tuple count_large_slices(
    const IndicatorJob *job, const Matrix *sides, slices, Py_ssize_t n_slices
):
    """`count_dense_slices` for rows without weights."""
    check_slices(slices, n_slices, job.rows, job.columns)
    cdef const int64_t[::1] numbers = np.array(slices, np.int64)
    cdef uint64_t *occurrences
    cdef Status status = OK
    cdef int convert
    for convert in range(2):
        counts = np.zeros((n_slices, 4, job.columns), np.int64)
        occurrences = <uint64_t *>address(counts)
        with nogil:
            status = add_rows_to_slices(job, sides, &numbers[0], n_slices, convert, occurrences)
        if status != UNREADABLE:
            break
    check(status)
    counts = counts.swapaxes(1, 2)
    found = counts != 0
    return *[places.astype(np.int32) for places in found.nonzero()], counts[found]


def count_dense_slices(truth, pred, weights, by_row, slices, Py_ssize_t n_slices):
    """Lists each slice's outcomes, and with float weights the listed columns' true negatives."""
    cdef Matrix sides[2]
    cdef IndicatorJob job
    cdef Status status = OK
    pinned = open_dense(&job, sides, truth, pred, weights, by_row)
    if weights is None and job.columns and 0 < n_slices <= job.rows // ROWS_OF_A_LARGE_SLICE:
        return count_large_slices(&job, sides, slices, n_slices)
    cdef SliceListing listing = SliceListing(slices, n_slices, job.rows, job.columns, job.real)
    counts, row_counts = zero_counts(&job), np.zeros((4, job.columns), np.uint64)
    cdef Amount *sums = <Amount *>address(counts)
    cdef uint64_t *occurrences = <uint64_t *>address(counts if job.weights == NULL else row_counts)
    cdef Py_ssize_t column, outcome, before, k = job.columns
    with nogil:
        while status == OK and listing.next_slice():
            status = count_dense_rows(&job, sides, listing.rows, sums, occurrences)
            listing.reserve(4 * k)
            for column in range(k):
                before = listing.count
                for outcome in range(<int>FP, <int>TP + 1):
                    if occurrences[outcome * k + column]:
                        listing.append(column, outcome, sums[outcome * k + column])
                if job.real and listing.count > before:
                    listing.append(column, TN, sums[TN * k + column])
    check(status)
    return listing.arrays()
