# Decodes scores into the number of the class that wins, a block of rows at a time.
#
# Scores first become ordinals in a buffer of ours, so every type takes the same integer loops.

cdef enum:
    MOST_AXES = 64
    FEWEST_ACROSS = 16  # rows that repay a pass for each class
    FEWEST_ALONG = 5  # classes that repay a search along each row, if the rows are adjacent
    FEWEST_APART = 24  # and if each row must be fetched by itself
    BYTES_AHEAD = 4096

cdef struct Tops:
    # For each row of a block: its greatest ordinal so far, at the scores' width, and its class.
    int64_t ordinals[BLOCK]
    uint32_t places[BLOCK]


cdef inline int64_t ordinal_at(const void *ordinals, size_t i, int width) noexcept nogil:
    if width <= 2:
        return (<const int8_t *>ordinals)[i] if width == 1 else (<const int16_t *>ordinals)[i]
    return (<const int32_t *>ordinals)[i] if width == 4 else (<const int64_t *>ordinals)[i]


cdef inline void read_ordinals(
    const ArrayView *view, Py_ssize_t start, size_t n, void *out, uintptr_t ahead
) noexcept nogil:
    cdef int64_t spare[BLOCK]
    loops.to_ordinals(view.kind, native_block(view, start, NULL, n, spare), n, out, ahead)


@cython.final
cdef class Decoder:
    """The predictions of an array of scores, in the C order of its rows. Threads may share it.

    The classes lie along the last axis, and the first of the greatest wins. With a `threshold`, an
    array of one score, each row has one score, and predicts 1 if that is as great and otherwise 0.
    `bfloat16` says that the scores are the bits of that type.
    """
    cdef PinnedBuffer pinned
    cdef ArrayView row  # the first
    cdef Py_ssize_t rows
    # The axes of the rows, innermost first, with those joined that memory allows.
    cdef int axes
    cdef Py_ssize_t lengths[MOST_AXES]
    cdef Py_ssize_t strides[MOST_AXES]
    cdef bint thresholded
    cdef int64_t threshold  # as an ordinal

    def __cinit__(self, scores, bint bfloat16, threshold=None):
        cdef ArrayView cut
        cdef int64_t ordinal = 0
        if not 1 <= scores.ndim <= MOST_AXES or not 1 <= scores.shape[scores.ndim - 1] <= INT32_MAX:
            raise ValueError("scores need from 1 to 2**31 - 1 classes along their last axis")
        self.pinned = open_view(&self.row, scores, scores.ndim)
        if bfloat16 and self.row.width != 2:
            raise ValueError("bfloat16 takes two bytes")
        self.row.kind = FM_BF16 if bfloat16 else self.row.kind
        self.join_axes(&self.pinned.buffer)
        if threshold is not None:
            pinned = open_view(&cut, threshold)
            if threshold.dtype != scores.dtype or cut.length != 1 or self.row.length != 1:
                raise ValueError("a threshold is one score, for rows of one score of its type")
            cut.kind = self.row.kind
            read_ordinals(&cut, 0, 1, &ordinal, 0)
            self.thresholded, self.threshold = True, ordinal_at(&ordinal, 0, cut.width)
            del pinned

    cdef void join_axes(self, const Py_buffer *buffer) noexcept:
        cdef int axis, last = 0
        self.rows, self.lengths[0], self.strides[0] = 1, 1, 0
        for axis in reversed(range(buffer.ndim - 1)):
            self.rows *= buffer.shape[axis]
            if buffer.shape[axis] == 1:
                continue
            if buffer.strides[axis] == self.lengths[last] * self.strides[last]:
                self.lengths[last] *= buffer.shape[axis]
            else:
                last += self.lengths[last] != 1
                self.lengths[last], self.strides[last] = buffer.shape[axis], buffer.strides[axis]
        self.axes = last + 1

    @property
    def bytes_per_row(self):
        return self.row.length * self.row.width

    def write(self, Py_ssize_t start, out):
        """Fills a flat int32 array with the predictions from row `start` on, and -1 for a NaN."""
        cdef int32_t[::1] predictions = out
        cdef int64_t block[BLOCK]
        cdef Py_ssize_t i, n, done = 0, wanted = predictions.shape[0]
        if not 0 <= start <= self.rows - wanted:
            raise ValueError("the range of rows runs past the end of the scores")
        with nogil:
            while done < wanted:
                n = min(BLOCK, wanted - done)
                self.decode(start + done, n, block)
                for i in range(n):
                    predictions[done + i] = <int32_t>block[i]
                done += n

    cdef bint decode(self, Py_ssize_t start, Py_ssize_t n, int64_t *out) noexcept nogil:
        """Up to BLOCK rows. False if some row has a NaN, and so gets -1."""
        cdef Py_ssize_t some, rest
        cdef ArrayView row = self.row
        cdef bint decided = True
        cdef int axis
        while n:
            row.data, rest = self.row.data, start
            for axis in range(self.axes):
                row.data += rest % self.lengths[axis] * self.strides[axis]
                rest //= self.lengths[axis]
            some = min(n, self.lengths[0] - start % self.lengths[0])
            decided &= self.decode_line(&row, some, out)
            start, n, out = start + some, n - some, out + some
        return decided

    cdef bint decode_line(self, const ArrayView *row, Py_ssize_t n, int64_t *out) noexcept nogil:
        """Rows that lie evenly spaced, from this one on."""
        cdef Tops tops
        cdef Py_ssize_t step = self.strides[0], classes = row.length
        cdef bint adjacent = row.stride == row.width and step == classes * row.width
        cdef int64_t threshold = self.threshold
        if self.thresholded or (n >= FEWEST_ACROSS and (
            max(step, -step) < max(row.stride, -row.stride)
            or classes < (FEWEST_ALONG if adjacent else FEWEST_APART)
        )):
            search_across(row, step, n, &tops)
        elif adjacent and classes <= BLOCK:
            search_adjacent_rows(row, n, &tops)
        else:
            search_each_row(row, step, n, &tops)
        loops.to_integers(signed_kind(row.width), tops.ordinals, n, out)
        if row.kind < FM_F16:
            return conclude(&tops, n, self.thresholded, threshold, False, 0, out)
        return conclude(
            &tops, n, self.thresholded, threshold, True, INT64_MAX >> 64 - 8 * row.width, out
        )


