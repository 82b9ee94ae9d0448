# Counts on scores. For a curve, NumPy sorts each class's scores, and a loop walks both lists.
# Which list comes next is a coin toss, so it chooses by arithmetic and not by a branch.

cdef enum:
    TILE_ROWS = 64
    TILE_COLUMNS = 16

ctypedef fused score_t:
    float
    double
    int64_t
    uint64_t

ctypedef fused word_t:
    uint32_t
    uint64_t


def split_by_class(const word_t[::1] values, const uint8_t[::1] positive, word_t[::1] out):
    """Copies the negatives to the front of `out` and the positives to its back, for their border."""
    cdef Py_ssize_t row, front = 0, back = values.shape[0] - 1
    cdef bint flag
    if positive.shape[0] != values.shape[0] or out.shape[0] != values.shape[0]:
        raise ValueError("the arrays differ in length")
    with nogil:
        for row in range(values.shape[0]):
            flag = positive[row] != 0
            out[front] = out[back] = values[row]
            front += 1 - flag
            back -= flag
    return front


def count_reached(
    const score_t[::1] negatives, const score_t[::1] positives, score_t[::1] thresholds,
    double[::1] fp, double[::1] tp,
):
    """Fills in each distinct score from the highest down, and how many of each ascending list reach
    it. Returns how many there are."""
    cdef Py_ssize_t n = negatives.shape[0], m = positives.shape[0], i = n, j = m, at = -1
    cdef score_t value, last = 0
    cdef score_t heads[2]
    cdef bint positive
    if not thresholds.shape[0] == fp.shape[0] == tp.shape[0] == n + m:
        raise ValueError("there must be room for every score")
    with nogil:
        while i or j:
            if i and j:
                heads[0], heads[1] = negatives[i - 1], positives[j - 1]
                positive = heads[1] > heads[0]
                value = heads[positive]
            else:
                positive = j != 0
                value = positives[j - 1] if positive else negatives[i - 1]
            j -= positive
            i -= 1 - positive
            at += (at < 0) | (value != last)
            thresholds[at] = last = value
            fp[at], tp[at] = n - i, m - j
    return at + 1


def rank_of_truth(
    const score_t[:, ::1] scores, const int64_t[::1] truth, int64_t[::1] out, bint first_wins=False
):
    """How many columns beat each row's true one. Of tied columns the last wins, or the first.
    False if a score is not finite."""
    cdef Py_ssize_t row, column, own, width = scores.shape[1]
    cdef const score_t *line
    cdef score_t mark
    cdef uint32_t ahead, unordered = 0
    if truth.shape[0] != scores.shape[0] or out.shape[0] != scores.shape[0] or width >= UINT32_MAX:
        raise ValueError("the arrays do not fit together")
    with nogil:
        for row in range(scores.shape[0]):
            own, line, ahead = truth[row], &scores[row, 0], 0
            if not 0 <= own < width:
                unordered = True
                break
            mark = line[own]
            # The columns that lose a tie with the true one, and then those that win it.
            for column in range(own if first_wins else 0, width if first_wins else own + 1):
                ahead += line[column] > mark
                unordered |= line[column] - line[column] != 0
            for column in range(0 if first_wins else own + 1, own if first_wins else width):
                ahead += line[column] >= mark
                unordered |= line[column] - line[column] != 0
            out[row] = ahead
    return not unordered


def copy_columns(const word_t[:, :] matrix, word_t[:, ::1] out):
    """Transposes a few columns of a matrix whose rows have their values side by side."""
    cdef size_t rows = matrix.shape[0], width = matrix.shape[1], start = 0, row, column, n
    cdef Py_ssize_t stride = matrix.strides[0]
    cdef word_t[TILE_ROWS * TILE_COLUMNS] tile
    cdef const char *line
    cdef word_t *to
    if <size_t>out.shape[0] != width or <size_t>out.shape[1] != rows or not 0 < width <= TILE_COLUMNS:
        raise ValueError("the arrays do not fit together")
    if width > 1 and matrix.strides[1] != sizeof(word_t):
        raise ValueError("a row's values must lie side by side")
    with nogil:
        while start < rows:
            n = min(<size_t>TILE_ROWS, rows - start)
            for row in range(n):
                line = <const char *>&matrix[start + row, 0]
                fm_prefetch_far(<uintptr_t>line + TILE_ROWS * stride)
                fm_prefetch_far(<uintptr_t>line + TILE_ROWS * stride + sizeof(word_t) * width - 1)
                for column in range(width):
                    tile[TILE_COLUMNS * row + column] = (<const word_t *>line)[column]
            for column in range(width):
                to = &out[column, start]
                for row in range(n):
                    to[row] = tile[TILE_COLUMNS * row + column]
            start += n
