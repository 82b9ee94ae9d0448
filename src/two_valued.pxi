# A shortcut for as long as each side shows two values at most.
#
# It compares bits, so one loop serves any two labels of any type.

cdef struct TwoValues:
    bint hold  # False once a side has shown a third value
    # The truth's two values and then the prediction's, each with a row that has it.
    uint64_t patterns[4]
    Py_ssize_t examples[4]


cdef inline uint64_t pattern_at(const ArrayView *side, Py_ssize_t row) noexcept nogil:
    """A value's bytes, repeated to fill a word."""
    cdef uint64_t pattern = 0
    cdef int copy
    for copy in range(8 // side.width):
        memcpy(<char *>&pattern + copy * side.width, side.data + row * side.stride, side.width)
    return pattern


cdef void learn_first_values(TwoValues *two, const ArrayView *sides, Py_ssize_t row) noexcept nogil:
    cdef int i
    for i in range(4):
        two.patterns[i], two.examples[i] = pattern_at(&sides[i // 2], row), row


cdef bint learn_second_value(
    const ArrayView *side, Py_ssize_t start, Py_ssize_t stop, uint64_t *patterns,
    Py_ssize_t *examples,
) noexcept nogil:
    cdef Py_ssize_t row, per_word = 8 // side.width
    if patterns[0] != patterns[1]:
        return False
    while start < stop and memcmp(side.data + start * side.width, patterns, 8) == 0:
        start += per_word
    for row in range(start, stop):
        if pattern_at(side, row) != patterns[0]:
            patterns[1], examples[1] = pattern_at(side, row), row
            return True
    return False


cdef inline bint add_pairs(
    const void *truth, const void *pred, size_t n, int width, const uint64_t *patterns,
    uint64_t *cells,
) noexcept nogil:
    """Adds a multiple of 32 rows to the four cells, or none if a side has a third value."""
    cdef uint64_t found[3]
    if not loops.count_two_valued(<const char *>truth, <const char *>pred, n, width, patterns, found):
        return False
    cells[0] += found[2]
    cells[1] += found[0] - found[2]
    cells[2] += found[1] - found[2]
    cells[3] += n - found[0] - found[1] + found[2]
    return True


cdef Py_ssize_t count_marks(
    const ArrayView *truth, Decoder decoder, Py_ssize_t row, Py_ssize_t stop, uint64_t *cells
) noexcept nogil:
    """`count_two_valued` for a threshold's predictions, and a truth of the bytes 0 and 1."""
    cdef uint64_t ones = UINT64_MAX // 255
    cdef uint64_t[4] patterns = [0, ones, 0, ones]
    cdef uint8_t marks[BLOCK]
    memset(cells, 0, 4 * sizeof(uint64_t))
    while (
        stop - row >= BLOCK and decoder.mark(row, BLOCK, marks)
        and add_pairs(truth.data + row, marks, BLOCK, 1, patterns, cells)
    ):
        row += BLOCK
    return row


cdef Py_ssize_t count_two_valued(
    TwoValues *two, const ArrayView *sides, Py_ssize_t row, Py_ssize_t stop, uint64_t *cells
) noexcept nogil:
    """Counts the four pairs of values into `cells`, and returns the first row that it left."""
    cdef Py_ssize_t n
    cdef int width = sides[0].width
    memset(cells, 0, 4 * sizeof(uint64_t))
    while two.hold and stop - row >= 32:
        n = min(STRETCH, (stop - row) // 32 * 32)
        if add_pairs(
            sides[0].data + row * width, sides[1].data + row * width, n, width, two.patterns, cells
        ):
            row += n
        else:
            two.hold = (
                learn_second_value(&sides[0], row, row + n, two.patterns, two.examples)
                | learn_second_value(&sides[1], row, row + n, two.patterns + 2, two.examples + 2)
            )
    return row
