# Counts 0/1 indicator matrices, dense or CSR, by column and by row.
#
# Both kernels return an array of shape (4, columns) in the order of `Outcome`. Where `by_row` is
# given, of shape (rows, 3), they fill in each row's true positives, false positives and false
# negatives. Weights are float64 if `real`, and otherwise int64 that the caller knows cannot wrap.

cdef enum Outcome:
    TN, FP, FN, TP  # twice the truth plus the prediction

cdef enum:
    TILE = 4096  # bytes of each matrix handled at a time; at least one row

cdef struct Matrix:
    Source row  # the first
    Py_ssize_t row_stride

cdef struct Tally:
    Py_ssize_t columns
    Amount *by_column
    int32_t *by_row
    const Amount *weights
    bint real


cdef tuple open_tally(Tally *tally, Py_ssize_t rows, Py_ssize_t columns, weights, by_row):
    """The array of counts, and what must be kept alive beside it."""
    cdef Held held_weights = None, held_rows = None
    memset(tally, 0, sizeof(Tally))
    tally.columns = columns
    if weights is not None:
        tally.real = weights.dtype.kind == "f"
        weights = np.require(weights, np.float64 if tally.real else np.int64, "CA")
        held_weights = hold(weights, PyBUF_C_CONTIGUOUS)
        if held_weights.view.len != rows * 8:
            raise ValueError("there must be one weight a row")
        tally.weights = <const Amount *>held_weights.view.buf
    if by_row is not None:
        held_rows = hold(by_row, PyBUF_C_CONTIGUOUS | PyBUF_WRITABLE)
        if by_row.dtype != np.int32 or held_rows.view.len != rows * 12:
            raise ValueError("by_row must hold three int32 a row")
        tally.by_row = <int32_t *>held_rows.view.buf
    counts = np.zeros((4, columns), np.float64 if tally.real else np.int64)
    tally.by_column = <Amount *>address(counts)
    return counts, (held_weights, held_rows)


