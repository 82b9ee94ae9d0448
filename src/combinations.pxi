# Counts the rows by the codes of many combinations of columns, in one pass over the rows.

cdef enum:
    # Rows that every combination reads while they are in the cache. Each table is fetched anew
    # for each block, so a smaller one is slower.
    COMBINATION_BLOCK = 16384
    CELLS_AT_ONCE = 1024


def count_combinations(
    const uint16_t[:, ::1] codes, sizes, combinations, const int64_t[::1] counts,
    Py_ssize_t start, Py_ssize_t stop,
):
    """A table for each combination, in C order and end to end, of the rows from `start` to `stop`.

    `codes` has a line for each column, whose codes are below its size. `combinations` has a line
    of two or more columns for each table; it is quickest if neighbours differ only in the last.
    A row adds its count, or 1 if `counts` is None.
    """
    own_sizes = np.array(sizes, np.int64)  # copies, which no other thread can change
    own_combinations = np.array(combinations, np.int64, order="C")
    cdef const int64_t[::1] size_of = own_sizes
    cdef const int64_t[:, ::1] columns_of = own_combinations
    cdef Py_ssize_t columns = codes.shape[0], width = columns_of.shape[1]
    if size_of.shape[0] != columns or ((own_sizes < 1) | (own_sizes > 1 << 16)).any():
        raise ValueError("each column needs a size from 1 to 65,536")
    if width < 2 or ((own_combinations < 0) | (own_combinations >= columns)).any():
        raise ValueError("a combination needs two or more of the columns")
    if not 0 <= start <= stop <= codes.shape[1]:
        raise ValueError("the range of rows runs backwards, or past the end of the inputs")
    if counts is not None and counts.shape[0] != codes.shape[1]:
        raise ValueError("there must be a count for each row")
    cells = own_sizes[own_combinations].prod(axis=1, dtype=np.float64)
    if cells.sum() > INT32_MAX:
        raise ValueError("the tables would have too many cells")

    tables = np.zeros(int(cells.sum()), np.int64)
    cdef int64_t[::1] out = tables
    cdef const int64_t[::1] cells_of = cells.astype(np.int64)
    cdef uint16_t[:, ::1] block = np.empty((columns, COMBINATION_BLOCK), np.uint16)
    cdef uint32_t[::1] prefix = np.empty(COMBINATION_BLOCK, np.uint32)
    cdef Py_ssize_t rows, column, at, offset, last, first
    cdef bint in_bounds = True
    with nogil:
        while start < stop and columns:
            rows = min(stop - start, <Py_ssize_t>COMBINATION_BLOCK)
            for column in range(columns):
                memcpy(&block[column, 0], &codes[column, start], rows * sizeof(uint16_t))
                in_bounds &= greatest_code(&block[column, 0], rows) < size_of[column]
            if not in_bounds:
                break
            offset = 0
            for at in range(columns_of.shape[0]):
                if at == 0 or memcmp(
                    &columns_of[at, 0], &columns_of[at - 1, 0], (width - 1) * sizeof(int64_t)
                ):
                    fold_columns(
                        &prefix[0], &block[0, 0], &columns_of[at, 0], width - 1, &size_of[0], rows
                    )
                last = columns_of[at, width - 1]
                first = 0
                while first < rows:
                    add_to_table(
                        &out[offset], &prefix[first], &block[last, first], <uint32_t>size_of[last],
                        NULL if counts is None else &counts[start + first],
                        min(rows - first, <Py_ssize_t>CELLS_AT_ONCE),
                    )
                    first += CELLS_AT_ONCE
                offset += cells_of[at]
            start += rows
    if not in_bounds:
        raise ValueError("a code is not below the size of its column")
    return tables


cdef inline uint16_t greatest_code(const uint16_t *codes, Py_ssize_t rows) noexcept nogil:
    cdef uint16_t greatest = 0
    cdef Py_ssize_t row
    for row in range(rows):
        greatest = codes[row] if codes[row] > greatest else greatest
    return greatest


cdef inline void fold_columns(
    uint32_t *prefix, const uint16_t *block, const int64_t *columns, Py_ssize_t width,
    const int64_t *sizes, Py_ssize_t rows,
) noexcept nogil:
    """Makes one code of several, which all the combinations that start with them share."""
    cdef Py_ssize_t at, row
    cdef const uint16_t *codes
    cdef uint32_t size
    memset(prefix, 0, rows * sizeof(uint32_t))
    for at in range(width):
        codes, size = block + columns[at] * COMBINATION_BLOCK, <uint32_t>sizes[columns[at]]
        for row in range(rows):
            prefix[row] = prefix[row] * size + codes[row]


cdef inline void add_to_table(
    int64_t *table, const uint32_t *prefix, const uint16_t *last, uint32_t size,
    const int64_t *counts, Py_ssize_t rows,
) noexcept nogil:
    cdef uint32_t cells[CELLS_AT_ONCE]
    cdef uint64_t *sums = <uint64_t *>table  # so that absurd counts wrap, which is defined
    cdef Py_ssize_t row, whole = rows - rows % 4
    for row in range(rows):  # apart from the adding, so that it is vectorised
        cells[row] = prefix[row] * size + last[row]
    if counts != NULL:
        for row in range(rows):
            sums[cells[row]] += <uint64_t>counts[row]
        return
    for row in range(0, whole, 4):
        sums[cells[row]] += 1
        sums[cells[row + 1]] += 1
        sums[cells[row + 2]] += 1
        sums[cells[row + 3]] += 1
    for row in range(whole, rows):
        sums[cells[row]] += 1