cdef inline fm_kind signed_kind(int width) noexcept nogil:
    return FM_I8 if width == 1 else FM_I16 if width == 2 else FM_I32 if width == 4 else FM_I64


cdef inline bint conclude(
    const Tops *tops, size_t n, bint thresholded, int64_t threshold, bint floats, int64_t nan,
    int64_t *out,
) noexcept nogil:
    """Replaces each row's greatest ordinal in `out` by its prediction."""
    cdef int64_t undecided, seen = 0
    cdef size_t i
    for i in range(n):
        undecided = -<int64_t>(floats and out[i] == nan)
        out[i] = (<int64_t>(out[i] >= threshold) if thresholded else tops.places[i]) | undecided
        seen |= undecided
    return not seen


cdef void search_across(
    const ArrayView *row, Py_ssize_t step, size_t n, Tops *tops
) noexcept nogil:
    """One class at a time, for all of the rows."""
    cdef int64_t ordinals[BLOCK]
    cdef ArrayView plane = row[0]
    cdef uintptr_t ahead
    cdef Py_ssize_t place
    plane.stride = step
    memset(tops.places, 0, n * sizeof(uint32_t))
    for place in range(row.length):
        plane.data = row.data + place * row.stride
        ahead = <uintptr_t>plane.data + row.stride
        if place == row.length - 1:
            ahead = <uintptr_t>row.data + n * step
        read_ordinals(&plane, 0, n, &ordinals[0] if place else &tops.ordinals[0], ahead)
        if place:
            loops.raise_tops(ordinals, n, row.width, <uint32_t>place, tops.ordinals, tops.places)


cdef inline void search_along(
    const ArrayView *scores, Py_ssize_t start, size_t n, size_t classes, void *tops,
    uint32_t *places,
) noexcept nogil:
    """Adjacent rows of BLOCK scores at most in all."""
    cdef int64_t ordinals[BLOCK + FM_ROW_PADDING]
    cdef uintptr_t ahead = <uintptr_t>scores.data + start * scores.stride + BYTES_AHEAD
    read_ordinals(scores, start, n * classes, ordinals, ahead)
    memset(<char *>ordinals + n * classes * scores.width, 0, FM_ROW_PADDING)
    loops.top_of_rows(ordinals, n, classes, scores.width, tops, places)


cdef void search_adjacent_rows(const ArrayView *row, Py_ssize_t n, Tops *tops) noexcept nogil:
    cdef Py_ssize_t done = 0, at_once = BLOCK // row.length
    while done < n:
        search_along(
            row, done * row.length, min(at_once, n - done), row.length,
            <char *>tops.ordinals + done * row.width, tops.places + done,
        )
        done += at_once


cdef void search_each_row(
    const ArrayView *first, Py_ssize_t step, Py_ssize_t n, Tops *tops
) noexcept nogil:
    """A long row is searched in pieces."""
    cdef ArrayView row = first[0]
    cdef Py_ssize_t i, start
    cdef int64_t top
    cdef uint32_t place
    for i in range(n):
        row.data, start = first.data + i * step, 0
        while start < row.length:
            search_along(&row, start, 1, min(BLOCK, row.length - start), &top, &place)
            if not start or ordinal_at(&top, 0, row.width) > ordinal_at(tops.ordinals, i, row.width):
                memcpy(<char *>tops.ordinals + i * row.width, &top, row.width)
                tops.places[i] = <uint32_t>(start + place)
            start += BLOCK