cdef bint read_indicators(
    const Source *line, Py_ssize_t n, uint8_t *out, Py_ssize_t out_stride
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
    cdef Source line = matrix.row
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


cdef void empty_planes(Tally *tally, uint8_t *planes, Py_ssize_t rows) noexcept nogil:
    """Moves the byte counters of a tile of `rows` rows into the columns' counts."""
    cdef Py_ssize_t row, column, at, k = tally.columns, n = rows * tally.columns
    for row in range(rows if tally.weights == NULL else 0):
        for column in range(k):
            at = row * k + column
            tally.by_column[TP * k + column].whole += planes[2 * n + at]
            tally.by_column[FN * k + column].whole += planes[at] - planes[2 * n + at]
            tally.by_column[FP * k + column].whole += planes[n + at] - planes[2 * n + at]
    memset(planes, 0, 3 * n)


cdef void add_dense_row(
    Tally *tally, Py_ssize_t row, const uint8_t *truth, const uint8_t *pred
) noexcept nogil:
    cdef uint64_t sums[3]
    cdef Py_ssize_t column, outcome, k = tally.columns
    if tally.by_row != NULL:
        loops.sum_indicators(truth, pred, k, sums)
        tally.by_row[3 * row] = <int32_t>sums[2]
        tally.by_row[3 * row + 1] = <int32_t>(sums[1] - sums[2])
        tally.by_row[3 * row + 2] = <int32_t>(sums[0] - sums[2])
    for column in range(k if tally.weights != NULL else 0):
        outcome = (2 * truth[column] + pred[column]) & 3
        add_amount(&tally.by_column[outcome * k + column], tally.weights[row], tally.real)


cdef Status add_dense(
    Tally *tally, const Matrix *truth, const Matrix *pred, Py_ssize_t rows, bint convert
) noexcept nogil:
    cdef Py_ssize_t k = tally.columns, tile_rows = min(max(TILE // k, 1), rows)
    cdef Py_ssize_t row, n = tile_rows, start = 0, tiles = 0, size = tile_rows * k
    cdef const uint8_t *t
    cdef const uint8_t *p
    cdef uint8_t *planes = <uint8_t *>calloc(5, size)
    if planes == NULL:
        return NO_MEMORY
    while start < rows:
        if tiles == 255 or rows - start < tile_rows:
            empty_planes(tally, planes, n)
            n, tiles = min(tile_rows, rows - start), 0
        t = read_tile(truth, start, n, convert, planes + 3 * size)
        p = read_tile(pred, start, n, convert, planes + 4 * size)
        if t == NULL or p == NULL or not loops.add_indicators(t, p, n * k, planes):
            break
        for row in range(n if tally.by_row != NULL or tally.weights != NULL else 0):
            add_dense_row(tally, start + row, t + row * k, p + row * k)
        start += n
        tiles += 1
    empty_planes(tally, planes, n)
    free(planes)
    return OK if start == rows else UNREADABLE


def count_dense(truth, pred, weights, by_row):
    """Counts two matrices of one shape. True negatives are counted only where there are weights."""
    cdef Matrix t, p
    cdef Tally tally
    cdef Held held_truth = open_source(&t.row, truth, 2), held_pred = open_source(&p.row, pred, 2)
    cdef Py_ssize_t rows = held_truth.view.shape[0]
    cdef Status status = OK
    cdef bint convert
    if rows != held_pred.view.shape[0] or t.row.length != p.row.length:
        raise ValueError("the matrices differ in shape")
    t.row_stride, p.row_stride = held_truth.view.strides[0], held_pred.view.strides[0]
    for convert in (False, True):  # a true bool is nearly always the byte 1, but need not be
        counts, held = open_tally(&tally, rows, t.row.length, weights, by_row)
        if rows and tally.columns:
            with nogil:
                status = add_dense(&tally, &t, &p, rows, convert)
        if status != UNREADABLE:
            break
    check(status)
    return counts


ctypedef fused index_t:
    int32_t
    int64_t


cdef inline bint bounds_of_row(
    const index_t[::1] starts, Py_ssize_t row, Py_ssize_t entries, int64_t *begin, int64_t *end
) noexcept nogil:
    begin[0], end[0] = starts[row], starts[row + 1]
    return 0 <= begin[0] <= end[0] <= entries


cdef struct ColumnState:
    # The last row that listed the column, on each side. These find the entries that the sides
    # share and those listed twice, in whatever order the entries come.
    uint32_t truth_row
    uint32_t pred_row
    Amount outcomes[3]  # false positives, false negatives, true positives


cdef inline Status add_sparse(
    const Tally *tally, const index_t[::1] t_starts, const index_t[::1] t_columns,
    const index_t[::1] p_starts, const index_t[::1] p_columns, ColumnState *states, bint real,
) noexcept nogil:
    cdef int64_t at, t_begin, t_end, p_begin, p_end
    cdef uint64_t column, k = tally.columns
    cdef const index_t *t_entries = &t_columns[0]
    cdef const index_t *p_entries = &p_columns[0]
    cdef int32_t hits, predicted, true
    cdef ColumnState *state
    cdef uint32_t stamp
    cdef bint hit
    cdef Py_ssize_t row
    cdef Amount weight
    weight.whole = 1
    for row in range(t_starts.shape[0] - 1):
        if not bounds_of_row(t_starts, row, t_columns.shape[0], &t_begin, &t_end):
            return UNREADABLE
        if not bounds_of_row(p_starts, row, p_columns.shape[0], &p_begin, &p_end):
            return UNREADABLE
        if tally.weights != NULL:
            weight = tally.weights[row]
        stamp, hits, predicted, true = <uint32_t>row + 1, 0, 0, 0
        for at in range(p_begin, p_end):
            column = p_entries[at]
            if column >= k:
                return UNREADABLE
            state = &states[column]
            if state.pred_row != stamp:
                state.pred_row = stamp
                predicted += 1
                if not real:
                    state.outcomes[0].whole += weight.whole  # hits are taken off at the end
        for at in range(t_begin, t_end):
            column = t_entries[at]
            if column >= k:
                return UNREADABLE
            state = &states[column]
            if state.truth_row != stamp:
                state.truth_row = stamp
                hit = state.pred_row == stamp
                add_amount(&state.outcomes[1 + hit], weight, real)
                hits += hit
                true += 1
        # Floats cannot be taken off exactly, so they need a second look at the predictions.
        for at in range(p_begin, p_end if real else p_begin):
            column = p_entries[at]
            if column >= k:
                return UNREADABLE
            state = &states[column]
            state.outcomes[0].real += weight.real * (state.truth_row != stamp)
            state.truth_row = stamp
        if tally.by_row != NULL:
            tally.by_row[3 * row] = hits
            tally.by_row[3 * row + 1] = predicted - hits
            tally.by_row[3 * row + 2] = true - hits
    for column in range(k):
        if not real:
            states[column].outcomes[0].whole -= states[column].outcomes[2].whole
        for at in range(3):
            tally.by_column[(FP + at) * k + column] = states[column].outcomes[at]
    return OK


def count_sparse(
    const index_t[::1] t_starts, const index_t[::1] t_columns, const index_t[::1] p_starts,
    const index_t[::1] p_columns, Py_ssize_t columns, weights, by_row,
):
    """Counts the positions listed in two CSR structures. True negatives are not counted."""
    cdef Tally tally
    cdef Status status
    if t_starts.shape[0] != p_starts.shape[0] or t_starts.shape[0] == 0:
        raise Unreadable("the row pointers do not fit the number of rows")
    if t_starts.shape[0] > UINT32_MAX:
        raise ValueError("a sparse matrix may have at most 2**32 - 2 rows")
    counts, held = open_tally(&tally, t_starts.shape[0] - 1, columns, weights, by_row)
    memory = np.zeros(columns * sizeof(ColumnState) // 8, np.uint64)
    cdef ColumnState *states = <ColumnState *>address(memory)
    with nogil:
        if tally.real:  # a constant gives each kind its own copy of the loop
            status = add_sparse(&tally, t_starts, t_columns, p_starts, p_columns, states, True)
        else:
            status = add_sparse(&tally, t_starts, t_columns, p_starts, p_columns, states, False)
    check(status)
    return counts
